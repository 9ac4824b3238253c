package natsapi_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/serve/natsapi"
)

func TestLargeRequestsShareABudgetAndSmallOnesGoOn(t *testing.T) {
	const share = 512 << 10
	conn, namespace := testkit.Connect(t, testkit.Server(t)).Conn(), names.Namespace(names.Default)
	taken := make(chan struct{})
	service, err := natsapi.Start(t.Context(), conn, namespace, budget.Alone(), func(ctx context.Context, call api.Call) ([]byte, error) {
		if len(call.Body) > limits.SmallBody {
			taken <- struct{}{}
			<-ctx.Done()
		}
		return []byte("{}"), nil
	})
	testkit.OK(t, err)
	defer service.Close()

	subject, large := namespace.Operation(api.All[0].Group, api.All[0].Name), make([]byte, limits.SmallBody+share)
	for range limits.Bodies / share {
		testkit.OK(t, conn.PublishRequest(subject, "unheard", large))
		<-taken
	}
	for want, body := range map[string][]byte{"503": large, "": []byte("{}")} {
		answer, err := conn.RequestWithContext(t.Context(), subject, body)
		testkit.OK(t, err)
		if got := answer.Header.Get(micro.ErrorCodeHeader); got != want {
			t.Errorf("%d bytes got the error %q, want %q", len(body), got, want)
		}
	}
}

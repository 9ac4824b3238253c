package natsapi_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/serve/natsapi"
)

func TestAnAnswerThatIsTooLargeKeepsItsOutcome(t *testing.T) {
	conn, namespace := testkit.Connect(t, testkit.Server(t)).Conn(), names.Namespace(names.Default)
	var large, long api.Version
	large.Path, large.Version, large.Body = "a", 7, &api.Body{Content: new(strings.Repeat("x", limits.NATSPayload))}
	long.Path, long.Version = strings.Repeat(`"`, limits.DocumentPath), 7
	long.MovedFrom = long.Path
	service, err := natsapi.Start(t.Context(), conn, namespace, budget.Alone(), func(_ context.Context, call api.Call) ([]byte, error) {
		switch string(call.Body) {
		case "contents":
			return json.Marshal(api.Committed{Results: []api.Version{large, large}})
		case "paths":
			return json.Marshal(api.Committed{Results: slices.Repeat([]api.Version{long}, limits.CommitPaths)})
		case "refused":
			return nil, gate.Refusals(slices.Repeat([]*gate.Refusal{{Path: long.Path, Reason: gate.Stale, Cause: long.Path}}, limits.CommitPaths))
		}
		return json.Marshal(large)
	})
	testkit.OK(t, err)
	defer service.Close()

	for _, c := range []struct{ operation, body, code, want string }{
		{"append", "", "", `"content_omitted":true`},
		{"commit", "contents", "", `"path":"a"`},
		{"commit", "paths", "", `{"version":7}`},
		{"commit", "refused", "412", `"refusals":[{`},
		{"get", "", "413", "too large for NATS"},
	} {
		answer, err := conn.Request(namespace.Operation(api.GateGroup, c.operation), []byte(c.body), 5*limits.NATSTimeout)
		testkit.OK(t, err)
		if code := answer.Header.Get(micro.ErrorCodeHeader); code != c.code || !strings.Contains(string(answer.Data), c.want) {
			t.Errorf("%s %s: got %q, %.300s", c.operation, c.body, code, answer.Data)
		}
	}
}

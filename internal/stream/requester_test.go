package stream_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func newRequester(t *testing.T) (*stream.Requester, *nats.Conn) {
	t.Helper()
	conn := testkit.Connect(t, testkit.Server(t)).Conn()
	requester, err := stream.NewRequester(conn)
	testkit.OK(t, err)
	return requester, conn
}

func TestEachRequestGetsItsOwnAnswer(t *testing.T) {
	requester, conn := newRequester(t)
	_, err := conn.Subscribe("echo", func(msg *nats.Msg) { _, _ = msg.Respond(msg.Data), msg.Respond([]byte("a second answer")) })
	testkit.OK(t, err)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 50 {
				question := fmt.Sprint(caller, " asks ", i)
				answer, err := requester.Request(t.Context(), &nats.Msg{Subject: "echo", Data: []byte(question)})
				if err != nil || string(answer.Data) != question {
					t.Errorf("%q got %v, %v", question, answer, err)
				}
			}
		})
	}
	callers.Wait()
	if _, err := requester.Request(t.Context(), &nats.Msg{Subject: "nobody"}); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("a request to nobody gave %v", err)
	}
}

func TestALateAnswerReachesNoLaterRequest(t *testing.T) {
	requester, conn := newRequester(t)
	ctx, cancel := context.WithCancel(t.Context())
	var first *nats.Msg
	_, err := conn.Subscribe("slow", func(msg *nats.Msg) {
		if first == nil {
			first = msg
			cancel()
			return
		}
		_, _ = first.Respond([]byte("late")), msg.Respond([]byte("in time"))
	})
	testkit.OK(t, err)
	if _, err := requester.Request(ctx, &nats.Msg{Subject: "slow"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled request gave %v", err)
	}
	if answer, err := requester.Request(t.Context(), &nats.Msg{Subject: "slow"}); err != nil || string(answer.Data) != "in time" {
		t.Errorf("the next request got %v, %v", answer, err)
	}
}

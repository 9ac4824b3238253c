package gate_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestOnThreeNodes(t *testing.T) {
	t.Parallel()
	urls := testkit.Cluster(t)
	pipelinetest.Start(t, pipeline.Config{NATSURL: strings.Join(urls, ","), Replicas: 3})
	var gates []*gate.Gate
	for _, url := range urls {
		gates = append(gates, connect(t, url, gate.Config{}))
	}
	t.Run("retries are applied once", func(t *testing.T) { retriesAreAppliedOnce(t, gates[0], gates[1]) })
	t.Run("commits are applied once", func(t *testing.T) { commitsAreAppliedOnce(t, gates[0], gates[1]) })
	t.Run("commits allow no write skew", func(t *testing.T) { noWriteSkew(t, gates) })
	t.Run("transfers keep the total", func(t *testing.T) { transfersKeepTheTotal(t, gates) })
	t.Run("batches race aborts", func(t *testing.T) { batchesRaceAborts(t, gates) })
	t.Run("a document in pieces", func(t *testing.T) {
		content := strings.Repeat("\xff", 3<<20)
		check{t}.create(gates[0], "large", content)
		for _, g := range gates {
			check{t}.holds(g, "large", content)
		}
	})
	t.Run("writers race a purge", func(t *testing.T) { writersRaceAPurge(t, gates[0], gates[1]) })
	t.Run("histories are linearizable", func(t *testing.T) {
		admin := testkit.Connect(t, urls[0]).Conn()
		linearizable(t, gates, func() {
			_, _ = admin.Request("$JS.API.STREAM.LEADER.STEPDOWN.TURNGATE_DOCS", nil, time.Second)
		})
	})
}

// register is the document as the checker sees it. Version 0 is none.
type register struct {
	version uint64
	content string
}

type request struct {
	op   gate.Operation // empty for a read
	base uint64
	text string
}

type response struct {
	register
	refused bool
}

func (r request) allowedOn(state register) bool {
	switch r.op {
	case gate.OpCreate:
		return state.version == 0
	case gate.OpAppend:
		return state.version > 0
	default:
		return state.version == r.base
	}
}

func step(state register, in request, out response) (bool, register) {
	switch {
	case in.op == "":
		return out.register == state, state
	case out.refused || !in.allowedOn(state):
		return out.refused && !in.allowedOn(state), state
	case in.op == gate.OpDelete:
		return true, register{}
	case in.op == gate.OpAppend:
		in.text = state.content + in.text
	}
	return out.content == in.text && out.version > state.version, out.register
}

// perform sends again under the same key until the result is known.
func perform(t *testing.T, g *gate.Gate, in request) (response, error) {
	ctx, options := t.Context(), gate.Options{Base: in.base, IdempotencyKey: in.text}
	for end := time.Now().Add(testkit.Patience); ; time.Sleep(10 * time.Millisecond) {
		var result gate.Result
		var err error
		switch in.op {
		case gate.OpCreate:
			result, err = g.Create(ctx, "shared", []byte(in.text), options)
		case gate.OpPut:
			result, err = g.Put(ctx, "shared", []byte(in.text), options)
		case gate.OpAppend:
			result, err = g.Append(ctx, "shared", []byte(in.text), options)
		case gate.OpDelete:
			result, err = g.Delete(ctx, "shared", options)
		default:
			result.Document, err = g.Get(ctx, "shared")
		}
		if errors.Is(err, gate.ErrConflict) || errors.Is(err, gate.ErrNotFound) {
			return response{refused: true}, nil
		}
		if !errors.Is(err, gate.ErrUnavailable) || time.Now().After(end) {
			return response{register: register{result.Version, string(result.Content)}}, err
		}
	}
}

func linearizable(t *testing.T, gates []*gate.Gate, changeLeader func()) {
	const clients, each = 6, 150
	histories, began := make([][]porcupine.Operation, clients), time.Now()
	testkit.OK(t, errors.Join(together(clients, func(client int) error {
		random, seen := rand.New(rand.NewPCG(9, uint64(client))), uint64(0)
		for n := range each {
			if client == 0 && n%50 == 25 {
				changeLeader()
			}
			in := request{text: fmt.Sprintf("%d.%d ", client, n)}
			in.op = []gate.Operation{"", "", "", gate.OpPut, gate.OpPut, gate.OpAppend, gate.OpCreate, gate.OpDelete}[random.IntN(8)]
			if in.op == gate.OpPut || in.op == gate.OpDelete {
				in.base = max(seen, 1)
			}
			called := time.Since(began)
			out, err := perform(t, gates[client%len(gates)], in)
			if err != nil {
				return err
			}
			if out.version > 0 && in.op != gate.OpDelete {
				seen = out.version
			}
			histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: in, Call: int64(called), Output: out, Return: int64(time.Since(began))})
		}
		return nil
	})...))
	model := porcupine.Model{
		Init: func() any { return register{} },
		Step: func(state, in, out any) (bool, any) { return step(state.(register), in.(request), out.(response)) },
	}
	history := slices.Concat(histories...)
	if result := porcupine.CheckOperationsTimeout(model, history, testkit.Patience); result != porcupine.Ok {
		t.Errorf("the check ended as %s", result)
	}
	// The same history with one wrong read must fail, or the model checks nothing.
	i := slices.IndexFunc(history, func(o porcupine.Operation) bool { return o.Input.(request).op == "" })
	history[i].Output = response{register: register{1, "never written"}}
	if result := porcupine.CheckOperationsTimeout(model, history, testkit.Patience); result != porcupine.Illegal {
		t.Errorf("with a wrong read the check ended as %s", result)
	}
}

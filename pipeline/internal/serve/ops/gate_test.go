package ops_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// send makes a request such as "GET /v1/docs", or "NATS turngate.gate.list", and returns the answer's body.
type send func(request, body string) string

func startBot(t *testing.T) send {
	bot := pipelinetest.Start(t, pipeline.Config{})
	conn := testkit.Connect(t, bot.NATSURL()).Conn()
	return func(request, body string) string {
		method, target, _ := strings.Cut(request, " ")
		if method == "NATS" {
			msg, err := conn.Request(target, []byte(body), testkit.Patience)
			testkit.OK(t, err)
			return string(msg.Data)
		}
		req, res := httptest.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body)), httptest.NewRecorder()
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		bot.Handler().ServeHTTP(res, req)
		answer, _ := io.ReadAll(res.Body)
		return fmt.Sprint(res.Code, " ", string(answer))
	}
}

func TestOperatorsRoutesAndSubjects(t *testing.T) {
	send := startBot(t)
	const plan = `{"path":"a/plan","content":"","agent":"ann"}`
	for _, step := range [][3]string{
		{"GET /v1/reservations/a/plan", "", `200 {"waiting":[]}`},
		{"NATS turngate.gate.reserve", plan, "token"},
		{"GET /v1/reservations/a/plan", "", `"agent":"ann"},"expires"`},
		{"POST /v1/break/a/plan?holder=another", "", "200 {}"},
		{"POST /v1/break/a/plan", "", `"agent":"ann"`},
		{"NATS turngate.gate.reserve", plan, "token"},
		{"NATS turngate.gate.queue", plan, `"agent":"ann"`},
		{"NATS turngate.gate.queues", "", `{"queues":[{"path":"a/plan","holder"`},
		{"NATS turngate.gate.break", plan, `"agent":"ann"`},
		{"NATS turngate.gate.create", plan, "version"},
		{"NATS turngate.gate.browse", "", `{"folders":["a/"],"documents":[]}`},
		{"POST /v1/gate/browse", `{"prefix":"a/"}`, `{"folders":[],"documents":[{"path":"a/plan"`},
		{"GET /v1/docs?contains=/PL", "", `"a/plan"`},
		{"GET /v1/docs?contains=/PL&glob=*.md", "", `"documents":[]`},
		{"POST /v1/gate/history", `{"path":"a/plan"}`, `"added":0,"removed":0`},
		{"POST /v1/purge/a/plan", "", "204"},
		{"NATS turngate.gate.create", plan, "version"},
		{"NATS turngate.gate.purge", `{"path":"a/plan"}`, "{}"},
		{"GET /v1/log/a/plan", "", "404"},
		{"NATS turngate.gate.purge", `{}`, `"status":400`},
	} {
		if got := send(step[0], step[1]); !strings.Contains(got, step[2]) {
			t.Fatalf("%s: got %s, want %s in it", step[0], got, step[2])
		}
	}
}

// This counts what the whole process allocates, so no test of this package may be parallel.
func TestAHugeListIsRefusedWithLittleMemory(t *testing.T) {
	send := startBot(t)
	list := "[" + strings.Repeat("{},", 100_000) + "{}]"
	edit := `{"path":"a","edits":` + list + `}`
	var members strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&members, `"%d":1,`, i)
	}
	deep := strings.Repeat(`{"a":`, 60) + "{" + members.String() + `"z":1` + strings.Repeat("}", 61)
	const mcpEdit = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"doc_edit","arguments":%s}}`
	send("POST /mcp", fmt.Sprintf(mcpEdit, "{}")) // The first call builds the schemas.
	for _, c := range []struct {
		request, body, want string
		factor              uint64 // how many times the body's size may be allocated, garbage included
	}{
		{"PATCH /v1/docs/a", edit, "more than 100 edits", 15},
		{"POST /v1/gate/edit", edit, "more than 100 edits", 15},
		{"NATS turngate.gate.edit", edit, "more than 100 edits", 15},
		{"POST /mcp", fmt.Sprintf(mcpEdit, edit), "more than 20000 JSON values", 15},
		{"POST /mcp", fmt.Sprintf(mcpEdit, `{}, "_meta": {"a":`+list+`}`), "more than 20000 JSON values", 15},
		{"POST /mcp", "[" + strings.Repeat(`"a message",`, 10_000) + "{}]", "more than 100 messages", 25},
		{"POST /v1/gate/patch", `{"path":"a","patch":` + list + `}`, "too long", 15},
		{"POST /v1/gate/patch", `{"path":"a","patch":` + deep + `}`, "too many values", 100},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := send(c.request, c.body)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(got, c.want) || used > c.factor*uint64(len(c.body)) {
			t.Errorf("%s with %d bytes allocated %d, and got %.300s", c.request, len(c.body), used, got)
		}
	}
}

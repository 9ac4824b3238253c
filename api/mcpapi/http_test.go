package mcpapi_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// client speaks a version of MCP that cancels by notification. All its calls have the id 7.
type client struct {
	t              *testing.T
	agent, session string
}

func (c client) post(ctx context.Context, to *pipelinetest.Bot, body string) (answer, session string) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, to.URL()+"/mcp", strings.NewReader(body))
	req.Close = true
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2025-06-18"}, "Mcp-Session-Id": {c.session}, "Turngate-Agent": {c.agent},
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error(), ""
	}
	defer res.Body.Close()
	data, _ := io.ReadAll(res.Body)
	return string(data), res.Header.Get("Mcp-Session-Id")
}

func connect(t *testing.T, to *pipelinetest.Bot) client {
	c := client{t: t}
	_, c.session = c.post(t.Context(), to, `{"jsonrpc":"2.0","id":0,"method":"initialize",
		"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	return c
}

func (c client) call(ctx context.Context, to *pipelinetest.Bot, tool, path string) <-chan string {
	answers := make(chan string, 1)
	arguments := cmp.Or(map[string]string{"doc_reserve": `{"path":%q,"wait":"5m"}`, "doc_wait": `{"prefix":%q,"wait":"5m"}`, "doc_take": `{"prefix":%q}`, "doc_create": `{"path":%q,"content":""}`}[tool], `{"path":%q}`)
	go func() {
		answer, _ := c.post(ctx, to, fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q,"arguments":`+arguments+`}}`, tool, path))
		answers <- answer
	}()
	return answers
}

func (c client) cancel(on *pipelinetest.Bot) {
	c.post(c.t.Context(), on, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
}

func expect(t *testing.T, answers <-chan string, part string) {
	t.Helper()
	if answer := testkit.Receive(t, answers); !strings.Contains(answer, part) {
		t.Errorf("got %s, want %q in it", answer, part)
	}
}

func TestMCPOverHTTP(t *testing.T) {
	a := pipelinetest.Start(t, pipeline.Config{})
	b := pipelinetest.Start(t, pipeline.Config{NATSURL: a.NATSURL()})
	hold := func(t *testing.T) gate.Reservation {
		held, err := a.Gate().Reserve(t.Context(), t.Name(), "", 0)
		testkit.OK(t, err)
		return held
	}
	// awaitQueue counts the holder too.
	awaitQueue := func(t *testing.T, length int) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint("a queue of ", length), func() bool {
			q, err := a.Gate().Queue(t.Context(), t.Name())
			return err == nil && len(slices.DeleteFunc(append(q.Waiting, q.Holder), func(t gate.Ticket) bool { return t.ID == "" })) == length
		})
	}

	t.Run("a client that hangs up leaves the queue", func(t *testing.T) {
		hold(t)
		ctx, hangUp := context.WithCancel(t.Context())
		connect(t, a).call(ctx, a, "doc_reserve", t.Name())
		awaitQueue(t, 2)
		hangUp()
		awaitQueue(t, 1)
	})
	for name, clients := range map[string]func(*testing.T) (client, client){
		"in a session":      func(t *testing.T) (client, client) { return connect(t, a), connect(t, b) },
		"without a session": func(t *testing.T) (client, client) { return client{t: t, agent: "ann"}, client{t: t, agent: "bob"} },
	} {
		t.Run("a notification to another worker cancels only its own call "+name, func(t *testing.T) {
			held := hold(t)
			leaver, stayer := clients(t)
			left, stayed := leaver.call(t.Context(), a, "doc_reserve", t.Name()), stayer.call(t.Context(), a, "doc_reserve", t.Name())
			awaitQueue(t, 3)
			leaver.cancel(b)
			expect(t, left, "was cancelled")
			testkit.OK(t, a.Gate().Release(t.Context(), t.Name(), held.Token))
			expect(t, stayed, "token")
			awaitQueue(t, 1)
		})
	}
	t.Run("a notification that crosses the answer releases the reservation", func(t *testing.T) {
		c := connect(t, a)
		expect(t, c.call(t.Context(), a, "doc_reserve", t.Name()), "token")
		expect(t, connect(t, b).call(t.Context(), b, "doc_queue", t.Name()), "holder")
		c.cancel(b)
		awaitQueue(t, 0)
	})
	t.Run("a notification that crosses the answer gives the task back", func(t *testing.T) {
		c := connect(t, a)
		expect(t, connect(t, b).call(t.Context(), b, "doc_create", t.Name()), "version")
		expect(t, c.call(t.Context(), a, "doc_take", t.Name()), "token")
		awaitQueue(t, 1)
		c.cancel(b)
		awaitQueue(t, 0)
	})
	t.Run("a notification to another worker ends a wait", func(t *testing.T) {
		c := connect(t, a)
		answers := c.call(t.Context(), a, "doc_wait", t.Name())
		testkit.Eventually(t, "the end of the wait", func() bool {
			c.cancel(b)
			return len(answers) > 0
		})
		expect(t, answers, `\"documents\":[]`)
	})
	t.Run("another worker knows the client's name, unless a header gives another", func(t *testing.T) {
		c := connect(t, a)
		expect(t, c.call(t.Context(), b, "doc_create", "by/client"), "version")
		expect(t, c.call(t.Context(), b, "doc_log", "by/client"), `\"agent\":\"test\"`)
		c.agent = "ann"
		expect(t, c.call(t.Context(), b, "doc_create", "by/header"), "version")
		expect(t, c.call(t.Context(), b, "doc_log", "by/header"), `\"agent\":\"ann\"`)
	})
	t.Run("a model can neither break nor purge", func(t *testing.T) {
		for _, tool := range []string{"doc_break", "doc_purge"} {
			expect(t, connect(t, a).call(t.Context(), a, tool, "plan"), "unknown tool")
		}
	})
}

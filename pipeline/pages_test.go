package pipeline_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const (
	signingToken = "the-operators-long-token"
	annChat      = "/v1/conversations/ann/chat"
)

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func (b *testBot) mint(conversation, ttl string) string {
	res := b.request("POST", "/v1/conversations/"+conversation+"/tokens", `{"ttl": "`+ttl+`"}`, bearer(signingToken)...).expect(b.t, 200, `"expires"`)
	var minted struct{ Token string }
	testkit.OK(b.t, json.Unmarshal([]byte(res.body), &minted))
	return minted.Token
}

// pageStream is a stream of server-sent events that a test reads.
type pageStream struct {
	t      *testing.T
	lines  chan string
	lastID string
	seen   string
	close  context.CancelFunc
}

func (b *testBot) openStream(method, path, body string, headers ...string) *pageStream {
	server := httptest.NewServer(b.Handler())
	ctx, cancel := context.WithCancel(b.t.Context())
	req := must(http.NewRequestWithContext(ctx, method, server.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res := must(server.Client().Do(req)) //nolint:bodyclose // The reader below does.
	s := &pageStream{t: b.t, lines: make(chan string, 1000), close: cancel}
	go func() {
		defer res.Body.Close()
		for lines := bufio.NewScanner(res.Body); lines.Scan(); {
			s.lines <- lines.Text()
		}
	}()
	b.t.Cleanup(server.Close)
	return s
}

func (s *pageStream) await(part string) {
	s.t.Helper()
	for {
		line := testkit.Receive(s.t, s.lines)
		s.seen += line + "\n"
		if id, isID := strings.CutPrefix(line, "id: "); isID {
			s.lastID = id
		}
		if strings.Contains(line, part) {
			return
		}
	}
}

func (s *pageStream) expectNone(parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if strings.Contains(s.seen, part) {
			s.t.Errorf("the stream has %q:\n%s", part, s.seen)
		}
	}
}

func TestAConversationsTokenOpensFiveRoutes(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken})
	ann := bearer(bot.mint("ann", "1h"))
	bot.request("POST", annMessages, `{"attachments": [{"type": "text/plain", "data": "aGk="}]}`, ann...).expect(t, 202, `"seq":1`)
	var doc openAPI
	testkit.OK(t, json.Unmarshal([]byte(bot.request("GET", "/openapi.json", "", bearer(signingToken)...).body), &doc))
	opened := 0
	for path, methods := range doc.Paths {
		for method, op := range methods {
			status := func(conversation string) int {
				url := strings.NewReplacer("{id}", conversation, "{file}", "1-0", "{", "", "}", "").Replace(path) + "?last_event_id=none"
				return bot.request(strings.ToUpper(method), url, "", ann...).status
			}
			if len(op.Security) == 0 {
				continue
			}
			forPages := strings.Contains(fmt.Sprint(op.Security), "conversation_token")
			if status("bob") != 401 || (status("ann") != 401) != forPages {
				t.Errorf("%s %s gives Ann's token %d for Ann, and %d for Bob", method, path, status("ann"), status("bob"))
			}
			if forPages {
				opened++
			}
		}
	}
	if opened != 5 {
		t.Errorf("it opens %d routes", opened)
	}
}

func TestATokenHoldsOnEveryWorkerOfItsBot(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{NATSURL: testkit.Server(t), Token: signingToken}
	token := start(t, config).mint("ann", "1h")
	const typing = "/v1/conversations/ann/typing"
	other := start(t, config)
	other.request("POST", typing, "", bearer(token)...).expect(t, 202, "")
	other.request("POST", typing, "", bearer(strings.Replace(token, ".", ".9", 1))...).expect(t, 401, "")
	other.request("POST", typing+"?token="+token, "").expect(t, 401, "")
	other.request("GET", annMessages+"?token="+signingToken, "").expect(t, 401, "")
	other.request("POST", "/v1/conversations/ann/tokens", `{"ttl": "25h"}`, bearer(signingToken)...).expect(t, 400, "up to 24h")
	config.Namespace = "another"
	start(t, config).request("POST", typing, "", bearer(token)...).expect(t, 401, "")
	config.Token = "short"
	start(t, config).request("POST", "/v1/conversations/ann/tokens", "", bearer("short")...).expect(t, 403, "openssl")
}

func TestAPageSendsOnlyWhatAPersonSays(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken})
	ann := bearer(bot.mint("ann", "1h"))
	for _, field := range []string{`"staff": true`, `"context": true`, `"author": "Sam"`, `"metadata": {}`, `"attachments": [{"type": "image/png", "url": "https://files.example/a"}]`} {
		bot.request("POST", annMessages, `{"text": "a", `+field+`}`, ann...).expect(t, 403, "cannot")
	}
	bot.request("POST", annMessages+"?wait=1s", `{"text": "a"}`, ann...).expect(t, 403, "cannot wait")
	bot.request("POST", annChat, `{"messages": [{"role": "user", "parts": [{"type": "file", "mediaType": "image/png", "url": "https://files.example/a"}]}]}`, ann...).expect(t, 403, "by URL")
	bot.request("POST", annMessages, `{"id": "m1", "text": "a"}`, ann...).expect(t, 202, `"duplicate":false`)
	bot.request("POST", annMessages, `{"id": "m1", "text": "a"}`, ann...).expect(t, 202, `"duplicate":true`)
	bot.request("POST", annMessages, `{"id": "m1", "text": "b"}`, bearer(signingToken)...).expect(t, 202, `"duplicate":false`)
	bot.expectStored("a", "b")
	testkit.OK(t, bot.Close())
	bot.request("POST", annMessages, `{"text": "c"}`, ann...).expect(t, 503, `"detail":"the service is unavailable; try again"`)
}

func TestAPageSeesOnlyWhatThePersonMay(t *testing.T) {
	t.Parallel()
	previewed, drafts := make(chan struct{}), make(chan string, 10)
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if drafts <- turn.Draft; turn.Text() == "fail" {
			return failing(ctx, turn)
		}
		turn.Preview("Boo")
		select {
		case <-previewed:
		case <-ctx.Done():
		}
		return responder.Answer{
			Text: "Booked.", Effects: &responder.Effects{State: json.RawMessage(`"hidden"`)},
			Extras: &responder.Extras{Buttons: []responder.Button{{ID: "undo", Title: "Undo"}}, Data: json.RawMessage(`"hidden"`)},
		}, nil
	})})
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "hidden1", Text: "hidden", Staff: true}))
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "hidden2", Text: "hidden", Context: true}))
	must(bot.Producer().Edit(t.Context(), "ann", "hidden2", "hidden still"))
	must(bot.Send(t.Context(), "bob", ingest.Message{Text: "hidden", Context: true}))
	page := bot.openStream("GET", annMessages+"?token="+bot.mint("ann", "1h"), "")
	must(bot.Send(t.Context(), "ann", ingest.Message{
		ID: "m1", Text: "book", Metadata: json.RawMessage(`"hidden"`), Attachments: []ingest.Attachment{{Type: "text/plain", URL: "https://files.example/hidden"}},
	}))
	page.await(`"id":"m1","text":"book"`)
	page.await(`{"event":"preview","text":"Boo"}`)
	close(previewed)
	page.await(`"text":"Booked.","answers":["m1"],"buttons":[{"id":"undo","title":"Undo"}]`)
	page.await(`{"event":"preview","text":""}`)
	must(bot.Producer().Say(t.Context(), "ann", ingest.Saying{ID: "hidden3", Role: responder.Staff, Author: "Sam", Text: "Hello.", Metadata: json.RawMessage(`"hidden"`)}))
	page.await(`"text":"Hello.","role":"staff","author":"Sam"`)
	bot.Say("ann", "fail")
	page.await(`"failed":true`)
	page.expectNone("hidden", "sk-77", "draft", <-drafts)
}

func TestAPageThatReconnectsMissesNoReply(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		return responder.Answer{Text: "to " + turn.Text()}, nil
	})})
	path := annMessages + "?token=" + bot.mint("ann", "1h")
	page := bot.openStream("GET", path, "")
	bot.Say("ann", "one")
	page.await("to one")
	page.close()
	bot.Reply("ann")
	for _, text := range []string{"two", "three"} {
		bot.Say("ann", text)
		bot.Reply("ann")
	}
	for _, again := range []*pageStream{bot.openStream("GET", path+"&last_event_id=0", "", "Last-Event-ID", page.lastID), bot.openStream("GET", path+"&last_event_id="+page.lastID, "")} {
		again.await("to two")
		again.await("to three")
		again.expectNone("one")
	}
	bot.openStream("GET", path, "").await("to one")
	bot.openStream("GET", path, "", "Last-Event-ID", "999999").await("to one")
}

func TestAStreamEndsWithItsToken(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Token: signingToken, Model: make(puppet)})
		ann, began := bearer(bot.mint("ann", "25s")), time.Now()
		chat := bot.begin(annChat, uiMessage("m1", ""), ann...)
		bot.request("GET", annMessages, "", ann...).expect(t, 200, `"text":"m1"`)
		if lasted := time.Since(began); lasted < 24*time.Second || lasted > 25*time.Second {
			t.Errorf("the stream lasted %v", lasted)
		}
		testkit.Receive(t, chat).expect(t, 200, `"type":"error"`)
		bot.request("GET", annMessages, "", ann...).expect(t, 401, "expired")
	})
}

func TestPagesAreRateLimited(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Token: signingToken, Model: make(puppet)})
		typing := func(conversation, token string) response {
			return bot.request("POST", "/v1/conversations/"+conversation+"/typing", "", bearer(token)...)
		}
		for range 30 {
			typing("ann", bot.mint("ann", "1h")).expect(t, 202, "")
		}
		ann := bot.mint("ann", "1m")
		typing("ann", ann).expect(t, 429, "too fast")
		typing("ann", signingToken).expect(t, 202, "")
		typing("bob", bot.mint("bob", "1h")).expect(t, 202, "")

		time.Sleep(time.Second)
		bot.request("POST", annMessages, `{"text": "`+strings.Repeat("x", 64<<10)+`"}`, bearer(ann)...).expect(t, 202, "")
		time.Sleep(2 * time.Second)
		typing("ann", ann).expect(t, 429, "too fast")

		time.Sleep(30 * time.Second)
		for range 20 {
			go bot.request("GET", annMessages, "", bearer(ann)...)
		}
		time.Sleep(time.Second)
		typing("ann", ann).expect(t, 429, "20 requests open")
		time.Sleep(time.Minute)
		typing("ann", bot.mint("ann", "1h")).expect(t, 202, "")
	})
}

func TestTheLoopBreakerGuardsPages(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce, LoopLimit: 2})
	for token, conversation := range map[string]string{bot.mint("ann", "1h"): "ann", signingToken: "bob"} {
		for i := range 3 {
			res := bot.request("POST", "/v1/conversations/"+conversation+"/chat", uiMessage(fmt.Sprint(i), ""), bearer(token)...).expect(t, 200, "finish")
			if answered := strings.Contains(res.body, "text-delta"); answered != (i < 2 || conversation == "bob") {
				t.Errorf("turn %d of %s got %s", i, conversation, res.body)
			}
		}
	}
}

func TestOnlyAllowedOriginsMayUseAToken(t *testing.T) {
	t.Parallel()
	const shop, typing = "https://shop.example", "/v1/conversations/ann/typing"
	bot := start(t, pipeline.Config{Token: signingToken, AllowedOrigins: []string{shop}})
	token := bot.mint("ann", "1h")
	for _, c := range []struct {
		method, path, origin, token string
		status                      int
		allowed                     string
	}{
		{"OPTIONS", annChat, shop, "", 204, shop},
		{"OPTIONS", annChat, "https://other.example", "", 403, ""},
		{"OPTIONS", "/v1/conversations/ann/tokens", shop, "", 405, ""},
		{"POST", typing, shop, token, 202, shop},
		{"POST", typing, shop, token + "0", 401, shop},
		{"POST", typing, "https://other.example", token, 403, ""},
		{"POST", typing, "http://example.com", token, 202, ""}, // This is the server's own.
		{"GET", "/v1/status", shop, signingToken, 200, ""},
	} {
		res := bot.request(c.method, c.path, "", append(bearer(c.token), "Origin", c.origin)...).expect(t, c.status, "")
		if got := res.header.Get("Access-Control-Allow-Origin"); got != c.allowed {
			t.Errorf("%+v allows %q", c, got)
		}
	}
	_, err := pipeline.Start(t.Context(), pipeline.Config{AllowedOrigins: []string{shop, shop + "/"}})
	expectError(t, err, "set that too", "is not an origin")
}

// uiMessage is what useChat posts for a message whose text is its id.
func uiMessage(id, fields string) string {
	return fmt.Sprintf(`{%s "messages": [{"id": %q, "role": "user", "parts": [{"type": "text", "text": %[2]q}]}]}`, fields, id)
}

func TestUseChatReplacesADiscardedPreview(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	first := bot.openStream("POST", annChat, uiMessage("a", ""))
	model.next(t, "a").Preview("For two")
	first.await(`{"type":"data-preview","data":{"text":"For two"},"transient":true}`)
	second := bot.openStream("POST", annChat, uiMessage("b", ""))
	first.await(`"data":{"text":""}`)
	c := model.next(t, "a\nb")
	c.Preview("For four")
	second.await(`"data":{"text":"For four"}`)
	c.answer("For four, then.")
	second.await(`"data":{"text":""}`)
	second.await(`"delta":"For four, then."`)
	first.await("[DONE]")
	first.expectNone("four", "text-start")
	bot.request("POST", annChat, uiMessage("b", `"messageId": "b", "trigger": "submit-message",`)).expect(t, 400, "cannot replace")
}

func TestUseChatRetriesOnlyAFailedTurn(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if calls.Add(1) == 1 {
			return failing(ctx, turn)
		}
		return responder.Answer{Text: "Now it works."}, nil
	})})
	bot.request("POST", annChat, uiMessage("a", "")).expect(t, 200, `"errorText":"The message could not be answered."`)
	for range 2 {
		bot.request("POST", annChat, uiMessage("a", `"trigger": "regenerate-message",`)).expect(t, 200, "Now it works.")
	}
	if calls.Load() != 2 {
		t.Errorf("the model was called %d times", calls.Load())
	}
}

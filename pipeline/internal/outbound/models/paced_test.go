package models_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

// tokenForm is how one kind of model writes the token "word " with some padding, and how it ends.
type tokenForm struct {
	kind        kind
	contentType string
	token       func(padding int) string
	end         string
}

var tokenForms = map[string]tokenForm{
	"openai": {openAI, "text/event-stream", func(padding int) string {
		return sse(`{"id":"c","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}],"usage":null,"obfuscation":"` + strings.Repeat("x", padding) + `"}`)
	}, sse(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")},
	"anthropic": {anthropic, "text/event-stream", func(padding int) string {
		return "event: content_block_delta\n" + sse(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word "}`+strings.Repeat(" ", padding)+"}")
	}, sse(`{"type":"message_stop"}`)},
	"agent": {agent, "application/x-ndjson", func(int) string { return `{"delta":"word "}` + "\n" }, `{"text":"done"}` + "\n"},
}

// tokenStream has a piece ready after each gap. Like TLS, it returns one at a time, however many are ready.
type tokenStream struct {
	contentType string
	pieces      []string
	gap         time.Duration

	ctx         context.Context
	began       time.Time
	read, waits int
}

func (f tokenForm) stream(tokens int, gap time.Duration) *tokenStream {
	s := &tokenStream{contentType: f.contentType, gap: gap}
	for i := range tokens {
		s.pieces = append(s.pieces, f.token(i%7))
	}
	s.pieces = append(s.pieces, f.end)
	return s
}

func (s *tokenStream) RoundTrip(r *http.Request) (*http.Response, error) {
	s.ctx, s.began, s.read = r.Context(), time.Now(), 0
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {s.contentType}}, Body: io.NopCloser(s)}, nil
}

func (s *tokenStream) Read(into []byte) (int, error) {
	if s.read == len(s.pieces) {
		return 0, io.EOF
	}
	s.read++
	if wait := time.Duration(s.read)*s.gap - time.Since(s.began); wait > 0 {
		s.waits++
		time.Sleep(wait)
	}
	return copy(into, s.pieces[s.read-1]), s.ctx.Err()
}

func (s *tokenStream) ask(ctx context.Context, k kind, call responder.Call) (responder.Answer, error) {
	turn := hello
	turn.Call = call
	return k(models.Provider{Client: &http.Client{Transport: s}, URL: &url.URL{Scheme: "http", Host: "model.invalid"}}).Answer(ctx, turn)
}

// audience notes when a preview's words came.
type audience struct {
	responder.Call
	watching    bool
	first, last time.Time
	longestGap  time.Duration
	bytes       int
}

func (a *audience) Watched() bool { return a.watching }

func (a *audience) Preview(words string) {
	if a.bytes == 0 {
		a.first, a.last = time.Now(), time.Now()
	}
	a.longestGap = max(a.longestGap, time.Since(a.last))
	a.last = time.Now()
	a.bytes += len(words)
}

func TestAStreamIsReadAFewTimesASecond(t *testing.T) {
	const gap = 10 * time.Millisecond
	for name, form := range tokenForms {
		for _, c := range []struct {
			tokens, mostWaits int
			watching          bool
			mostDelay         time.Duration
		}{
			{tokens: 1000, mostWaits: 65, mostDelay: 200 * time.Millisecond},
			{tokens: 1000, mostWaits: 220, watching: true, mostDelay: 40 * time.Millisecond},
			{tokens: 20, mostWaits: 15, mostDelay: 50 * time.Millisecond},
		} {
			synctest.Test(t, func(t *testing.T) {
				what := fmt.Sprintf("%s, %+v", name, c)
				stream, seen := form.stream(c.tokens, gap), &audience{watching: c.watching}
				if _, err := stream.ask(t.Context(), form.kind, seen); err != nil || seen.bytes != c.tokens*len("word ") {
					t.Fatalf("%s: previewed %d bytes, %v", what, seen.bytes, err)
				}
				if first := seen.first.Sub(stream.began); first != gap {
					t.Errorf("%s: the first word took %v", what, first)
				}
				late := time.Since(stream.began) - time.Duration(len(stream.pieces))*gap
				if stream.waits > c.mostWaits || late > c.mostDelay || seen.longestGap > c.mostDelay+gap {
					t.Errorf("%s: waited %d times, showed nothing for %v, and ended %v late", what, stream.waits, seen.longestGap, late)
				}
			})
		}
	}
}

func TestACancelEndsThePauseBetweenReads(t *testing.T) {
	for name, form := range tokenForms {
		synctest.Test(t, func(t *testing.T) {
			const cancelAt = 5*time.Second + time.Millisecond
			ctx, cancel := context.WithTimeout(t.Context(), cancelAt)
			defer cancel()
			stream := form.stream(10_000, time.Millisecond)
			_, err := stream.ask(ctx, form.kind, &audience{})
			if took := time.Since(stream.began); !errors.Is(err, context.DeadlineExceeded) || took > cancelAt+time.Millisecond {
				t.Errorf("%s: got %v after %v", name, err, took)
			}
		})
	}
}

func TestATokenTakesOneAllocation(t *testing.T) {
	const tokens, forTheCall = 1000, 300
	for name, form := range tokenForms {
		stream := form.stream(tokens, 0)
		allocations := testing.AllocsPerRun(3, func() {
			if _, err := stream.ask(t.Context(), form.kind, &audience{}); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > tokens+forTheCall {
			t.Errorf("%s: %d tokens took %.0f allocations", name, tokens, allocations)
		}
	}
}

func TestAPacedStreamComesWholeOverTLS(t *testing.T) {
	const tokens = 30
	for name, form := range tokenForms {
		for _, version := range []int{1, 2} {
			t.Run(fmt.Sprint(name, " over HTTP ", version), func(t *testing.T) {
				t.Parallel()
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.ProtoMajor != version {
						t.Errorf("the request came over %s", r.Proto)
					}
					w.Header().Set("Content-Type", form.contentType)
					for _, piece := range form.stream(tokens, 0).pieces {
						_, _ = io.WriteString(w, piece)
						_ = http.NewResponseController(w).Flush()
						time.Sleep(2 * time.Millisecond) // A read must have waited before the next one pauses.
					}
				}))
				server.EnableHTTP2 = version == 2
				server.StartTLS()
				defer server.Close()
				seen, turn := &audience{}, hello
				turn.Call = seen
				model := form.kind(models.Provider{Client: server.Client(), URL: &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}})
				if _, err := model.Answer(t.Context(), turn); err != nil || seen.bytes != tokens*len("word ") {
					t.Errorf("previewed %d bytes, %v", seen.bytes, err)
				}
			})
		}
	}
}

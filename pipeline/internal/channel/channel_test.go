package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/responder"
)

func TestAnEditOfAForgottenMessageIsNotANewMessage(t *testing.T) {
	p, now := Policy{DedupeWindow: 24 * time.Hour}, time.Now()
	if got := p.writes(Event{Kind: Edited, Sent: now.Add(-48 * time.Hour)}, journal.Message{Message: chat.Message{ID: "1", Text: "a"}}, now); len(got) != 1 || got[0].message != nil {
		t.Errorf("got %+v", got)
	}
}

func TestWhatIsOverALimitIsShortenedAndKept(t *testing.T) {
	m := Policy{}.message(Traits{Name: "x"}, Event{
		Message: "1", Group: true, Author: "Ann\nBob: " + strings.Repeat("é", 200), Text: strings.Repeat("語", 40_000),
		Files: append([]chat.Attachment{{Type: "audio/ogg; codecs=opus", Name: "a\r\nb"}}, make([]chat.Attachment, 20)...),
	}, Address{})
	if err := errors.Join(m.Validate(), m.CheckSize()); err != nil || m.Attachments[0].Type != "audio/ogg" {
		t.Errorf("got %v, %+v", err, m.Attachments[0])
	}
}

func TestAKnownBotIsAnsweredOnlySoOften(t *testing.T) {
	breaker := &Breaker{Limit: 30, Metrics: metrics.New(), Logger: slog.New(slog.DiscardHandler), streaks: recent.Map[streak]{Keep: time.Hour}}
	looping := func(turn int, metadata string) bool {
		looping, _ := breaker.breakLoop(t.Context(), "x", responder.Turn{ID: fmt.Sprint(turn), Pending: []responder.Message{{Metadata: []byte(metadata)}}})
		return looping
	}
	for draft := range 2 * limits.BotTurns {
		if looping(draft/2, `{"bot":true}`) {
			t.Fatalf("draft %d was refused", draft)
		}
	}
	if !looping(100, `{"bot":true}`) || looping(101, `{}`) || looping(102, `{"bot":true}`) {
		t.Error("want silence for the bot, until a person has written")
	}
}

func TestOnlyTheServiceGetsTheToken(t *testing.T) {
	api := API{URL: &url.URL{Scheme: "https", Host: "api.test"}}
	for location, want := range map[string]bool{
		"https://api.test/f": true, "https://files.service.test/f": true,
		"http://files.service.test/f": false, "https://notservice.test/f": false, "https://files.service.test@other.test/f": false,
	} {
		if u, _ := url.Parse(location); api.trusts(u, "service.test") != want {
			t.Errorf("%s: want %t", location, want)
		}
	}
}

func TestOnlyARequestThatLeftHasAnUnknownResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		cancel()
		panic(http.ErrAbortHandler)
	}))
	to, _ := url.Parse(server.URL + "/t0ken")
	api := API{Client: server.Client(), URL: to, Token: "t0ken"}
	_, lost := api.Get(ctx, to)
	server.Close()
	_, unsent := api.Get(t.Context(), to)
	for err, want := range map[error]bool{lost: true, unsent: false} {
		refusal, _ := errors.AsType[*Refusal](err)
		if refusal.Unsure != want || strings.Contains(err.Error(), "t0ken") {
			t.Errorf("got %+v", refusal)
		}
	}
}

func TestASlowLoopIsCaughtToo(t *testing.T) {
	for round, want := range map[time.Duration]int{5 * time.Second: 31, 25 * time.Second: 121, time.Minute: 1000} {
		var s streak
		turns, now := 0, time.Now()
		for ; turns < 1000 && !s.over(30, now); turns++ {
			now = now.Add(round)
			s.add(fmt.Sprint(turns), false, now)
		}
		if turns != want {
			t.Errorf("a round of %v ran for %d turns, want %d", round, turns, want)
		}
	}
}

func TestAnErrorPageThatIsNotTheServicesMayPass(t *testing.T) {
	if refusal := (Response{Status: http.StatusForbidden}).Unreadable(); refusal.Permanent || refusal.Unsure {
		t.Errorf("got %+v", refusal)
	}
}

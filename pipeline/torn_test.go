package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// reserving writes a document, or fails if it is told to.
var reserving = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	if turn.Text() == "fail" {
		return responder.Answer{}, responder.Permanent(errors.New("no"))
	}
	return responder.Answer{Text: "Booked.", Effects: &responder.Effects{Commit: appending("bookings", "a table\n")}}, nil
})

func TestABackupWhoseStreamsDisagreeIsReported(t *testing.T) {
	const chat, docs, replies, failures = "TURNGATE_CHAT", "TURNGATE_DOCS", "TURNGATE_REPLIES", "TURNGATE_FAILURES"
	for _, c := range []struct {
		older    string
		lost     []string
		failures int
	}{
		{older: "none", failures: 2},
		{older: docs, lost: []string{docs}, failures: 2},
		{older: replies, lost: []string{replies}, failures: 2},
		{older: failures, lost: []string{failures}, failures: 1},
		{older: chat, failures: 1}, // That is the backup's moment, and the second failure came after it.
	} {
		t.Run(c.older, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				config := pipeline.Config{Model: reserving, Quiet: atOnce, DataDir: t.TempDir()}
				bot := start(t, config)
				restored := t.TempDir()
				bot.request("PUT", "/v1/docs/bookings", "#\n", "If-None-Match", "*").expect(t, 201, "")
				for round := range 2 {
					bot.turn("ann", "book")
					bot.Say("bob", "fail")
					time.Sleep(time.Second)
					testkit.OK(t, bot.Close())
					for _, name := range []string{chat, docs, replies, failures} {
						if round == 0 || name != c.older {
							replaceFolder(t, streamFolder(restored, name), streamFolder(config.DataDir, name))
						}
					}
					if round == 1 {
						config.DataDir = restored
					}
					bot = start(t, config)
				}
				status := must(bot.Admin().Status(t.Context()))
				var lost []string
				for _, l := range status.Losses {
					lost = append(lost, l.Stream)
				}
				if !slices.Equal(lost, c.lost) || int(status.Failures) != c.failures {
					t.Errorf("%v have lost entries, and %d failures are listed; want %v and %d", lost, status.Failures, c.lost, c.failures)
				}
			})
		})
	}
}

package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// stopped returns the storage of a bot that has run and stopped.
func stopped(t *testing.T, config pipeline.Config) journal.Log {
	config.NATSURL = testkit.Server(t)
	testkit.OK(t, start(t, config).Close())
	return journal.Log{JetStream: testkit.Connect(t, config.NATSURL), Namespace: names.Default}
}

func TestAnotherProgramsAdminKnowsHowLongStaffPause(t *testing.T) {
	t.Parallel()
	js := stopped(t, pipeline.Config{StaffPause: 7 * time.Hour}).JetStream
	must(must(ingest.NewProducer(js, "")).Send(t.Context(), "ann", ingest.Message{Text: "Sam here", Staff: true, Pause: true}))
	timeline := must(must(admin.New(js, "")).Timeline(t.Context(), "ann", admin.Page{}))
	if left := time.Until(timeline.Until).Round(time.Minute); left != 7*time.Hour {
		t.Errorf("it is paused for %v", left)
	}
}

// roomy is storage that is never full.
type roomy struct {
	intake.Storage
	log journal.Log
}

func (r roomy) Log() journal.Log              { return r.log }
func (roomy) Fits(context.Context, int) error { return nil }

func TestUploadsThatNoWorkerHasCountedYetCountAsPending(t *testing.T) {
	t.Parallel()
	log, ctx := stopped(t, pipeline.Config{}), t.Context()
	upload := journal.Upload{ID: "a", Files: []journal.UploadedFile{{Size: limits.Upload, Pieces: make([]uint64, limits.Upload/limits.Piece+1)}}}
	for range limits.PendingBytes/limits.Upload + 1 {
		header := nats.Header{"Turngate-Upload": {string(must(json.Marshal(upload)))}}
		must(log.JetStream.PublishMsg(ctx, &nats.Msg{Subject: "turngate.chat.ann", Header: header, Data: []byte(`{"attachments":[{"type":"video/mp4"}]}`)}))
	}
	in := intake.New(roomy{log: log}, func() {}).Limited(intake.Limits{Rate: -1, Pending: limits.PendingSamples})
	if _, err := in.Message(ctx, "ann", journal.Message{Message: withVideo("m")}); !errors.Is(err, ingest.ErrTooMany) {
		t.Errorf("got %v", err)
	}
}

func TestABounceDuringAnEraseLeavesNothing(t *testing.T) {
	for i, write := range []string{"the bounce", "the failure"} {
		t.Run(fmt.Sprint("before ", write), func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				bot, ctx := start(t, pipeline.Config{}), t.Context()
				bot.Say("ann", "a")
				reply, writes := bot.Reply("ann"), 0
				settled(t, bot.js)
				reporter := must(ingest.NewProducer(interrupted{bot.js, func() {
					if writes == i {
						testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
					}
					writes++
				}}, ""))
				if _, err := reporter.Bounce(ctx, "ann", reply.ID, "ann has blocked us"); err != nil && !errors.Is(err, ingest.ErrNotFound) {
					t.Error(err)
				}
				settled(t, bot.js)
				for _, name := range []string{"TURNGATE_CHAT", "TURNGATE_FAILURES"} {
					if left := must(stream.State(ctx, bot.js, name)).Msgs; left > 0 {
						t.Errorf("%s has %d entries", name, left)
					}
				}
			})
		})
	}
}

// Package manual uses each Go name that the released manual shows, as a program of that time would.
// It is only compiled, and never run. Take a name out only with a break that CHANGELOG.md lists.
package manual

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// have compiles only if each value can be assigned to a T.
func have[T any](...T) {}

// settings has a field for each setting.
func settings(c pipeline.Config) {
	have[string](
		c.HTTPAddr, c.Token, c.NATSURL, c.NATSCreds, c.NATSCA, c.NATSCert, c.NATSKey, c.NATSDomain, c.NATSAddr,
		c.DataDir, c.Sync, c.Namespace, c.ModelKind, c.ModelURL, c.ModelName, c.ModelAPIKey, c.SystemPrompt,
		c.TranscribeURL, c.TranscribeModel, c.TranscribeAPIKey, c.WebhookURL, c.EventsURL, c.WebhookSecret,
		c.TelegramToken, c.TelegramWebhookSecret, c.TelegramAPIURL, c.SlackToken, c.SlackSigningSecret, c.SlackAPIURL,
		c.WhatsAppToken, c.WhatsAppAppSecret, c.WhatsAppVerifyToken, c.WhatsAppAPIURL, c.ReplyFormat,
	)
	have[[]string](
		c.AllowedOrigins, c.TelegramAllow, c.TelegramStaff, c.SlackAllow, c.SlackStaff, c.WhatsAppAllow,
		c.WhatsAppNumbers, c.DocsUngated,
	)
	have[int](
		c.MaxStorageMB, c.Replicas, c.MaxPending, c.MaxRate, c.MaxConnections, c.Concurrency, c.ModelMaxTokens,
		c.ModelAttempts, c.LoopLimit,
	)
	have[time.Duration](
		c.DedupeWindow, c.MaxWait, c.LeaseTTL, c.DrainTimeout, c.ModelTimeout, c.EchoDelay, c.DeliveryTimeout,
		c.DeliveryRetryFor, c.StaffPause,
	)
	have[*time.Duration](c.Retention, c.Quiet, c.ModelRetryFor)
	have[bool](
		c.Adaptive, c.Speculate, c.ModelTextOnly, c.AddressedOnly, c.ResendUnknown, c.LoopLimitAll,
	)
	have[*int](c.MaxDiscards, c.HistoryLines, c.HistoryBytes)
	have[responder.Model](c.Model)
	have[*string](c.FailureText)
	have[responder.Receiver](c.Receiver)
	have[*slog.Logger](c.Logger)
}

func pipelines(bot *pipeline.Pipeline) {
	have[func(context.Context, pipeline.Config) (*pipeline.Pipeline, error)](pipeline.Start)
	have[func(context.Context, pipeline.Config) error](pipeline.Run)
	have[func() (pipeline.Config, error)](pipeline.ConfigFromEnv)
	have[func(context.Context, string, ingest.Message) (ingest.Ack, error)](bot.Send)
	have[func(context.Context, string, string) (ingest.Attachment, error)](bot.File)
	have[*ingest.Producer](bot.Producer())
	have[*admin.Admin](bot.Admin())
	have[*gate.Gate](bot.Gate())
	have[http.Handler](bot.Handler())
	have[error](bot.Close())
}

func tests(t *testing.T) {
	bot := pipelinetest.Start(t, pipeline.Config{})
	bot.Say("ann", "hi", "for four")
	have[responder.Reply](bot.Reply("ann"))
	have[string](bot.URL(), bot.NATSURL())
}

func models(ctx context.Context, turn responder.Turn, err error) {
	have[responder.Model](responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return responder.Answer{}, nil
	}))
	have[string](turn.Text(), turn.Conversation, turn.System)
	have[[]responder.Message](turn.Prompt(), turn.History, turn.Pending)
	have[string](turn.Pending[0].Text, turn.Pending[0].Attachments[0].ID)
	have[string](turn.Parts()[0].Text)
	have[*responder.Attachment](turn.Parts()[0].Image)
	turn.Preview("words")
	turn.Retract()
	have[error](turn.Claim(ctx), turn.ClaimWithNote(ctx, "note"))
	have[error](responder.ErrStale, responder.ErrTooLong, responder.Permanent(err), responder.RetryAfter(err, time.Second))
}

var _ = responder.Answer{
	Text:      "Hello",
	Truncated: true,
	Usage:     &responder.Usage{Input: 7, Output: 3},
	Effects: &responder.Effects{
		State:  json.RawMessage(`{}`),
		Commit: &gate.Commit{},
		Pause:  &responder.Pause{For: time.Hour},
		Wake:   &responder.Wake{After: time.Hour, Note: "note"},
	},
	Extras: &responder.Extras{
		Buttons:     []responder.Button{{ID: "yes", Title: "Yes"}},
		Attachments: []responder.Attachment{{Type: "image/png", Name: "map.png", URL: "https://example.com", Data: []byte{}}},
		Data:        json.RawMessage(`{}`),
		Template:    &responder.Template{Name: "follow_up", Language: "en", Parameters: []string{"Ann"}},
	},
}

func receivers(reply responder.Reply) {
	have[responder.Receiver](responder.ReceiverFunc(func(context.Context, responder.Reply) error { return nil }))
	have[string](reply.Conversation, reply.Text)
	have[[]string](reply.Answers)
}

func producers(p *ingest.Producer) {
	have[func(jetstream.JetStream, string) (*ingest.Producer, error)](ingest.NewProducer)
	have[ingest.Message](ingest.Message{ID: "m1", Text: "hi"})
	have[func(context.Context, string, ingest.Message) (ingest.Ack, error)](p.Send)
	have[func(context.Context, string, ingest.Saying) (ingest.Ack, error)](p.Say)
	have[func(context.Context, string, string, string) (ingest.Ack, error)](p.Edit)
	have[func(context.Context, string, string) (ingest.Ack, error)](p.Delete)
	have[func(context.Context, string, time.Duration) (ingest.Ack, error)](p.Pause)
	have[func(context.Context, string) (ingest.Ack, error)](p.Typing, p.Resume, p.Stop, p.Reset)
}

func operators(ctx context.Context, a *admin.Admin) {
	have[func(jetstream.JetStream, string) (*admin.Admin, error)](admin.New)
	have[error](a.Retry(ctx, "ann", 1), a.Erase(ctx, "ann"))
}

func documents(g *gate.Gate, tx *gate.Tx, document gate.Document) {
	have[func(jetstream.JetStream, gate.Config) (*gate.Gate, error)](gate.New)
	have[error](&gate.Refusal{}, gate.Refusals{}, gate.ErrConflict)
	have[[]byte](document.Content)
	have[uint64](document.Version)
	have[gate.Draft](gate.Draft{Content: []byte{}, Agent: "planner", Tokens: new(7)})
	have[gate.Commit](gate.Commit{Writes: []gate.Write{}, DependsOn: []gate.Dependency{}})
	have[gate.Query](gate.Query{Since: 1, Deleted: true, Match: func(string) bool { return true }})

	have[func(context.Context, string, func(context.Context, gate.Document) (gate.Draft, error)) (gate.Result, error)](g.Update)
	have[func(context.Context, func(context.Context, *gate.Tx) error) ([]gate.Result, error)](g.Transact)
	have[func(context.Context, string) (gate.Document, error)](tx.Get)
	tx.Put("final.md", document.Content)
	tx.Delete("draft.md")

	have[func(context.Context, gate.Commit) ([]gate.Result, error)](g.Commit)
	have[func(context.Context, ...string) ([]gate.Document, error)](g.GetAll)
	have[func(context.Context, string, string, gate.Options) (gate.Result, error)](g.Move)
	have[func(context.Context, string, uint64, gate.Options) (gate.Result, error)](g.Revert)
	have[func(context.Context, gate.Query) (gate.Listing, error)](g.Find, g.Wait)

	have[func(context.Context, string) (gate.Queue, error)](g.Queue)
	have[func(context.Context, string) ([]gate.Queue, error)](g.Queues)
	have[func(context.Context, string, string) (gate.Ticket, error)](g.Break)
	have[func(context.Context, string) error](g.Purge)
	have[func(context.Context, string, gate.HistoryQuery) (gate.History, error)](g.History)
	have[func(context.Context, string, uint64) ([]gate.Entry, error)](g.CommitOf)
	have[func(context.Context, string, uint64, uint64) (gate.Difference, error)](g.DiffUncut)
	have[func(context.Context, time.Time) error](g.Prune)
}

package ops

import (
	"context"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/names"
)

// The requests and answers of operations on conversations.
type (
	// Conversation names one.
	Conversation struct {
		Name string `json:"conversation"`
	}
	// SendRequest is a message for a conversation.
	SendRequest struct {
		Conversation
		journal.MessageJSON
	}
	// Saying is something that staff or the application says.
	Saying struct {
		chat.Say
		ID journal.ID `json:"id,omitempty"`
	}
	// SayRequest is that, for a conversation.
	SayRequest struct {
		Conversation
		Saying
	}
	// MessageRequest names a message.
	MessageRequest struct {
		Conversation
		ID journal.ID `json:"id"`
	}
	// EditMessageRequest gives one a new text.
	EditMessageRequest struct {
		MessageRequest
		Text string `json:"text"`
	}
	// PauseRequest may say for how long.
	PauseRequest struct {
		Conversation
		For string `json:"for,omitempty"`
	}
	// ClaimRequest names a draft.
	ClaimRequest struct {
		Draft string `json:"draft"`
		Note  string `json:"note,omitempty"`
	}
	// Claimed is the answer to a claim that succeeded. One that did not gets an error.
	Claimed struct {
		Fresh bool `json:"fresh"`
	}
	// TimelineRequest asks for a page of a conversation.
	TimelineRequest struct {
		Conversation
		admin.Page
		// Turns asks for so many whole turns, in place of a limit of entries.
		Turns int `json:"turns,omitempty"`
	}
	// SearchRequest asks for a page of the conversations, or of some of them.
	SearchRequest struct {
		admin.Filter
		admin.Page
	}
	// RetryRequest names a failure.
	RetryRequest struct {
		Conversation
		Seq uint64 `json:"seq"`
	}
	// RetryAllRequest may say how far back to go, as a time or as a duration.
	RetryAllRequest struct {
		Since string `json:"since,omitempty"`
	}
	// Retried is the answer to the retry of one failure.
	Retried struct {
		Retried uint64 `json:"retried"`
	}
)

func turns(name, description string) Spec {
	return Spec{Group: TurnsGroup, Name: name, Description: description}
}

// The operations on conversations.
var (
	Send          = define(turns("send", "Store a message."), sendMessage)
	Say           = define(turns("say", "Send something from staff or the application, like a reply."), say)
	EditMessage   = define(turns("edit", "Replace a message's text."), editMessage)
	DeleteMessage = define(turns("delete", "Withdraw a message."), deleteMessage)
	Typing        = define(turns("typing", "Extend the window."), control(journal.Typing))
	Pause         = define(turns("pause", "Let a person take over."), pause)
	Resume        = define(turns("resume", "End a pause."), control(journal.Resume))
	Stop          = define(turns("stop", "Drop what is pending."), control(journal.Stop))
	Reset         = define(turns("reset", "Empty the history."), control(journal.Reset))
	Claim         = define(turns("claim", "Ask whether a draft is fresh, before a side effect."), claim)
	Conversations = define(turns("list", "List or search conversations."), conversations)
	Timeline      = define(turns("timeline", "Show a conversation's state and log."), timeline)
	Failures      = define(turns("failures", "List failed turns and deliveries."), failures)
	Retry         = define(turns("retry", "Retry a failed turn or delivery."), retry)
	RetryAll      = define(turns("retry_all", "Retry all failures and waiting replies, or those since a time."), retryAll)
	Deliver       = define(turns("deliver", "Send a reply that waits for its next attempt now."), deliver)
	Status        = define(turns("status", "Show NATS, the backlog and the failures."), status)
	Erase         = define(turns("erase", "Remove a conversation from everywhere that it is stored."), erase)

	// Turns is all of them.
	Turns = []Spec{
		Send.Spec, Say.Spec, EditMessage.Spec, DeleteMessage.Spec, Typing.Spec, Pause.Spec, Resume.Spec, Stop.Spec, Reset.Spec,
		Claim.Spec, Conversations.Spec, Timeline.Spec, Failures.Spec, Retry.Spec, RetryAll.Spec, Deliver.Spec, Status.Spec, Erase.Spec,
	}
)

func sendMessage(ctx context.Context, s Scope, r SendRequest) (ingest.Ack, error) {
	return s.Intake.Message(ctx, r.Name, journal.Message{Message: r.Plain()})
}

func say(ctx context.Context, s Scope, r SayRequest) (ingest.Ack, error) {
	said := r.Say
	said.ID = string(r.ID)
	return s.Intake.Say(ctx, r.Name, journal.Say{Say: said})
}

func editMessage(ctx context.Context, s Scope, r EditMessageRequest) (ingest.Ack, error) {
	defer s.announceChange(r.Name)
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.Edit, ID: string(r.ID), Text: r.Text})
}

func deleteMessage(ctx context.Context, s Scope, r MessageRequest) (ingest.Ack, error) {
	defer s.announceChange(r.Name)
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.Delete, ID: string(r.ID)})
}

// announceChange has open pages look at the log now, and not only at their next check.
// It follows an error too, since the change may have been stored.
func (s Scope) announceChange(conversation string) {
	if key, err := names.KeyOf(conversation); err == nil {
		s.Feed.Publish(key, feed.Event{Kind: feed.Changed, At: time.Now().UTC()})
	}
}

func pause(ctx context.Context, s Scope, r PauseRequest) (ingest.Ack, error) {
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.PauseControl, For: r.For})
}

func control(kind journal.ControlKind) func(context.Context, Scope, Conversation) (ingest.Ack, error) {
	return func(ctx context.Context, s Scope, r Conversation) (ingest.Ack, error) {
		return s.Intake.Control(ctx, r.Name, journal.Control{Kind: kind})
	}
}

func claim(ctx context.Context, s Scope, r ClaimRequest) (Claimed, error) {
	if err := journal.CheckNote(r.Note); err != nil {
		return Claimed{}, badRequest("%v", err)
	}
	return Claimed{Fresh: true}, s.Claim(ctx, r.Draft, r.Note)
}

func conversations(ctx context.Context, s Scope, r SearchRequest) (admin.Conversations, error) {
	return s.Admin.Search(ctx, r.Filter, r.Page)
}

func timeline(ctx context.Context, s Scope, r TimelineRequest) (admin.Timeline, error) {
	if r.Turns != 0 {
		return s.Admin.Turns(ctx, r.Name, admin.Page{Before: r.Before, Limit: r.Turns})
	}
	return s.Admin.Timeline(ctx, r.Name, r.Page)
}

func failures(ctx context.Context, s Scope, page admin.Page) (admin.Failures, error) {
	return s.Admin.Failures(ctx, page)
}

func retry(ctx context.Context, s Scope, r RetryRequest) (Retried, error) {
	return Retried{r.Seq}, s.Admin.Retry(ctx, r.Name, r.Seq)
}

func retryAll(ctx context.Context, s Scope, r RetryAllRequest) (admin.Retries, error) {
	since, err := time.Parse(time.RFC3339, r.Since)
	if ago, notDuration := time.ParseDuration(r.Since); notDuration == nil && ago >= 0 {
		since = time.Now().Add(-ago)
	} else if err != nil && r.Since != "" {
		return admin.Retries{}, badRequest("since is %.40q; give a duration such as 2h, or a time such as 2026-01-31T09:00:00Z", r.Since)
	}
	return s.Admin.RetryAll(ctx, since)
}

func deliver(ctx context.Context, s Scope, r Conversation) (struct{}, error) {
	return struct{}{}, s.Admin.Deliver(ctx, r.Name)
}

func status(ctx context.Context, s Scope, _ struct{}) (admin.Status, error) {
	return s.Admin.Status(ctx)
}

func erase(ctx context.Context, s Scope, r Conversation) (struct{}, error) {
	defer s.announceChange(r.Name)
	return struct{}{}, s.Admin.Erase(ctx, r.Name)
}

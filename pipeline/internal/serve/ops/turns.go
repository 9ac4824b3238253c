package ops

import (
	"context"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/names"
)

func sendMessage(ctx context.Context, s Scope, r api.SendRequest) (ingest.Ack, error) {
	return s.Intake.Message(ctx, r.Name, journal.Message{Message: r.Plain()})
}

func say(ctx context.Context, s Scope, r api.SayRequest) (ingest.Ack, error) {
	said := r.Say
	said.ID = string(r.ID)
	return s.Intake.Say(ctx, r.Name, journal.Say{Say: said})
}

func editMessage(ctx context.Context, s Scope, r api.EditMessageRequest) (ingest.Ack, error) {
	defer s.announceChange(r.Name)
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.Edit, ID: string(r.ID), Text: r.Text, Edited: time.Time(r.Written)})
}

func deleteMessage(ctx context.Context, s Scope, r api.MessageRequest) (ingest.Ack, error) {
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

func pause(ctx context.Context, s Scope, r api.PauseRequest) (ingest.Ack, error) {
	defer s.announceChange(r.Name)
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.PauseControl, For: r.For})
}

func resumeBot(ctx context.Context, s Scope, r api.ResumeRequest) (ingest.Ack, error) {
	defer s.announceChange(r.Name)
	if r.Answer {
		return s.Admin.ResumeAndAnswer(ctx, r.Name)
	}
	return s.Intake.Control(ctx, r.Name, journal.Control{Kind: journal.Resume})
}

func bounce(ctx context.Context, s Scope, r api.BounceRequest) (ingest.Ack, error) {
	return s.Intake.Bounce(ctx, r.Name, r.ID, r.Error)
}

func control(kind journal.ControlKind) func(context.Context, Scope, api.Conversation) (ingest.Ack, error) {
	return func(ctx context.Context, s Scope, r api.Conversation) (ingest.Ack, error) {
		return s.Intake.Control(ctx, r.Name, journal.Control{Kind: kind})
	}
}

func claim(ctx context.Context, s Scope, r api.ClaimRequest) (api.Claimed, error) {
	if err := journal.CheckNote(r.Note); err != nil {
		return api.Claimed{}, api.BadRequest("%v", err)
	}
	return api.Claimed{Fresh: true}, s.Claim(ctx, r.Draft, r.Note)
}

func conversations(ctx context.Context, s Scope, r api.SearchRequest) (admin.Conversations, error) {
	return s.Admin.Search(ctx, r.Filter, r.Page)
}

func timeline(ctx context.Context, s Scope, r api.TimelineRequest) (admin.Timeline, error) {
	if r.Turns != 0 {
		return s.Admin.Turns(ctx, r.Name, admin.Page{Before: r.Before, Limit: r.Turns})
	}
	return s.Admin.Timeline(ctx, r.Name, r.Page)
}

func failures(ctx context.Context, s Scope, page admin.Page) (admin.Failures, error) {
	return s.Admin.Failures(ctx, page)
}

func retry(ctx context.Context, s Scope, r api.RetryRequest) (api.Retried, error) {
	return api.Retried{Retried: r.Seq}, s.Admin.Retry(ctx, r.Name, r.Seq)
}

func dismiss(ctx context.Context, s Scope, r api.DismissRequest) (admin.Dismissal, error) {
	switch {
	case r.Seq > 0 && r.Through > 0:
		return admin.Dismissal{}, api.BadRequest(`it has both "seq" and "through"; give "seq" for one failure, or "through" for all up to an entry`)
	case r.Seq > 0 && r.WaitOnly:
		return admin.Dismissal{}, api.BadRequest(`"seq" names a failure, and "wait_only" leaves failures alone; give one of them`)
	case r.WaitOnly:
		return s.Admin.DismissWait(ctx, r.Name, r.Through)
	case r.Through > 0:
		return s.Admin.DismissThrough(ctx, r.Name, r.Through)
	}
	return s.Admin.Dismiss(ctx, r.Name, r.Seq)
}

func retryAll(ctx context.Context, s Scope, r api.RetryAllRequest) (admin.Retries, error) {
	since, err := parseSince(r.Since)
	if err != nil {
		return admin.Retries{}, err
	}
	return s.Admin.RetryAll(ctx, since)
}

// parseSince reads a time, or how long ago it was. An empty one is the zero time.
func parseSince(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	since, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return since, api.BadRequest("since is %.40q; give a duration such as 2h, or a time such as 2026-01-31T09:00:00Z", text)
	}
	return since, nil
}

func deliver(ctx context.Context, s Scope, r api.Conversation) (struct{}, error) {
	return struct{}{}, s.Admin.Deliver(ctx, r.Name)
}

func status(ctx context.Context, s Scope, _ struct{}) (admin.Status, error) {
	status, err := s.Admin.Status(ctx)
	if err == nil {
		status.Today = today(ctx, s)
	}
	return status, err
}

func erase(ctx context.Context, s Scope, r api.Conversation) (struct{}, error) {
	defer s.announceChange(r.Name)
	return struct{}{}, s.Admin.Erase(ctx, r.Name)
}

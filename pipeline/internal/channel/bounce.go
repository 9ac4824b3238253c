package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

var errNoReceipt = errors.New("it may be about a reply whose receipt is not stored yet")

// bounce records that a part of a reply did not arrive after all, and lists the reply among the failures.
func (l *Link) bounce(ctx context.Context, e Event) error {
	key, _, err := l.conversationOf(ctx, e)
	if err != nil {
		return err
	}
	turn, part, err := l.awaitReceipt(ctx, key, e.Message)
	if err != nil {
		return err
	}
	why := l.Name() + ": " + text.Line(e.Text, limits.ErrorText)
	if say, found := l.substitute(turn, part, e.Cause); found {
		l.logger.Warn("the service accepted a message and then did not deliver it, so a substitute follows", "conversation", key.Conversation(), "error", why)
		_, err := l.intake.Say(ctx, key.Conversation(), say)
		return err
	}
	l.logger.Error("the service accepted a message and then did not deliver it", "conversation", key.Conversation(), "on_record", turn != nil, "error", why)
	if turn == nil {
		return nil
	}
	reply := turn.Outcome
	ack, err := l.intake.Bounce(ctx, key, journal.Bounce{Reply: turn.Seq, Turn: reply.ID, Message: e.Message, Error: why})
	if err != nil {
		return err
	}
	if !ack.Duplicate {
		l.metrics.DeliveryFailures.WithLabelValues(l.Name()).Inc()
	}
	// The notice of a failed turn is listed as that turn, and a reply that was sent again has been dealt with.
	if reply.Result != journal.Replied || turn.Resent {
		return nil
	}
	return l.log.AddFailure(ctx, key, journal.Failure{ID: reply.ID, Seq: turn.Seq, Stage: journal.DeliveryStage, Answers: reply.Answers, Error: why})
}

// substitute returns what to say in place of a part that bounced: the reply's template, or a file's link. Its
// id makes that happen once, and it has no substitute itself.
func (l *Link) substitute(turn *story.Turn, part journal.Part, cause Cause) (say journal.Say, found bool) {
	if turn == nil {
		return say, false
	}
	reply := turn.Outcome
	say = journal.Say{Say: chat.Say{Role: cmp.Or(reply.Speaker, chat.Assistant), Author: reply.Author}}
	if cause == WindowClosed && reply.Template != nil && !part.Template {
		say.ID, say.Template = fmt.Sprint("template-", turn.Seq), reply.Template
		return say, true
	}
	file, _ := fileAt(reply.Extras, part, len(l.cut(reply.Text, reply.Truncated, part.Rendered)))
	say.ID, say.Text = fmt.Sprint("link-", turn.Seq, "-", part.Index), file.URL
	return say, cause == BadFile && file.URL != ""
}

// awaitReceipt is [story.Story.SentAs], but waits while a send is under way, since a report can overtake the answer to the send.
// Its error makes the service repeat the report.
func (l *Link) awaitReceipt(ctx context.Context, key names.Key, id string) (*story.Turn, journal.Part, error) {
	const pause = 200 * time.Millisecond
	for deadline := time.Now().Add(limits.CourtesyTime); ; {
		past, err := l.since(ctx, key, id)
		turn, part := past.SentAs(id)
		if err != nil || turn != nil || !past.LastEnded().Sending() {
			return turn, part, err
		}
		if time.Now().After(deadline) || !backoff.Wait(ctx, pause) {
			return nil, part, errNoReceipt
		}
	}
}

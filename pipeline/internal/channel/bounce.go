package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// bounce records that a part of a reply did not arrive after all, and lists the reply among the failures.
func (l *Link) bounce(ctx context.Context, e Event) error {
	key, _, err := l.conversationOf(ctx, e)
	if err != nil {
		return err
	}
	turn, part, err := l.intake.AwaitReceipt(ctx, key, e.Message)
	if err != nil {
		return err
	}
	why := l.Name() + ": " + text.Line(e.Text, limits.ErrorText)
	if say, found := l.substitute(key.Conversation(), turn, part, e.Cause); found {
		l.logger.Warn("the service accepted a message and then did not deliver it, so a substitute follows", "conversation", key.Conversation(), "error", why)
		_, err := l.intake.About(turn.Seq).Say(ctx, key.Conversation(), say)
		return unlessErased(err)
	}
	l.logger.Error("the service accepted a message and then did not deliver it", "conversation", key.Conversation(), "on_record", turn != nil, "error", why)
	if turn == nil {
		return nil
	}
	_, err = l.intake.BouncePart(ctx, key, turn, part, e.Text)
	return unlessErased(err)
}

// unlessErased drops the error for a reply that has just been erased, since the service would only repeat its report.
func unlessErased(err error) error {
	if errors.Is(err, intake.ErrNotFound) {
		return nil
	}
	return err
}

// substitute returns what to say in place of a part that bounced: the reply's template, or a file's link. Its
// id makes that happen once, and it has no substitute itself.
func (l *Link) substitute(conversation string, turn *story.Turn, part journal.Part, cause Cause) (say journal.Say, found bool) {
	if turn == nil {
		return say, false
	}
	reply := turn.Outcome
	say = journal.Say{Say: chat.Say{Role: cmp.Or(reply.Speaker, chat.Assistant), Author: reply.Author}}
	if cause == WindowClosed && reply.Template != nil && !part.Template {
		say.ID, say.Template = fmt.Sprint("template-", turn.Seq), reply.Template
		return say, true
	}
	file, _ := fileAt(reply.Extras, part, len(l.cut(conversation, reply.Text, reply.Truncated, part.Rendered)))
	say.ID, say.Text = fmt.Sprint("link-", turn.Seq, "-", part.Index), file.URL
	return say, cause == BadFile && file.URL != ""
}

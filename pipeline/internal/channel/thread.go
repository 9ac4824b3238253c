package channel

import (
	"context"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// inThread reports whether an event is in a thread that hangs from a message.
func (l *Link) inThread(e Event) bool {
	_, hasThreads := l.channel.(ThreadReader)
	return hasThreads && e.Thread != ""
}

// keepRoot gives a thread's conversation a copy of the message that it hangs from, and keeps that
// copy current. It returns the event as addressed if that begins a thread on its sender's own message to the bot.
func (l *Link) keepRoot(ctx context.Context, key names.Key, e Event) (Event, error) {
	if !l.inThread(e) {
		return e, l.changeRoot(ctx, e)
	}
	if tail, err := l.log.Tail(ctx, key); err != nil || tail > 0 {
		return e, err
	}
	root, err := l.findRoot(ctx, e.Address)
	if err != nil || root.Kind != Said {
		return e, err
	}
	e.Addressed = e.Addressed || root.Addressed && root.User == e.User && l.policy.mayFollowUp(e) && !e.ToOthers
	root.Address, root.Group = e.Address, e.Group
	if root.Own {
		root.Text, root.Group = "[the assistant's own message, which this thread replies to] "+root.Text, false
	}
	_, err = l.write(ctx, key, l.policy.overheard(l.traits, root, e.Address))
	return e, err
}

// findRoot asks the service only for a root that the chat's own log lacks. If the service fails, the thread goes without.
func (l *Link) findRoot(ctx context.Context, thread Address) (Event, error) {
	chat, err := l.keyOf(thread.inThread(""))
	if err != nil {
		return Event{}, err
	}
	if stored, err := l.lookUp(ctx, chat, thread.Thread); err != nil || stored.Kind != "" {
		return stored.Event, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.CourtesyTime)
	defer cancel()
	root, err := l.channel.(ThreadReader).Root(ctx, thread)
	if err != nil {
		l.logger.Warn("the model does not get the message that a thread hangs from", "conversation", l.traits.conversation(thread), "error", err)
	}
	return root, nil
}

// changeRoot repeats the edit or the delete of a root in its thread's conversation, if there is one.
func (l *Link) changeRoot(ctx context.Context, change Event) error {
	if !change.HasThread || change.Kind == Said {
		return nil
	}
	thread, err := l.keyOf(change.inThread(change.Message))
	if err != nil {
		return err
	}
	if tail, err := l.log.Tail(ctx, thread); err != nil || tail == 0 {
		return err
	}
	if change.Kind == Edited {
		if root, err := l.lookUp(ctx, thread, change.Message); err != nil || root.outdates(change) {
			return err
		}
	}
	writes := l.policy.writes(change, l.policy.message(l.traits, change, change.Address), time.Now())
	_, err = l.write(ctx, thread, slices.DeleteFunc(writes, func(w write) bool { return w.message != nil }))
	return err
}

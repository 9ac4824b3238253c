package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// ResumeAndAnswer ends a pause, if there is one, and gives the bot the messages that a pause has kept from it and
// that nobody has answered or dismissed. Each is given once, however often and by however many this is called.
func (a *Admin) ResumeAndAnswer(ctx context.Context, conversation string) (chat.Ack, error) {
	key, err := keyOf(conversation)
	if err != nil {
		return chat.Ack{}, err
	}
	ack, err := intake.Direct(a.log).Control(ctx, conversation, journal.Control{Kind: journal.Resume})
	if err != nil {
		return chat.Ack{}, unavailable(err)
	}
	for try := range backoff.Storage.Tries(ctx) {
		err = a.giveLeft(ctx, key)
		if !errors.Is(err, stream.ErrRefused) || try == retryPlans {
			break
		}
	}
	if err != nil && !errors.Is(err, ErrBusy) {
		err = unavailable(err)
	}
	return ack, err
}

// giveLeft stores the messages that are left again, as a retry does. Each append is
// conditional, so that no answer, delete or other resume comes between the read and the write.
func (a *Admin) giveLeft(ctx context.Context, key names.Key) error {
	log, err := a.readLedger(ctx, key)
	if err != nil {
		return err
	}
	if log.Pause.Holds(time.Now()) {
		return fmt.Errorf("%w: the conversation has been paused again; look at it before you resume", ErrBusy)
	}
	messages, err := a.readAsked(ctx, key, log.Left())
	if err != nil {
		return err
	}
	after := log.Tail
	for _, m := range messages {
		if after, err = a.log.Append(ctx, key, m, after); err != nil {
			return err
		}
	}
	return nil
}

// readAsked returns the messages of some asks as they now read, each marked as a retry.
func (a *Admin) readAsked(ctx context.Context, key names.Key, asks journal.Wait) (messages []journal.Message, err error) {
	if len(asks) == 0 {
		return nil, nil
	}
	var corrections follow.Corrections
	if err := corrections.Update(ctx, a.log, key, asks[0].Seq); err != nil {
		return nil, err
	}
	for _, ask := range asks {
		entry, err := a.log.EntryOf(ctx, key, ask.Seq)
		if err != nil {
			return nil, err
		}
		if m, isStored := corrections.Correct(entry).Body.(journal.Message); isStored {
			m.Retry.Seq = cmp.Or(m.Retry.Seq, ask.Seq)
			messages = append(messages, m)
		}
	}
	return messages, nil
}

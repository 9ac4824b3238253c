package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/ledger"
	"github.com/turngate/turngate/internal/names"
)

// Retry runs a failed turn again, on its messages as they now read, or sends a
// failed delivery again under the same id. Each failure is retried once; if it
// fails again, that is a new failure.
func (a *Admin) Retry(ctx context.Context, conversation string, seq uint64) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	subject := a.ns.Failure(key, strconv.FormatUint(seq, 10))
	listed, err := journal.AskLeader(ctx, a.js.Conn(), a.ns.FailureStream(), journal.Query{LastFor: subject})
	if err != nil {
		return unavailable(err)
	}
	if listed.Seq == 0 {
		return fmt.Errorf("%w: %q has no failure at %d, or it was retried already; list the failures", ErrNotFound, conversation, seq)
	}
	found := inquest{seq: seq}
	if err := a.log.Walk(ctx, key, found.take); err != nil {
		return unavailable(err)
	}
	if found.log.Pause.Holds(time.Now()) {
		return fmt.Errorf("%w: the conversation is paused; resume it first", ErrBusy)
	}
	if found.outcome.Result == journal.Replied {
		err = a.resend(ctx, key, &found)
	} else {
		err = a.reopen(ctx, key, &found)
	}
	if err != nil {
		return err
	}
	return unavailable(a.purge(ctx, a.ns.FailureStream(), subject))
}

// inquest is what a walk finds out about one failure.
type inquest struct {
	seq      uint64
	log      ledger.Ledger
	outcome  journal.Outcome
	messages []ledger.Input // with the edits and deletes since
	parts    []journal.Part
	resent   bool
}

func (q *inquest) take(entry journal.Entry) {
	switch body := entry.Body.(type) {
	case journal.Outcome:
		if entry.Seq == q.seq {
			q.outcome = body
			q.messages = slices.DeleteFunc(slices.Clone(q.log.Pending), func(in ledger.Input) bool { return !slices.Contains(body.Covers, in.Seq) })
		}
	case journal.Control:
		i := slices.IndexFunc(q.messages, func(in ledger.Input) bool { return in.ID == body.ID })
		if i >= 0 && body.Kind == journal.Edit {
			q.messages[i].Text = body.Text
		} else if i >= 0 && body.Kind == journal.Delete {
			q.messages = slices.Delete(q.messages, i, i+1)
		}
	case journal.Receipt:
		if body.Reply == q.seq {
			q.parts = body.Parts
		}
	case journal.Resend:
		q.resent = q.resent || body.Reply == q.seq
	}
	q.log.Apply(entry)
}

func (a *Admin) reopen(ctx context.Context, key names.Key, q *inquest) error {
	for _, in := range q.messages {
		if err := a.log.Reopen(ctx, key, in.Message, in.Seq, in.At); err != nil {
			return unavailable(err)
		}
	}
	return nil
}

// resend is conditional, so that it comes between turns and two operators cannot both do it.
func (a *Admin) resend(ctx context.Context, key names.Key, q *inquest) error {
	if q.resent {
		return nil
	}
	o := q.outcome
	resend := journal.Resend{Reply: q.seq, Outcome: journal.Outcome{ID: o.ID, Text: o.Text, Answers: o.Answers, Overtaken: o.Overtaken, Metadata: o.Metadata}}
	resend.Outcome.Sent = slices.DeleteFunc(q.parts, func(p journal.Part) bool { return p.Result != journal.Delivered })
	err := journal.ErrRefused
	if q.log.Newest == 0 && !q.log.Last.Owed() {
		_, err = a.log.Append(ctx, key, resend, q.log.Tail)
	}
	if errors.Is(err, journal.ErrRefused) {
		return fmt.Errorf("%w: the conversation is in the middle of a turn; retry when that has ended", ErrBusy)
	}
	return unavailable(err)
}

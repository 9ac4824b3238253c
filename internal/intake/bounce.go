package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

var errNoReceipt = fmt.Errorf("%w: it may be about a reply whose receipt is not stored yet; answer that send, and then report again", ErrUnavailable)

// CountingBounces returns a copy that calls count with the receiver of each part that bounces.
func (in Intake) CountingBounces(count func(receiver string)) *Intake {
	in.bounces = count
	return &in
}

// Bounce takes a receiver's report that the reply or the part with that id did not arrive after all.
func (in *Intake) Bounce(ctx context.Context, conversation, id, why string) (chat.Ack, error) {
	var invalid error
	if id == "" || strings.TrimSpace(why) == "" {
		invalid = errors.New("a bounce needs the id of the reply or the part, and an error that says why it did not arrive")
	}
	key, err := validate(conversation, invalid, nil)
	if err != nil {
		return chat.Ack{}, err
	}
	turn, part, err := in.AwaitReceipt(ctx, key, id)
	if err != nil {
		return chat.Ack{}, err
	}
	if turn == nil {
		return chat.Ack{}, fmt.Errorf("%w: no receiver has taken a reply or a part with the id %.100q in this conversation, or it is very old or erased; check both ids", ErrNotFound, id)
	}
	return in.BouncePart(ctx, key, turn, part, why)
}

// AwaitReceipt is [story.Story.SentAs], but waits while a send is under way, since a report can overtake the answer
// to the send. After an error the report must be repeated.
func (in *Intake) AwaitReceipt(ctx context.Context, key names.Key, id string) (*story.Turn, journal.Part, error) {
	const pause = 200 * time.Millisecond
	for deadline := time.Now().Add(limits.CourtesyTime); ; {
		entries, err := in.log.Since(ctx, key, limits.EntriesSearched, journal.Reaches(id))
		if err != nil {
			return nil, journal.Part{}, unconfirmed(err)
		}
		past := story.Of(entries)
		turn, part := past.SentAs(id)
		if turn != nil && past.IsErased(turn) {
			return nil, journal.Part{}, nil
		}
		// The parts that arrived pass to the turn that sends the others again, with its first receipt.
		found := turn != nil && (!turn.Resent || turn.BounceOf(id) > 0)
		if found || !past.LastEnded().Sending() {
			return turn, part, nil
		}
		if time.Now().After(deadline) || !backoff.Wait(ctx, pause) {
			return nil, journal.Part{}, errNoReceipt
		}
	}
}

// BouncePart records once that a part of a turn's reply did not arrive, and lists the reply among the failures.
func (in *Intake) BouncePart(ctx context.Context, key names.Key, turn *story.Turn, part journal.Part, why string) (ack chat.Ack, err error) {
	reply := turn.Outcome
	why = part.Receiver + ": " + text.Line(why, limits.ErrorText)
	if seq := turn.BounceOf(part.Message); seq > 0 {
		ack = chat.Ack{Seq: seq, Duplicate: true}
	} else if ack, err = in.About(turn.Seq).add(ctx, key, journal.Bounce{Reply: turn.Seq, Turn: reply.ID, Message: part.Message, Error: why}, part.Message+".bounce"); err != nil {
		return chat.Ack{}, err
	}
	ack.ID = part.Message
	if !ack.Duplicate && in.bounces != nil {
		in.bounces(part.Receiver)
	}
	// The notice of a failed turn is listed as that turn, and a reply that was sent again or dismissed has been dealt with.
	if reply.Result != journal.Replied || turn.Resent || turn.Dismissed {
		return ack, nil
	}
	failure := journal.Failure{ID: reply.ID, Seq: turn.Seq, Stage: journal.DeliveryStage, Answers: reply.Answers, Error: why}
	if err := in.addFailure(ctx, key, failure); err != nil {
		return chat.Ack{}, unconfirmed(err)
	}
	return ack, nil
}

// addFailure takes the failure out again if its reply has gone, since an erase may have passed the list meanwhile.
func (in *Intake) addFailure(ctx context.Context, key names.Key, f journal.Failure) error {
	ctx = context.WithoutCancel(ctx) // It must look even if the reporter has left.
	addErr := in.log.AddFailure(ctx, key, f)
	if err := in.stillHas(ctx, f.Seq); !errors.Is(err, errReplyErased) {
		return cmp.Or(addErr, err)
	}
	ns := in.log.Namespace
	return stream.Erase(ctx, in.log.JetStream, stream.Matching(ns.FailureStream(), ns.Failure(key, strconv.FormatUint(f.Seq, 10))))
}

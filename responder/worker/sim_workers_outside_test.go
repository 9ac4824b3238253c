package worker_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// Answer is the worker's model. It takes its time, and now and then claims the turn once or twice.
func (p *simWorker) Answer(ctx context.Context, t responder.Turn) (responder.Answer, error) {
	c := p.chat(names.Key(t.Conversation))
	workerID, _, _ := strings.Cut(t.Draft, "~")
	call := &modelCall{worker: workerID, started: time.Now(), pending: t.Pending, history: t.History, state: t.State}
	if t.Wake != nil {
		call.pending = []responder.Message{{ID: t.Wake.Note}}
	}
	var effects *responder.Effects
	waits := []time.Duration{p.modelTime} // A claim comes between each two.
	p.locked(func() {
		call.read, call.answer = p.lastRead[c.key], p.anyAnswer(p.name)
		p.note(p.name, "asks the model about %s %q with %d lines of history, and will get %+v", c.key, t.Text(), len(t.History), call.answer)
		c.began(call)
		effects = p.effectsOf(c, call.answer.Effects)
		if !p.nonStop {
			waits = make([]time.Duration, pick(p.schedule, 1, 1, 1, 1, 2, 3))
			for i := range waits {
				waits[i] = p.upTo(p.modelTime)
			}
		}
	})
	for i, wait := range waits {
		if i > 0 {
			err := t.Claim(ctx)
			p.locked(func() { c.told(call, err == nil) })
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return responder.Answer{}, ctx.Err()
		}
		p.thaw()
	}
	if p.sabotage == documentsBeforePrepare && effects.Commit != nil {
		_, _ = p.documents.Commit(ctx, *effects.Commit) // One that is refused shows nothing.
	}
	return responder.Answer{Text: call.answer.Text, Effects: effects, Memory: call.answer.Remember}, modelErrorOf(call.answer)
}

func modelErrorOf(answer turn.Answer) error {
	if answer.Error == "" {
		return nil
	}
	return withRetryHint(&journal.CallError{Cause: answer.Cause, Err: errInjected}, answer.Permanent, answer.RetryAfter)
}

func withRetryHint(err error, permanent bool, wait time.Duration) error {
	if permanent {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, wait)
}

// wholeReceivers leave out the reply stream, which the worker has by itself.
func (p *simWorker) wholeReceivers() map[string]responder.Receiver {
	receivers := map[string]responder.Receiver{}
	for _, kind := range p.receivers[1:] {
		if kind.pieces == 1 {
			receivers[kind.name] = simReceiver{p, kind}
		}
	}
	return receivers
}

func (p *simWorker) chatServices() map[string]func(responder.Reply, []journal.Part) []journal.Piece {
	services := map[string]func(responder.Reply, []journal.Part) []journal.Piece{}
	for _, kind := range p.receivers {
		if kind.pieces > 1 {
			services[kind.name] = simReceiver{p, kind}.pieces
		}
	}
	return services
}

type simReceiver struct {
	worker *simWorker
	kind   receiverKind
}

func (r simReceiver) Receive(ctx context.Context, reply responder.Reply) error {
	p, key := r.worker, names.Key(reply.Conversation)
	text, number, _ := strings.Cut(reply.Text, "/")
	index, _ := strconv.Atoi(number) // A whole reply has no number, and is piece 0.
	return p.operate(ctx, key, func(c *simChat) error {
		s := send{reply: reply.Seq, id: reply.ID, text: text, announced: p.lastWritten[key], piece: piece{r.kind.name, index}}
		part, wait := p.anyDelivery(p.name, s.piece)
		s.result = part.Result
		c.sent(s)
		errs := map[journal.Delivery]error{journal.Undelivered: errInjected, journal.Unknown: responder.ErrUnconfirmed, journal.Partial: journal.ErrNotYet}
		return withRetryHint(errs[part.Result], part.Permanent, wait)
	})
}

// pieces takes a reply as a chat service does. Each piece is its text and a number.
func (r simReceiver) pieces(reply responder.Reply, _ []journal.Part) (pieces []journal.Piece) {
	for i := range r.kind.pieces {
		piece := reply
		piece.Text = fmt.Sprintf("%s/%d", reply.Text, i)
		pieces = append(pieces, journal.Piece{Send: func(ctx context.Context) (journal.Sent, error) { return journal.Sent{}, r.Receive(ctx, piece) }})
	}
	return pieces
}

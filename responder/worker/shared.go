package worker

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder/worker/internal/pace"
)

// Shared is the capacity that the workers of one process share, each for its own bot.
type Shared struct {
	calls          *pace.Slots
	conversations  *fair.Pool // a place for each mailbox
	starts         *fair.Pool // for conversations that are making their first write
	transcriptions *fair.Pool
	hangingSends   *fair.Pool // shared between receivers
}

// NewShared returns the capacity of a process that makes so many model calls at once.
func NewShared(concurrency int) *Shared {
	return &Shared{
		calls:          pace.NewSlots(concurrency),
		conversations:  fair.NewPool(limits.Conversations),
		starts:         fair.NewPool(limits.Starts),
		transcriptions: fair.NewPool(limits.Transcriptions),
		hangingSends:   fair.NewPool(limits.HangingSends),
	}
}

// Conversations returns how many have work in the process's memory.
func (s *Shared) Conversations() int { return s.conversations.Held() }

// enrol gives a worker its queue for the model, and its share of the rest, until leave is called.
func (s *Shared) enrol(w *worker) (leave func()) {
	w.queue = s.calls.Open(pace.Bot{Endpoint: w.Endpoint, Concurrency: w.Concurrency, RetryFor: w.ModelRetryFor})
	leaves := []func(){w.queue.Close}
	for _, pool := range []*fair.Pool{s.conversations, s.starts, s.transcriptions} {
		leaves = append(leaves, pool.Enrol(w.id))
	}
	return func() {
		for _, leave := range leaves {
			leave()
		}
	}
}

func (s *Shared) joinStarts(owner string, class fair.Class) fair.Ticket {
	request := fair.Request{Owner: owner, Class: class}
	if class == fair.Background {
		request.Size = limits.BackgroundStart
	}
	return s.starts.Join(request)
}

// awaitSlot keeps the counter current until a slot is granted. If it fails, it has released the slot.
func (h *holder) awaitSlot(ctx context.Context, slot fair.Ticket, impatience <-chan time.Time) error {
	for {
		select {
		case <-slot.Ready():
			return nil
		case <-h.pulse.C:
			h.beat(ctx)
		case <-impatience:
			slot.Release()
			return errNoSlot
		case <-h.w.expired:
			slot.Release()
			return errDraining
		}
	}
}

// Package budget bounds the bytes that a process has in memory for work under way, and shares them fairly among its bots.
//
// The budget has a [Part] for each stage of that work. Whoever holds some of one part may wait only for a later
// one, so nested uses cannot deadlock. Small bodies, documents and prompts take nothing, and so never wait.
package budget

import (
	"context"

	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
)

// Part is a stage of work, which has bytes of its own.
type Part int

const (
	// Bodies is for requests over HTTP and NATS, as their bytes arrive.
	Bodies Part = iota
	// Arrivals takes the place of Bodies for large messages and large writes of documents.
	Arrivals
	// Uploads is for the whole of such a request that finds Arrivals full.
	Uploads
	// PageUploads takes the place of Uploads for a page, so that strangers cannot hold up the operator's own programs.
	PageUploads
	// Prompts is for the files and memories of model calls, and for audio that is being transcribed.
	Prompts
	// Originals is for images that are read to be made smaller.
	Originals
	// Pixels is for such images while they are decoded.
	Pixels
	documents // see [Share.HoldDocuments]
	reads     // see [Share.Read]
	parts
)

var sizes = [parts]int{
	Bodies: limits.Bodies, Arrivals: limits.Arrivals, Uploads: limits.Uploads, PageUploads: limits.PageUploads,
	Prompts: limits.Prompts, Originals: limits.Originals, Pixels: limits.Pixels,
	documents: limits.LargeRequests * limits.Commit, reads: limits.Reads,
}

// Budget is what one process has. It is safe for concurrent use.
type Budget struct {
	pools  [parts]*fair.Pool
	caches recent.Room
}

// New returns a budget of which nothing is taken.
func New() *Budget {
	b := &Budget{caches: recent.Room{Most: limits.Caches}}
	for part, size := range sizes {
		b.pools[part] = fair.NewPool(size)
	}
	return b
}

// Share is one bot's use of a budget. A nil one grants everything at once.
type Share struct {
	budget *Budget
	bot    string
}

// Alone returns the whole of a new budget, for a program that has no bots.
func Alone() *Share { return New().Share("") }

// Share returns the share of a bot.
func (b *Budget) Share(bot string) *Share { return &Share{budget: b, bot: bot} }

// Enrol makes the other bots leave room for this one, until leave is called.
func (s *Share) Enrol() (leave func()) {
	var leaves [parts]func()
	for part, pool := range s.budget.pools {
		leaves[part] = pool.Enrol(s.bot)
	}
	return func() {
		for _, leave := range leaves {
			leave()
		}
	}
}

// Take waits for so many bytes of a part. It fails only if ctx ends first.
func (s *Share) Take(ctx context.Context, part Part, bytes int) (fair.Ticket, error) {
	if s == nil {
		return fair.Ticket{}, nil
	}
	return s.budget.pools[part].Acquire(ctx, fair.Request{Owner: s.bot, Size: bytes})
}

// TryTake is [Share.Take] for what cannot wait.
func (s *Share) TryTake(part Part, bytes int) (_ fair.Ticket, ok bool) {
	if s == nil || bytes <= 0 {
		return fair.Ticket{}, true
	}
	return s.budget.pools[part].TryAcquire(fair.Request{Owner: s.bot, Size: bytes})
}

// Join is [Share.Take] for a caller that has other things to wait for too.
func (s *Share) Join(part Part, bytes int) fair.Ticket {
	if s == nil {
		return fair.NewPool(bytes).Join(fair.Request{})
	}
	return s.budget.pools[part].Join(fair.Request{Owner: s.bot, Size: bytes})
}

// Caches returns the room that the caches of all bots have together.
func (s *Share) Caches() *recent.Room {
	if s == nil {
		return nil
	}
	return &s.budget.caches
}

package worker

import (
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
)

const (
	// previewEvery is the least time between two events of a preview, so that a fast model does not outrun its watchers.
	previewEvery = 50 * time.Millisecond
	// previewBytes of a preview add that time again, since a page is sent the whole text for each event.
	previewBytes = 4 << 10
)

// preview publishes the words of one call. It keeps them until it is opened.
type preview struct {
	publish func(feed.Event)

	mu      sync.Mutex
	unsent  []byte
	size    int             // bytes added so far
	written tokens.Estimate // of all words, shown or not
	sent    int             // events published so far
	opened  bool
	resting bool // an event has only just gone out
	ended   bool
}

// Retract implements [responder.Call].
func (p *preview) Retract() { p.end(false) }

// Preview implements [responder.Call].
func (p *preview) Preview(words string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written += tokens.Of(words)
	if p.size += len(words); !p.ended && p.size <= limits.ReplyText {
		p.unsent = append(p.unsent, words...)
		p.flush()
	}
}

// words weighs all that the model has previewed.
func (p *preview) words() tokens.Estimate {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.written
}

// open begins to publish the words. It is called once the draft's window has closed.
func (p *preview) open() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opened = true
	p.flush()
}

// end sends the last words if the preview stands, and otherwise takes it back.
func (p *preview) end(stands bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ended:
	case stands && p.sent > 0:
		p.send()
	case p.sent > 0:
		p.publish(feed.Event{Kind: feed.Retracted})
	}
	p.ended, p.unsent = true, nil
}

func (p *preview) flush() {
	if !p.opened || p.resting || !p.send() {
		return
	}
	p.resting = true
	time.AfterFunc(previewEvery*time.Duration(1+min(p.size, limits.ReplyText)/previewBytes), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.resting = false
		p.flush()
	})
}

func (p *preview) send() bool {
	if len(p.unsent) == 0 {
		return false
	}
	p.publish(feed.Event{Kind: feed.Delta, Index: p.sent, Text: string(p.unsent)})
	p.sent, p.unsent = p.sent+1, p.unsent[:0]
	return true
}

package worker

import (
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	// previewEvery is the least time between two events of a preview, so that a fast model does not outrun its watchers.
	previewEvery = 50 * time.Millisecond
	// previewBytes of a preview add that time again, since a page is sent the whole text for each event.
	previewBytes = 4 << 10
	// unwatchedEvery is how often a preview that nobody watches is offered again, from its start.
	unwatchedEvery = time.Second
)

// preview publishes the words of one call. It keeps them until it is opened.
type preview struct {
	publish func(feed.Event)

	mu      sync.Mutex
	text    []byte
	shown   int             // bytes of the text that have been published
	size    int             // bytes added so far
	written tokens.Estimate // of all words, shown or not
	sent    int             // events published so far
	opened  bool
	resting bool // an event has only just gone out
	rested  *time.Timer
	ended   bool
	unseen  bool // the first words reached nobody, and no later ones have gone out
}

// Retract implements [responder.Call].
func (p *preview) Retract() { p.end(false) }

// Preview implements [responder.Call].
func (p *preview) Preview(words string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written += tokens.Of(words)
	if p.size += len(words); !p.ended && p.size <= limits.ReplyText {
		p.text = append(p.text, words...)
		p.flush()
	}
}

// Watched implements [responder.Turn.Watched].
func (p *preview) Watched() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.unseen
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
	p.ended, p.text = true, nil
	if p.rested != nil {
		p.rested.Stop()
	}
}

// unwatched starts the preview over, since its first words reached nobody and the others are of no use without them.
func (p *preview) unwatched() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.sent, p.shown = 0, 0
		p.unseen = true
		p.rest(unwatchedEvery)
	}
}

func (p *preview) flush() {
	if p.opened && !p.resting && p.send() {
		p.rest(previewEvery)
	}
}

// rest holds the next event back for at least a time.
func (p *preview) rest(least time.Duration) {
	p.resting = true
	wait := max(least, previewEvery*time.Duration(1+len(p.text)/previewBytes))
	if p.rested == nil {
		p.rested = time.AfterFunc(wait, p.resume)
	} else {
		p.rested.Reset(wait)
	}
}

func (p *preview) resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resting = false
	p.flush()
}

func (p *preview) send() bool {
	if p.shown >= len(p.text) {
		return false
	}
	p.publish(feed.Event{Kind: feed.Delta, Index: p.sent, Text: string(p.text[p.shown:])})
	p.unseen = p.unseen && p.sent == 0
	p.shown = len(p.text)
	p.sent++
	return true
}

// publishPreview sends an event of a draft's preview. With the first words, it asks NATS whether anybody watches.
func (w *worker) publishPreview(key names.Key, draft string, event feed.Event) {
	event.At, event.Draft = w.Store.Now(), draft
	if event.Kind == feed.Delta && event.Index == 0 {
		w.feed.Probe(key, event, w.feed.Namespace.Worker(w.id, verbUnwatched, draft))
	} else {
		w.feed.Publish(key, event)
	}
}

func (w *worker) noteUnwatched(id string) {
	if d, runs := w.drafts.find(id); runs {
		d.unwatched()
	}
}

package models

import (
	"context"
	"io"
	"time"
)

const (
	// longestPause bounds how much later the end of an answer is seen.
	longestPause = 200 * time.Millisecond
	// watchedPause takes its place while somebody watches the preview, so that the words still flow.
	watchedPause = 40 * time.Millisecond
	// pauseShare keeps a short answer quick: a pause is at most this fraction of the time that its stream has run.
	pauseShare = 4
	// leastWait tells a read that waited for the model from one that found data ready.
	leastWait = time.Millisecond
)

// pacedReader lets a model's tokens gather between reads, because waking up for each costs more than decoding it.
//
// It pauses only after a read that had to wait, so it never falls behind a fast model. The size of a read would
// not show that it has caught up: TLS returns one record at a time, however many have arrived.
type pacedReader struct {
	ctx    context.Context
	body   io.Reader
	screen *screen
	ended  func() bool // the answer is whole, though the body may go on

	began    time.Time // when the first words had come
	caughtUp bool
}

func paced(ctx context.Context, body io.Reader, s *screen, ended func() bool) *pacedReader {
	return &pacedReader{ctx: ctx, body: body, screen: s, ended: ended}
}

func (r *pacedReader) Read(into []byte) (int, error) {
	if !r.screen.pastFirstWords() || r.ended() {
		return r.body.Read(into)
	}
	if r.began.IsZero() {
		r.began = time.Now()
	}
	if r.caughtUp {
		r.pause()
	}
	asked := time.Now()
	n, err := r.body.Read(into)
	r.caughtUp = time.Since(asked) >= leastWait
	return n, err
}

func (r *pacedReader) pause() {
	longest := longestPause
	if r.screen.to.Watched() {
		longest = watchedPause
	}
	select {
	case <-time.After(min(time.Since(r.began)/pauseShare, longest)):
	case <-r.ctx.Done(): // The body reports that.
	}
}

package httpapi

import (
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
)

// errBusy is a problem already, so that it keeps its status on its way up from a body's reader.
var errBusy = api.NewProblem(http.StatusServiceUnavailable, "this worker is taking too many large requests at once; send it again")

// limitBodies makes the large bodies of all requests share one budget, until each request has been answered or calls [releaseBody].
func limitBodies(next http.Handler) http.HandlerFunc {
	budget := semaphore.NewWeighted(limits.Bodies)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength >= 0 && r.ContentLength <= limits.SmallBody {
			next.ServeHTTP(w, r)
			return
		}
		body := &budgetedBody{ReadCloser: r.Body, budget: budget, control: http.NewResponseController(w), deadline: time.Now().Add(bodyTime)}
		defer body.release()
		budgeted := *r // The server finds out from the original body whether the connection can be used again.
		budgeted.Body = body
		next.ServeHTTP(w, &budgeted)
	}
}

// budgetedBody charges for bytes as they arrive, so that a client cannot take the budget by only announcing them.
type budgetedBody struct {
	io.ReadCloser
	budget   *semaphore.Weighted
	control  *http.ResponseController
	deadline time.Time

	read, charged int64
	ended         bool
}

func (b *budgetedBody) Read(p []byte) (int, error) {
	if b.charged > 0 && !b.ended { // A client that stalls must give its share back soon.
		_ = b.control.SetReadDeadline(time.Now().Add(min(limits.Stall, time.Until(b.deadline))))
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	b.ended = err != nil
	if due := b.read - limits.SmallBody - b.charged; due > 0 {
		if !b.budget.TryAcquire(due) {
			return 0, errBusy
		}
		b.charged += due
	}
	return n, err
}

func (b *budgetedBody) release() {
	b.budget.Release(b.charged)
	b.charged = 0
}

// releaseBody is for a request that is about to wait for a turn, and keeps nothing of its body meanwhile.
func releaseBody(r *http.Request) {
	if body, budgeted := r.Body.(*budgetedBody); budgeted {
		body.release()
	}
}

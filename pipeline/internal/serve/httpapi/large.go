package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
)

// drainTime is how long the body of a request that is too large is read in vain. Many clients read no answer until they have sent all.
const drainTime = time.Second

// readMessage reads the body of a message, which may have large files. It keeps nothing of a body that announces too much.
func readMessage(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limit, files := int64(limits.UploadRequest), limits.Upload
	if isPage(r) {
		limit, files = limits.PageUploadRequest, limits.PageUpload
	}
	if r.ContentLength <= limit {
		body, err := readUpload(w, r, limit)
		if problem, _ := errors.AsType[*api.Problem](err); problem == nil || problem.Status != http.StatusRequestEntityTooLarge {
			return body, err
		}
	}
	drain(r)
	const tooLarge = "the body is over %d bytes; a message's attachments may have %d MiB together, so send smaller files, or one in each message"
	return nil, api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf(tooLarge, limit, files>>20))
}

// drain discards a body for up to drainTime, unless its client waits to be asked for it.
func drain(r *http.Request) {
	if body, budgeted := r.Body.(*budgetedBody); budgeted && r.Header.Get("Expect") == "" {
		_ = body.control.SetReadDeadline(time.Now().Add(drainTime))
		_, _ = io.Copy(io.Discard, body.ReadCloser) // The answer is the same however that ends.
	}
}

// readUpload is [readBody] for a message or a write of documents. A large one takes nothing from the bodies of ordinary requests.
// It pays for its bytes as they arrive, so a slow client holds only what it has sent. If those run out, it waits
// until the whole of it can be set aside, so that it is not refused halfway.
func readUpload(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if body, budgeted := r.Body.(*budgetedBody); budgeted {
		body.onFull = func() error { return body.awaitTurn(r, limit) }
	}
	return readBody(w, r, limit)
}

// awaitTurn takes the whole of a body from the budget of uploads. Its time to arrive begins again then.
func (b *budgetedBody) awaitTurn(r *http.Request, limit int64) error {
	part := budget.Uploads
	if isPage(r) {
		part = budget.PageUploads
	}
	size := limit
	if r.ContentLength > 0 {
		size = min(r.ContentLength, limit)
	}
	ctx, cancel := context.WithTimeout(r.Context(), bodyTime)
	defer cancel()
	ticket, err := b.share.Take(ctx, part, int(size))
	if err != nil {
		return errBusy
	}
	b.release()
	b.part, b.tickets, b.charged = part, []fair.Ticket{ticket}, size
	b.deadline = time.Now().Add(bodyTime)
	return nil
}

// transferTime is how much more than bodyTime a client has once it has sent, or taken, so many bytes.
func transferTime(bytes int64) time.Duration {
	return time.Duration(bytes/limits.SlowestClient) * time.Second
}

// send writes the body of an answer. It drops a client that stalls on a large one, which others are waiting for.
func send(w http.ResponseWriter, body []byte) {
	if len(body) <= limits.LargeDocument {
		_, _ = w.Write(body) // The client has gone.
		return
	}
	control, deadline := http.NewResponseController(w), time.Now().Add(bodyTime)
	for part := range slices.Chunk(body, limits.SlowestClient) {
		_ = control.SetWriteDeadline(time.Now().Add(min(bodyTime/2, time.Until(deadline))))
		deadline = deadline.Add(transferTime(int64(len(part))))
		if _, err := w.Write(part); err != nil {
			return
		}
	}
	_ = control.SetWriteDeadline(time.Time{})
}

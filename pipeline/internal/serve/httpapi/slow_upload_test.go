package httpapi

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
)

func TestSlowUploadsHoldOnlyWhatTheyHaveSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := budget.Alone()
		server := limitBodies(func() *budget.Share { return share }, handler(func(w http.ResponseWriter, r *http.Request) error {
			_, err := readMessage(w, r)
			return err
		}))
		post := func(body io.Reader, announced int64) int {
			res, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
			r.ContentLength = announced
			server.ServeHTTP(res, r)
			return res.Code
		}
		photo := make([]byte, 1<<20)
		for _, announced := range []int64{limits.UploadRequest, limits.UploadRequest, -1, -1} {
			body, slow := io.Pipe()
			defer func() { _ = slow.Close() }()
			go post(body, announced)
			go func() { _, _ = slow.Write(photo) }()
		}
		synctest.Wait()
		if status := post(bytes.NewReader(photo), 1<<20); status != http.StatusOK {
			t.Errorf("beside slow uploads, one got %d", status)
		}

		rest, _ := share.TryTake(budget.Arrivals, limits.Arrivals-4<<20)
		defer rest.Release()
		if status := post(bytes.NewReader(photo), 1<<20); status != http.StatusOK {
			t.Errorf("with no room to arrive in, one got %d", status)
		}
		all, _ := share.TryTake(budget.Uploads, limits.Uploads)
		defer all.Release()
		if status := post(bytes.NewReader(photo), 1<<20); status != http.StatusServiceUnavailable {
			t.Errorf("with no room at all, one got %d", status)
		}
	})
}

package httpapi

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
)

func TestLargeBodiesShareABudgetAndSmallOnesPass(t *testing.T) {
	const large = 4 << 20
	read, done := make(chan struct{}), make(chan struct{})
	server := limitBodies(sync.OnceValue(budget.Alone), handler(func(w http.ResponseWriter, r *http.Request) error {
		_, err := readBody(w, r, large)
		if r.URL.Path == "/hold" {
			read <- struct{}{}
			<-done
		}
		return err
	}))
	post := func(path string, size int) int {
		res := httptest.NewRecorder()
		server.ServeHTTP(res, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, bytes.NewReader(make([]byte, size))))
		return res.Code
	}
	var holders sync.WaitGroup
	for range limits.Bodies / large {
		holders.Go(func() { post("/hold", large) })
		<-read
	}
	refused, small := post("/", large), post("/", limits.SmallBody)
	close(done)
	holders.Wait()
	if again := post("/", large); refused != http.StatusServiceUnavailable || small != http.StatusOK || again != http.StatusOK {
		t.Errorf("a large body got %d, a small one %d, and a large one afterwards %d", refused, small, again)
	}
}

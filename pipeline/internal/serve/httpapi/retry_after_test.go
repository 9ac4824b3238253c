package httpapi

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
)

func TestRetryAfterIsTheWaitThatIsKnown(t *testing.T) {
	pages, now := browser.NewLimiter(), time.Now()
	for range 3 {
		pages.Charge("ann", limits.PageBurst*limits.PageBytes, now)
	}
	answer := httptest.NewRecorder()
	handler(func(http.ResponseWriter, *http.Request) error { return pages.Enter("ann", now) }).ServeHTTP(answer, nil)
	seconds, _ := strconv.Atoi(answer.Header().Get("Retry-After"))
	then := now.Add(time.Duration(seconds) * time.Second)
	if answer.Code != http.StatusTooManyRequests || pages.Enter("ann", then.Add(-time.Second)) == nil || pages.Enter("ann", then) != nil {
		t.Errorf("got %d with a wait of %d s, which is not the least that lets a request in: %s", answer.Code, seconds, answer.Body)
	}
}

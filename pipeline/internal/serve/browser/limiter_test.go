package browser

import (
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

func TestUploadsHaveARateOfTheirOwn(t *testing.T) {
	t.Parallel()
	limiter, now, data := NewLimiter(), time.Now(), make([]byte, limits.PageUpload+1)
	upload := func(size int, wantError string) {
		t.Helper()
		m := journal.Message{Message: chat.Message{Attachments: []chat.Attachment{{Data: data[:size]}}}}
		if err := limiter.ChargeMessage("ann", m, now); (err == nil) != (wantError == "") || err != nil && !strings.Contains(err.Error(), wantError) {
			t.Errorf("%d bytes got %v, want %q", size, err, wantError)
		}
	}
	upload(limits.PageUpload+1, "10 MiB")
	upload(limits.PageUpload, "")
	upload(limits.PageUpload, "")
	upload(limits.PageUpload, "again in 3 s")
	now = now.Add(3 * time.Second)
	upload(limits.PageUpload, "")
	upload(1<<20, "again in 321 s")
	if err := limiter.Enter("ann", now); err != nil {
		t.Errorf("a request after the uploads got %v", err)
	}
}

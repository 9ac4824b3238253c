//go:build realmodel

package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// voiceNote speaks some words as Ogg Opus, which is what WhatsApp and Telegram record.
func voiceNote(t *testing.T, words string) []byte {
	note, err := exec.Command("sh", "-c", `espeak-ng -v en-us -s 130 --stdout "$0" | opusenc --quiet --ignorelength - -`, words).Output()
	if err != nil {
		t.Fatalf("%v; install espeak-ng and opus-tools", err)
	}
	return note
}

func TestRealModelHearsAVoiceNote(t *testing.T) {
	program, err := exec.LookPath("transformers")
	if err != nil {
		t.Fatalf("%v; install it, as docs/models.md shows", err)
	}
	r, addr := newRig(t), testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	whisper := spawn(t, "whisper", nil, program, "serve", "--host", host, "--port", port)
	whisper.await("the server", 500*time.Millisecond, func() bool {
		return r.request("GET", "http://"+addr+"/health", "", http.Header{}).status == http.StatusOK
	})

	w := r.serve("MODEL_KIND=echo", "QUIET=2s", "MODEL_TIMEOUT="+modelPatience.String(), "TRANSCRIBE_URL=http://"+addr+"/v1", "TRANSCRIBE_MODEL=openai/whisper-tiny")
	note := base64.StdEncoding.EncodeToString(voiceNote(t, "Good morning. We are seven people, on Friday."))
	for _, body := range []string{`{"text":"hello"}`, fmt.Sprintf(`{"attachments":[{"type":"audio/ogg","data":%q}]}`, note), `{"text":"by the window"}`} {
		if status := w.status("POST", "/v1/conversations/ann/messages", body); status != http.StatusAccepted {
			t.Fatalf("got %d", status)
		}
	}
	whisper.await("the reply", 100*time.Millisecond, func() bool { return len(r.deliveries()) > 0 })
	reply, calls := r.deliveries()[0], strings.Count(whisper.output(), "POST /v1/audio/transcriptions")
	if !regexp.MustCompile(`(?is)hello.*\[transcript\].*friday.*by the window`).MatchString(reply.Text) || calls != 1 {
		t.Fatalf("got %q from %d transcriptions", reply.Text, calls)
	}
	t.Logf("1 transcription, 1 reply: %q", reply.Text)
}

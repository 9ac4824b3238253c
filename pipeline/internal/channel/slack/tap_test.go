package slack

import (
	"net/url"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

func TestTaps(t *testing.T) {
	const tap = `{"type":"block_actions","user":{"id":"U1"},"channel":{"id":"C1"},"actions":[{"type":"button","value":"y","action_ts":"2.2"}],`
	for payload, want := range map[string]string{
		tap + `"message":{"ts":"1.2","thread_ts":"1.1"}}`:               "said 1.1 tap2.2-U1 y",
		tap + `"message":{"ts":"1.1","thread_ts":"1.1"}}`:               "said tap2.2-U1 y",
		`{"type":"block_actions","actions":[{"type":"static_select"}]}`: "unknown",
		`{"type":"shortcut"}`: "unknown",
		`{`:                   "malformed",
	} {
		batch, _ := read([]byte("payload=" + url.QueryEscape(payload)))
		e := batch.Events[0]
		if got := channel.Join(" ", string(e.Kind), e.Thread, e.Message, e.Button); got != want {
			t.Errorf("%s: got %q, want %q", payload, got, want)
		}
	}
}

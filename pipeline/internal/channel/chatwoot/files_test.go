package chatwoot

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/outbound"
)

func idOf(f files, location string) string {
	attachments := []chat.Attachment{{ID: location}}
	f.seal(attachments)
	return attachments[0].ID
}

func TestWhereAFileIsAskedFor(t *testing.T) {
	home := &url.URL{Scheme: "http", Host: "rails.invalid:3000"}
	f := newFiles(home, "secret")
	for id, want := range map[string]string{
		idOf(f, "https://chat.invalid/rails/active_storage/a%2Fb?x=1"):                   "http://rails.invalid:3000/rails/active_storage/a%2Fb?x=1",
		idOf(f, "https://lookaside.fbsbx.com/?id=1"):                                     "https://lookaside.fbsbx.com/?id=1",
		idOf(f, "https://fbsbx.com.invalid/a"):                                           "",
		idOf(f, "https://chat.invalid/rails/active_storage/"+strings.Repeat("a", 8<<10)): "",
		idOf(newFiles(home, "other"), "https://chat.invalid/rails/active_storage/a"):     "",
		"http://rails.invalid:3000/rails/active_storage/a":                               "",
	} {
		got, err := f.locate(id)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("got %v, %v, want %q", got, err, want)
		}
	}
}

func TestAFileThatIsNotStoredYetIsWaitedFor(t *testing.T) {
	var stored atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !stored.Swap(true) {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "voice")
	}))
	defer server.Close()
	home, _ := url.Parse(server.URL)
	c := newChatwoot(channel.API{Client: outbound.NewClient(), URL: home, Token: "token"}, "secret")
	content, err := c.Download(t.Context(), idOf(c.files, server.URL+"/a"))
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if data, _ := io.ReadAll(content); string(data) != "voice" {
		t.Errorf("got %q", data)
	}
}

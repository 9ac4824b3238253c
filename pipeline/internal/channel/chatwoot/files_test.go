package chatwoot

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/outbound"
)

func TestWhereAFileIsAskedFor(t *testing.T) {
	home := &url.URL{Scheme: "http", Host: "rails.invalid:3000"}
	for location, want := range map[string]string{
		"https://chat.invalid/rails/active_storage/a%2Fb?x=1": "http://rails.invalid:3000/rails/active_storage/a%2Fb?x=1",
		"https://lookaside.fbsbx.com/?id=1":                   "https://lookaside.fbsbx.com/?id=1",
		"https://fbsbx.com.invalid/a":                         "",
		"":                                                    "",
	} {
		got, err := locate(home, location)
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
	content, err := c.Download(t.Context(), server.URL+"/a")
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if data, _ := io.ReadAll(content); string(data) != "voice" {
		t.Errorf("got %q", data)
	}
}

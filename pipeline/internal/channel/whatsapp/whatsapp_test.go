package whatsapp

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

func sendAnswered(t *testing.T, status int, answer string) (string, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	base, _ := url.Parse(server.URL)
	return New(channel.API{Client: server.Client(), URL: base, Token: "EAA"}, "", "").Send(t.Context(), channel.Address{Chat: "1555", Account: "70"}, channel.Form{Text: "a", Rich: true})
}

func TestASendReturnsItsIDIfThereIsOne(t *testing.T) {
	for answer, want := range map[string]string{`{"messages":[{"id":"wamid.1"}]}`: "wamid.1", `{}`: ""} {
		if id, err := sendAnswered(t, http.StatusOK, answer); id != want || err != nil {
			t.Errorf("%s: got %q, %v", answer, id, err)
		}
	}
}

func TestWhichErrorsArePermanent(t *testing.T) {
	for fields, want := range map[string]bool{`"code":131047`: true, `"code":131048`: true, `"code":130429`: false, `"code":5,"is_transient":true`: false} {
		_, err := sendAnswered(t, http.StatusBadRequest, `{"error":{`+fields+`}}`)
		if refusal, ok := errors.AsType[*channel.Refusal](err); !ok || refusal.Permanent != want {
			t.Errorf("%s: got %#v", fields, err)
		}
	}
}

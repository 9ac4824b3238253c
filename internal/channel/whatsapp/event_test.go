package whatsapp

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/turngate/turngate/internal/channel"
)

const batch = `{"entry":[7,{"changes":[{"field":"messages","value":{"metadata":{"phone_number_id":"70"},
	"messages":[
		{"from":"1555","id":"b","timestamp":"20","type":"interactive","interactive":{"button_reply":{"id":"y","title":"Yes"}}},
		{"from":"1555","id":"x","timestamp":"15","type":"text","text":"no object"},
		{"from_user_id":"US.12","id":"a","timestamp":"10","type":"location","location":{"latitude":1.5,"longitude":2}},
		{"from":"1555","id":"r","timestamp":"30","type":"reaction"}],
	"statuses":[{"status":"failed","recipient_id":"1555","errors":[{"code":131026,"title":"Message undeliverable"}]}]}}]}]}`

func TestABatchIsSortedAndSurvivesWhatIsMalformed(t *testing.T) {
	var got []string
	for _, e := range read([]byte(batch)) {
		got = append(got, fmt.Sprintf("%s/%s/%s", e.Kind, e.Chat, e.Text))
	}
	want := []string{
		"malformed//", "malformed//", "bounced/1555/error 131026: Message undeliverable",
		"said/US.12/[location: 1.5, 2]", "said/1555/Yes", "ignored/1555/",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheHandshakeNeedsTheVerifyToken(t *testing.T) {
	shake := func(configured, given string) (channel.Batch, error) {
		return New(channel.API{}, "secret", configured).Receive(httptest.NewRequest(http.MethodGet, "/?hub.mode=subscribe&hub.challenge=42&hub.verify_token="+given, nil), nil)
	}
	if got, err := shake("word", "word"); err != nil || got.Answer != "42" {
		t.Errorf("got %+v, %v", got, err)
	}
	for configured, given := range map[string]string{"word": "other", "": ""} {
		if _, err := shake(configured, given); !errors.Is(err, channel.ErrForged) {
			t.Errorf("%q passed for %q", given, configured)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(batch))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, e := range read(body) {
			if e.Kind == channel.Said && e.Text == "" && len(e.Files) == 0 {
				t.Errorf("an empty message: %+v", e)
			}
		}
	})
}

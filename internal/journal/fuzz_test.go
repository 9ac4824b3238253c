package journal

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

// Anything can be published to a chat subject. What is taken for input must be valid, and read the same once stored again.
func FuzzDecode(f *testing.F) {
	for _, data := range []string{"hi\r\n", "\uFEFF{\"id\":7,\"text\":\"a\",\"metadata\":{}}", `{"attachments":[{"type":"image/png","data":"AQI="}]}`, `{"id":"m","text":"b","for":"1s"}`, "\xff", ""} {
		for _, kind := range []string{"", "edit", "pause", "outcome"} {
			f.Add(kind, []byte(data))
		}
	}
	f.Fuzz(func(t *testing.T, kind string, data []byte) {
		body, err := Decode("ann", 1, nats.Header{kindHeader: {kind}}, data)
		switch body := body.(type) {
		case Message:
			stored, _ := jsontext.Marshal(body)
			again, _ := Decode("ann", 2, nil, stored)
			if m, _ := again.(Message); m.ID != body.ID || m.Text != body.Text || len(m.Attachments) != len(body.Attachments) {
				t.Errorf("%+v reads as %+v", body, again)
			}
			err = body.Validate()
		case Control:
			err = body.Validate()
		}
		if err != nil {
			t.Errorf("%+v: %v", body, err)
		}
	})
}

package stream

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestEachKindOfAcknowledgementIsRead(t *testing.T) {
	for data, want := range map[string]jetstream.PubAck{
		`{"stream":"LOG","seq":7}`:                  {Stream: "LOG", Sequence: 7},
		`{"stream":"LOG", "seq":7}`:                 {Stream: "LOG", Sequence: 7},
		`{"stream":"LOG","domain":"hub","seq":7}`:   {Stream: "LOG", Sequence: 7, Domain: "hub"},
		`{"stream":"LOG","seq":7,"duplicate":true}`: {Stream: "LOG", Sequence: 7, Duplicate: true},
	} {
		if got, err := decodeAck([]byte(data)); err != nil || *got != want {
			t.Errorf("%s: got %+v, %v", data, got, err)
		}
	}
	if _, err := decodeAck([]byte(`{"error":{"code":400,"err_code":10071},"stream":"LOG","seq":0}`)); !errors.Is(Translate(err), ErrRefused) {
		t.Errorf("a refusal gave %v", err)
	}
	for _, data := range []string{``, `{}`, `+OK`, `{"stream":"","seq":7}`} {
		if _, err := decodeAck([]byte(data)); !errors.Is(err, jetstream.ErrInvalidJSAck) {
			t.Errorf("%q gave %v", data, err)
		}
	}
}

package journal

import (
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/stream"
)

func TestAPublishedMessageMayHaveItsOwnWrittenAndPause(t *testing.T) {
	want := Message{Message: chat.Message{ID: "m", Text: "hi", Staff: true}}
	for _, value := range []string{`5`, `"yesterday"`, `"true"`, `""`, `null`, `false`, `[true]`, `{"for":"1h"}`, `"0000-01-01T00:00:00+01:00"`} {
		data := `{"id":"m","written":` + value + `,"pause":` + value + `,"staff":true,"text":"hi"}`
		if got, err := Decode("ann", 7, nil, []byte(data)); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s reads as %+v, %v", data, got, err)
		}
	}
	if got, _ := Decode("ann", 7, nil, []byte(`{"id":"m","text":"hi","pause":true}`)); !reflect.DeepEqual(got, Message{Message: chat.Message{ID: "m", Text: "hi"}}) {
		t.Errorf("a person's message reads as %+v", got)
	}
}

func TestWrittenAndPauseAreStoredAsThisFormat(t *testing.T) {
	at := time.Date(2026, 1, 31, 9, 0, 0, 5, time.UTC)
	for _, m := range []Message{
		{Message: chat.Message{ID: "m", Text: "a producer's", Written: at}},
		{Message: chat.Message{ID: "m", Text: "a service's", Written: at}, FromService: true},
		{Message: chat.Message{ID: "m", Text: "staff's", Staff: true, Pause: true}},
		{Message: chat.Message{ID: "m", Text: "staff's", Staff: true, Pause: true}, PauseFor: time.Hour},
	} {
		header, data, _ := encode(m)
		if got, err := Decode("ann", 7, header, data); header.Get(stream.FormatHeader) != "3" || !reflect.DeepEqual(got, m) || err != nil {
			t.Errorf("%+v has the header %v, and reads as %+v, %v", m, header, got, err)
		}
	}
	released := nats.Header{writtenHeader: {at.Format(time.RFC3339Nano)}, stream.FormatHeader: {"1"}}
	entry, _ := Log{Upgraded: time.Now()}.EntryFrom("ann", stream.Stored{Header: released, Data: []byte(`{"text":"hi"}`)})
	if m, _ := entry.Body.(Message); !m.ServiceTime().Equal(at) {
		t.Errorf("a release's message from a service reads as %+v", entry.Body)
	}
}

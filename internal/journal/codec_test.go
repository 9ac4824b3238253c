package journal

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/stream"
)

func TestDecodeMessages(t *testing.T) {
	for data, want := range map[string]chat.Message{
		"hi":                                  {ID: "seq-7", Text: "hi"},
		"\uFEFFhi\r\n":                        {ID: "seq-7", Text: "hi"},
		"42":                                  {ID: "seq-7", Text: "42"},
		`{not json`:                           {ID: "seq-7", Text: "{not json"},
		"مرحبا 🙂":                             {ID: "seq-7", Text: "مرحبا 🙂"},
		`{"id":"m1","text":"hi","extra":[1]}`: {ID: "m1", Text: "hi"},
		"\uFEFF {\r\n\"text\":\"hi\"}\r\n":    {ID: "seq-7", Text: "hi"},
		`{"id":null,"text":"hi"}`:             {ID: "seq-7", Text: "hi"},
		`{"id":12345678901234567890123,"text":"hi"}`:   {ID: "12345678901234567890123", Text: "hi"},
		`{"text":"hi","result":"replied","through":9}`: {ID: "seq-7", Text: "hi"},
	} {
		if got, err := Decode("ann", 7, nil, []byte(data)); !reflect.DeepEqual(got, Message{Message: want}) || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", data, got, err, want)
		}
	}
	if got, _ := Decode("ann", 7, nats.Header{"Nats-Msg-Id": {"ann:m9"}}, []byte("hi")); !reflect.DeepEqual(got, Message{Message: chat.Message{ID: "m9", Text: "hi"}}) {
		t.Errorf("a plain message did not take its id from the header: %+v", got)
	}
}

func TestDecodeJunkNamesTheCause(t *testing.T) {
	for data, cause := range map[string]string{
		"": "no text", "\t\r\n": "no text", `{"event":"seen"}`: "no text", "\xff\xfeh\x00": "UTF-8", "{\"text\":\"\xff\"}": "UTF-8",
		`{"text":4}`: `"text" has a JSON number`, `{"id":1.5,"text":"a"}`: "whole number", `{"id":"a\r\nb","text":"a"}`: "control character",
		`{"id":"` + strings.Repeat("x", 257) + `","text":"a"}`: "257 bytes",
	} {
		got, err := Decode("ann", 7, nil, []byte(data))
		if junk, ok := got.(Junk); !ok || err != nil || !strings.Contains(junk.Reason, cause) {
			t.Errorf("%q: got %+v, %v; want junk because of %s", data, got, err, cause)
		}
	}
	for _, kind := range []string{"outcome", "novel", "edit"} {
		if got, _ := Decode("ann", 7, nats.Header{kindHeader: {kind}}, []byte("hi")); reflect.TypeOf(got) != reflect.TypeFor[Junk]() {
			t.Errorf("a broken %s became %+v", kind, got)
		}
	}
}

func TestDecodeLeavesANewerFormatAlone(t *testing.T) {
	if _, err := Decode("ann", 7, nats.Header{kindHeader: {"outcome"}, stream.FormatHeader: {strconv.Itoa(stream.Format + 1)}}, []byte("{}")); !errors.Is(err, stream.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

// These bytes are in users' streams. A change to them needs a new Format.
func TestStoredFormat(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	draft := Draft{Worker: "w", Opened: at, Closed: at, Calls: []Call{{Started: at, Ended: at, Usage: &chat.Usage{Input: 7, Output: 3}, Error: "e"}}, Discarded: Superseded}
	const draftJSON = `{"worker":"w","opened":"T","closed":"T","calls":[{"started":"T","ended":"T","usage":{"input":7,"output":3},"error":"e"}],"discarded":"superseded"}`
	for _, c := range []struct {
		record     Body
		kind, json string
	}{
		{
			Outcome{
				ID: "t", Result: Replied, At: at, Previous: 1, Through: 4, Covers: []uint64{4}, Answers: []string{"m"}, Text: "<hi>",
				Overtaken: true, Error: "e", Drafts: []Draft{draft}, Discards: 1, Usage: &chat.Usage{Input: 7, Output: 3}, Wasted: &chat.Usage{Input: 7, Output: 3},
				History: []Line{{Role: chat.Assistant, ID: "s", Text: "a", Delivery: Unknown}},
			},
			"outcome", `{"id":"t","result":"replied","at":"T","previous":1,"through":4,"covers":[4],"answers":["m"],"text":"<hi>",` +
				`"overtaken":true,"error":"e","drafts":[` + draftJSON + `],"discards":1,"usage":{"input":7,"output":3},"wasted":{"input":7,"output":3},` +
				`"history":[{"role":"assistant","id":"s","text":"a","delivery":"unknown"}]}`,
		},
		{
			Outcome{
				Pause: &Pause{Until: at}, Deleted: []uint64{2}, Metadata: []byte(`{"a":1}`), Claimed: true, Resends: 3, Sent: []Part{{Receiver: "stream"}}, At: at,
				History: []Line{{Role: chat.Staff, Author: "Bo", Attachments: []chat.Attachment{{Type: "image/png", Name: "n"}}}},
			},
			"outcome", `{"id":"","result":"","at":"T","through":0,"covers":null,"answers":null,` +
				`"history":[{"role":"staff","id":"","text":"","author":"Bo","attachments":[{"type":"image/png","name":"n"}]}],` +
				`"pause":{"until":"T"},"deleted":[2],"metadata":{"a":1},"claimed":true,"resends":3,"sent":[{"receiver":"stream","result":""}]}`,
		},
		{Claim{ID: "t", Worker: "w", Call: at, Covers: []uint64{4}, Answers: []string{"m"}}, "claim", `{"id":"t","worker":"w","call":"T","covers":[4],"answers":["m"]}`},
		{Resend{Reply: 5, Outcome: Outcome{ID: "t", At: at}}, "resend", `{"reply":5,"outcome":{"id":"t","result":"","at":"T","through":0,"covers":null,"answers":null}}`},
		{Control{Kind: Edit, ID: "m", Text: "a"}, "edit", `{"id":"m","text":"a"}`},
		{Control{Kind: PauseControl, For: "5m"}, "pause", `{"for":"5m"}`},
		{Discard{After: 1, At: at, Draft: draft}, "discard", `{"after":1,"at":"T","draft":` + draftJSON + `}`},
		{Attempt{Reply: 5, Number: 2}, "attempt", `{"reply":5,"number":2}`},
		{
			Receipt{Reply: 5, Attempt: 2, Result: Undelivered, RetryAt: at, Parts: []Part{{Receiver: "webhook", Index: 1, Result: Undelivered, Error: "e", Permanent: true}}},
			"receipt", `{"reply":5,"attempt":2,"result":"failed","parts":[{"receiver":"webhook","index":1,"result":"failed","error":"e","permanent":true}],"retry_at":"T"}`,
		},
	} {
		stored, header := strings.ReplaceAll(c.json, `"T"`, `"2026-01-02T03:04:05Z"`), nats.Header{"Turngate-Kind": {c.kind}, "Turngate-Format": {"1"}}
		if gotHeader, got, err := encode(c.record); string(got) != stored || !reflect.DeepEqual(gotHeader, stream.Stamp(nats.Header{"Turngate-Kind": {c.kind}})) || err != nil {
			t.Errorf("stored %v %s (%v)\nwant %s", gotHeader, got, err, stored)
		}
		if got, err := Decode("ann", 9, header, []byte(stored)); !reflect.DeepEqual(got, c.record) || err != nil {
			t.Errorf("read %+v (%v)\nwant %+v", got, err, c.record)
		}
	}
}

func TestOnlyAMessageWithMoreThanAProducersHasAFormat(t *testing.T) {
	plain := chat.Message{ID: "a", Text: "a"}
	for _, m := range []Message{{Message: plain}, {Message: plain, Request: Request{Digest: "d", Burst: "b"}}, {Message: plain, Retry: Retry{Seq: 3, Late: true}}} {
		header, data, _ := encode(m)
		stamped := header.Get(stream.FormatHeader) != ""
		if got, err := Decode("ann", 7, header, data); stamped != (m.Request.Digest != "" || m.Retry.Seq > 0) || !reflect.DeepEqual(got, m) || err != nil {
			t.Errorf("%+v has the header %v, and reads as %+v, %v", m, header, got, err)
		}
	}
}

func TestAFloodOfAttachmentsIsCountedAsItIsDecoded(t *testing.T) {
	flood := []byte(`{"text":"a","attachments":[` + strings.Repeat("{},", 340_000) + `{}]}`)
	if m, err := ParseMessage(flood); err != nil || cap(m.Attachments) > 100 || m.CheckSize() == nil {
		t.Errorf("it has room for %d attachments, and %v", cap(m.Attachments), err)
	}
	for body, want := range map[string]string{`{"attachments":5}`: `"attachments" has a JSON number where a list belongs`, `{"attachments":[{"type":5}]}`: `"type" has a JSON number`} {
		if _, err := ParseMessage([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}

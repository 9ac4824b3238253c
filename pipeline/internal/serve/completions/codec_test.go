package completions

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

// decodeNaively leaves everything to encoding/json.
func decodeNaively(data []byte) (envelope Envelope, fields map[string]json.RawMessage, _ error) {
	if err := json.Unmarshal(data, &envelope); err != nil {
		return envelope, nil, err
	}
	_ = json.Unmarshal(data, &fields)
	if fields[messagesField] == nil {
		return envelope, nil, errNoMessages
	}
	return envelope, fields, nil
}

// hasOneList is false for a request that leaves it open which are its messages.
func hasOneList(data []byte) bool {
	lists := 0
	for name := range jsontext.Members(data) {
		if name == messagesField {
			lists++
		} else if bytes.EqualFold([]byte(name), []byte(messagesField)) {
			return false
		}
	}
	return lists <= 1
}

func FuzzARequestIsReadAsEncodingJSONWould(f *testing.F) {
	for _, seed := range []string{
		`{"messages":[{"role":"user","content":"hi"}]}`,
		` { "User" : "ann", "stream": true, "stream_options": {"include_usage": true}, "tools": [ {"a": "<]}\"\\"} ], "messages" : [ {"ROLE": "user", "name": "a\u00e9", "Content": [ {"type": "text", "text": " a, b "} ] } ,
		  {"role": "assistant", "content": null, "tool_calls": [{"role": 1}]}, null, {}, {"content": 1, "content": "x"} ] } `,
		`{"messages":[]}`, `{"messages":null}`, `{"messages":"hi"}`, `{"messages":{"role":"user"}}`, `{"messages":[1]}`, `{"messages":[[]]}`,
		`{"messages":[{"role":5}]}`, `{"user":5,"messages":[{}]}`, `{"m\u0065ssages":[{"":1}],"":2}`, `{}`, `null`, `[]`, `7`, `{"messages":[{"role":"user"}`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got Request
		err := got.UnmarshalJSON(data)
		if !utf8.Valid(data) || !hasOneList(data) {
			return
		}
		want, fields, wantErr := decodeNaively(data)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got the error %v, want %v", err, wantErr)
		}
		if err != nil || len(want.Messages) == 0 {
			return
		}
		if !bytes.Equal(encoded(got.Envelope), encoded(want)) || !bytes.Equal(encoded(got.fields("")), encoded(fields)) {
			t.Fatalf("got %s and %s, want %s and %s", encoded(got.Envelope), encoded(got.fields("")), encoded(want), encoded(fields))
		}
		var fetched Request
		if err := fetched.UnmarshalJSON(got.encode()); err != nil || fmt.Sprint(fetched) != fmt.Sprint(got) {
			t.Fatalf("another worker reads %s, %v", fetched.encode(), err)
		}
	})
}

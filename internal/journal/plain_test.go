package journal

import (
	"reflect"
	"testing"
)

func FuzzAPlainMessageIsReadAsTheDecoderReadsIt(f *testing.F) {
	for _, data := range []string{
		`{"id":"m1","text":"hi"}`, ` { "text" : "é \"x\"\n\ud83d\ude00 \ud83d", "author" : "Ann" } `, `{"text":"a","text":"b"}`, `{"t\u0065xt":"a"}`,
		`{"text":"a","TEXT":"b"}`, `{"text":"a","id":7}`, `{"text":"a","id":null}`, `{"text":"a","staff":true}`, `{"text":"a"}{}`, `{"text":"a",}`,
		`{"text" "a"}`, `{"text":"a`, `{"text":"`, `{"text":"a""b"}`, "{\"text\":\"a\nb\"}", "{\"text\":\"\xff\"}", `{"text":"\x"}`, `{}`, `["text","a"]`, ``,
		`{"text":"a","written":"2026-01-31T09:00:00Z"}`, `{"text":"a","written":""}`, `{"text":"a","pause":"true"}`,
	} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var fields MessageJSON
		err := parseObject(data, &fields, example)
		if m, isPlain := parsePlain(data); isPlain && (err != nil || !reflect.DeepEqual(m, fields.Plain())) {
			t.Errorf("got %+v, and the decoder %+v, %v", m, fields.Plain(), err)
		}
	})
}

func TestAUsualMessageIsPlain(t *testing.T) {
	if m, isPlain := parsePlain([]byte(`{"id": "m1", "text": "two\nlines", "author": "Ann"}`)); !isPlain || m.Text != "two\nlines" {
		t.Errorf("got %+v, %v", m, isPlain)
	}
}

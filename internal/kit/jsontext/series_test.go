package jsontext_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

var toWords = jsontext.Path{Steps: []string{"list", jsontext.OnlyItem, "words"}, Unless: []string{"end"}}

var plainObjects = map[string]string{
	`{"id":"a","list":[{"words":"Hi","end":null}]}`:                    "Hi",
	`{"id":"a","list":[{"words":"\"\u00e9\n\\","end":null}]  }`:        "\"é\n\\",
	`{"id":"a","list":[{"words":"","end":null}],"padding":"x9Z"}`:      "",
	`{"id":"a","list":[{"words":"好","end":null}],"padding":""}`:        "好",
	`{ "list": [ { "other": {"words": "no"}, "words": "a\"}]}" } ] } `: `a"}]}`,
}

func TestAPathFindsWordsThatStandAlone(t *testing.T) {
	for object, want := range plainObjects {
		if got, found := (&jsontext.Series{Path: toWords}).Find([]byte(object)); !found || got != want {
			t.Errorf("%s: got %q, %t", object, got, found)
		}
	}
	for _, object := range []string{
		`{"list":[{"words":"a","end":""}]}`, `{"list":[{"words":"a"}],"end":1}`, `{"list":[{"words":"a"}],"END":1}`,
		`{"list":[{"words":"a"}],"\u0065nd":1}`, `{"list":[{"words":"a","words":"b"}]}`, `{"list":[{"words":"a"},{}]}`,
		`{"list":{"words":"a"}}`, `{"list":[{"words":null}]}`, `{"list":[{"words":"a"`, `{"list":[{"words":"a"}]}{`, ``,
	} {
		if got, found := (&jsontext.Series{Path: toWords}).Find([]byte(object)); found {
			t.Errorf("%s: got %q", object, got)
		}
	}
}

func TestASeriesFindsOnlyWhatADecoderWould(t *testing.T) {
	const signs = "\"\\{}[]:, aE1\n\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for object := range plainObjects {
		for range 2000 {
			series := jsontext.Series{Path: toWords}
			series.Find([]byte(object))
			at := random.IntN(len(object))
			changed := []byte(object[:at] + signs[random.IntN(len(signs)):][:random.IntN(2)] + object[at+random.IntN(2):])
			got, found := series.Find(changed)
			var want struct {
				List []struct {
					Words string
					End   any
				}
			}
			if err := json.Unmarshal(changed, &want); found && (err != nil || want.List[0].Words != got || want.List[0].End != nil) {
				t.Fatalf("%q after %s: got %q, want %+v, %v", changed, object, got, want, err)
			}
		}
	}
}

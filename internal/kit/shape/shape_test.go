package shape_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
)

func TestIgnored(t *testing.T) {
	for body, want := range map[string]string{
		``:                                      "",
		`[{"a":1}]`:                             "",
		`{"WRITES":[{"Op":"put"}],"lean":true}`: "",
		`{"\u0061gent":"a\"}, \"b\":\\"}`:       "",
		`{"writes":[{"patch":{"any":1}}]}`:      "",
		"\uFEFF { \"a\" : [ {\"b\":\"]\"} ] ,\r\n\"c\":null}":           "a c",
		`{"agent":"a","Agent":"b"}`:                                     "Agent",
		`{"writes":[{},{"edits":[{"old":"a","all":true}],"dry":1}]}`:    "writes[1].edits[0].all writes[1].dry",
		`{"depends_on":"[{\"path\":\"a\",\"rev\":1}]","tokens":1,"":2}`: "depends_on[0].rev ",
	} {
		if got := strings.Join(api.Commit.Shape.Ignored([]byte(body)), " "); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
	flood := "{" + strings.Repeat(`"`+strings.Repeat("é", 500)+`":1,`, 100) + `"z":1}`
	if got := api.Commit.Shape.Ignored([]byte(flood)); len(got) != limits.IgnoredNames || len(got[0]) > limits.IgnoredName {
		t.Errorf("got %q", got)
	}
}

func TestMeant(t *testing.T) {
	for name, want := range map[string]string{
		"Path": "path", "idempotencyKey": "idempotency_key", "vrsion": "version", "file_path": "path", "edit": "edits", "dryRun": "", "x": "",
	} {
		strays := api.Edit.Shape.Strays(fmt.Appendf(nil, `{%q:1}`, name))
		if len(strays) != 1 || strays[0].Meant() != want {
			t.Errorf("%s: got %v, want one that means %q", name, strays, want)
		}
	}
}

// FuzzIgnored holds the scanner to encoding/json: an object of no fields ignores exactly the names that that finds.
func FuzzIgnored(f *testing.F) {
	for _, seed := range []string{`{"a":{"b":"}"},"c\"":[1, 2],"d":-1e3}`, `{"a`, `{"a":"\`, `{]`, `{"a""b":1}`, `{:,}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		api.Commit.Shape.Strays(body)
		got := shape.Of(reflect.TypeFor[struct{}]()).Ignored(body)
		var object map[string]json.RawMessage
		if json.Unmarshal(body, &object) != nil || len(got) == limits.IgnoredNames {
			return
		}
		for name := range object {
			if isPlain := len(name) < 20 && strings.Trim(name, `abcd"`) == ""; len(got) < len(object) || isPlain && !slices.Contains(got, name) {
				t.Errorf("got %q, which lacks %q", got, name)
			}
		}
	})
}

func BenchmarkIgnoredInAMessage(b *testing.B) {
	body := []byte(`{"conversation":"c1","id":"m-1234","text":"Hello, could I book a table for four on Friday?","author":"ann"}`)
	for b.Loop() {
		api.Send.Shape.Ignored(body)
	}
}

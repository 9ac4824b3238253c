package tune

import (
	"strings"
	"testing"
	"time"
)

func object(at string) string { return `{"conversation":"ann","at":` + at + `,"text":"hi"}` }

func TestEachSpellingOfATimeIsReadExactly(t *testing.T) {
	for nanos, spellings := range map[int][]string{
		0: {`1769850000`, `"1769850000"`, `1.76985e9`, `1.76985E+12`, `"2026-01-31 09:00:00+00"`, `"2026-01-31 01:00:00-08"`, `"2026-01-31 09:00:00"`},
		250_000_000: {
			`1769850000.25`, `1769850000250`, `"1769850000250"`, `"2026-01-31 14:30:00.25+05:30"`, `"2026-01-31T09:00:00.25+00:00"`,
			`"2026-01-31T09:00:00.25"`, `"2026-01-31 10:00:00.25 +0100"`, `"2026-01-31 09:00:00.25 UTC"`,
		},
		200_000:     {`"1769850000.000200"`, `1769850000000200`, `1769850000000.2`},
		123_456_789: {`1769850000123456789`, `1769850000.1234567891`},
	} {
		want := time.Date(2026, 1, 31, 9, 0, 0, nanos, time.UTC)
		for _, at := range spellings {
			for _, trace := range []string{object(at), "[" + object(at) + ", \n " + object(at) + "]\n", "id,text,at,conversation\r\n1,\"a,\nb\"," + at + ",ann\r\n"} {
				if got, err := ReadTrace(strings.NewReader(trace)); err != nil || !got[len(got)-1].At.Equal(want) || got[0].Conversation != "ann" {
					t.Errorf("%q gave %v, %v; want %v", trace, got, err, want)
				}
			}
		}
	}
}

func TestAnUnclearTraceIsRefusedWithItsLine(t *testing.T) {
	good := object("1769850000")
	for trace, want := range map[string]string{
		object("12.5"):                      `line 1: "at" is 12.5, whose unit is unclear`,
		object("20260131090000"):            "unit is unclear",
		object(`"01/02/2026 09:00:00"`):     "not a valid time",
		object(`"2026-02-30 09:00:00+00"`):  "not a valid time",
		object(`"2026-01-31 09:00:00 IST"`): "not a valid time",
		object("null"):                      `an "at"`,

		good + "\n" + object(`"2026-01-31 09:00:00"`):       `line 2: "at" is "2026-01-31 09:00:00", and only some`,
		"[" + good + ",\n" + good + ",7]":                   "line 2, item 3: it is not one JSON object",
		"[" + good + ",\n" + good:                           "at line 2",
		"conversation | at | text":                          "line 1: it is neither JSON nor",
		"conversation,at,text\n7,1769850000,\"\n\"\n7,x,hi": `line 4: "at" is "x"`,
	} {
		if _, err := ReadTrace(strings.NewReader(trace)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", trace, err, want)
		}
	}
}

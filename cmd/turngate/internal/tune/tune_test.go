package tune

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

func line(conversation string, second int, text string) string {
	return fmt.Sprintf(`{"conversation": %q, "at": %q, "text": %q}`, conversation, time.Unix(int64(second), 0).UTC().Format(time.RFC3339), text)
}

func replay(t *testing.T, lines ...string) Traffic {
	t.Helper()
	messages, err := ReadTrace(strings.NewReader(strings.Join(lines, "\n")))
	testkit.OK(t, err)
	return Replay(messages)
}

func TestAWindowDependsOnlyOnEarlierMessages(t *testing.T) {
	var lines []string
	for i := range 60 {
		lines = append(lines, line(fmt.Sprint(i%3), i*i/4+i, strings.Repeat("so ", i%7)))
	}
	all := replay(t, lines...).Windows(time.Second)
	if slices.Min(all) == slices.Max(all) {
		t.Fatal("nothing was learned")
	}
	if half := replay(t, lines[:30]...).Windows(time.Second); !slices.Equal(half, all[:30]) {
		t.Errorf("half of the trace gives %v, and all of it %v", half, all)
	}
	slices.Reverse(lines)
	slices.Reverse(all)
	if reversed := replay(t, lines...).Windows(time.Second); !slices.Equal(reversed, all) {
		t.Errorf("the reversed trace gives %v, want %v", reversed, all)
	}
}

func TestATraceMayComeFromAnyProgram(t *testing.T) {
	want := replay(t, line("7", 0, "hi"), line("7", 3, "there"))
	got := replay(t, "\uFEFF"+line("7", 0, "hi")+"\r", "\r", `{"id": {}, "text": "there", "at": "1970-01-01 01:00:03+0100", "conversation": 7}`, "")
	if !slices.Equal(got.Windows(time.Second), want.Windows(time.Second)) || got.FollowUps() != 1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for bad, want := range map[string]string{
		"ann,2026-01-31,hi": "not one JSON object",
		"\xff\xfe{\x00":     "not UTF-8",
		`{"conversation": "ann", "at": "2026-01-31T09:00:00Z", "body": "hi"}`: `a "text"`,
		`{"conversation": "ann", "at": "2026-01-31T09:00:00Z", "text": 4}`:    `"text"`,
		`{"conversation": "ann", "at": 17698500, "text": "hi"}`:               `"at" is 17698500`,
	} {
		_, err := ReadTrace(strings.NewReader(line("ann", 0, "hi") + "\n\n" + bad))
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", bad, err, want)
		}
	}
}

func TestASettingIsScored(t *testing.T) {
	// Ann's gaps are 1, 1, 3, 10 and 85 seconds.
	traffic := replay(t, line("ann", 0, "a"), line("ann", 1, "b"), line("ann", 2, "c"), line("bob", 3, "x"), line("ann", 5, "d"), line("ann", 15, "e"), line("ann", 100, "f"))
	for maxWait, want := range map[time.Duration]Result{
		time.Minute:             {MeanWait: 2 * time.Second, Caught: 3, Wasted: 1},
		2500 * time.Millisecond: {MeanWait: 2 * time.Second, Caught: 2},
	} {
		if got := traffic.Try(Setting{Quiet: 2 * time.Second, MaxWait: maxWait, ModelTime: 2 * time.Second}); got != want || traffic.FollowUps() != 4 {
			t.Errorf("with a cap of %v: got %+v of %d follow-ups, want %+v", maxWait, got, traffic.FollowUps(), want)
		}
	}
}

package responder_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/turngate/turngate/responder"
)

func TestAnyPromptAlternatesAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	roles := []responder.Role{responder.User, responder.Assistant, responder.Staff}
	for range 500 {
		turn := responder.Turn{Pending: []responder.Message{{Text: "<a>", Late: random.IntN(4) == 0}, {Text: "<b>"}}}
		for i := range random.IntN(6) {
			turn.History = append(turn.History, responder.Message{Role: roles[random.IntN(3)], Text: "<" + strconv.Itoa(i) + ">"})
		}
		prompt, lines := turn.Prompt(), 0
		for i, m := range prompt {
			lines += strings.Count(m.Text, "<")
			if m.Role != roles[i%2] || len(prompt)%2 == 0 {
				t.Fatalf("%+v makes %+v", turn, prompt)
			}
		}
		var parts []string
		for _, part := range turn.Parts() {
			parts = append(parts, part.Text)
		}
		if lines != len(turn.History)+2 || strings.Join(parts, "\n") != prompt[len(prompt)-1].Text {
			t.Fatalf("%+v makes %+v, and the parts %q", turn, prompt, parts)
		}
	}
}

func TestAnImageHasTheTypeOfItsBytes(t *testing.T) {
	const gif = "GIF89a"
	for _, c := range []struct{ declared, data, want string }{
		{"image/png", gif, "image/gif"},
		{"application/octet-stream", gif, "image/gif"},
		{"image/jpeg", "<html>Sign in</html>", ""},
		{"image/jpeg", "\x00\x00\x00\x18ftypheic", ""},
	} {
		turn := responder.Turn{Pending: []responder.Message{{Attachments: []responder.Attachment{{Type: c.declared, Data: []byte(c.data)}}}}}
		got := ""
		if image := turn.Parts()[0].Image; image != nil {
			got = image.Type
		}
		if got != c.want {
			t.Errorf("%q as %s is sent as %q, want %q", c.data, c.declared, got, c.want)
		}
	}
}

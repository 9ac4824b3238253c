package whatsapp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// These are the limits of an interactive message. Lengths are in characters.
const (
	mostButtons        = 3
	longestBody        = 1024
	longestButton      = 20
	longestRow         = 24
	longestDescription = 72
)

const (
	// listLabel is on the button that opens a list.
	listLabel = "Options"
	ellipsis  = "…"
)

type interactive struct {
	Type   string            `json:"type"`
	Body   map[string]string `json:"body"`
	Action struct {
		Buttons  []replyButton `json:"buttons,omitempty"`
		Label    string        `json:"button,omitempty"`
		Sections []section     `json:"sections,omitempty"`
	} `json:"action"`
}

type replyButton struct {
	Type  string `json:"type"`
	Reply choice `json:"reply"`
}

type section struct {
	Rows []choice `json:"rows"`
}

// choice is a button or a row of a list, both as it is sent and as it comes back.
type choice struct {
	ID          string `json:"id"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
}

// interactiveOf makes buttons of a few short titles that differ, and a list of any others.
func interactiveOf(text string, buttons []chat.Button) *interactive {
	m := &interactive{Type: "button", Body: map[string]string{"text": text}}
	var rows []choice
	titles := map[string]bool{}
	for _, b := range buttons {
		rows = append(rows, rowOf(b))
		titles[b.Title] = true
	}
	if len(buttons) > mostButtons || len(titles) < len(buttons) || slices.ContainsFunc(buttons, titleOver(longestButton)) {
		m.Type, m.Action.Label, m.Action.Sections = "list", listLabel, []section{{rows}}
		return m
	}
	for _, row := range rows {
		m.Action.Buttons = append(m.Action.Buttons, replyButton{Type: "reply", Reply: row})
	}
	return m
}

func titleOver(limit int) func(chat.Button) bool {
	return func(b chat.Button) bool { return channel.Length(b.Title) > limit }
}

// rowOf shortens a long title, and gives the whole of it as the description.
func rowOf(b chat.Button) choice {
	if channel.Length(b.Title) <= longestRow {
		return choice{ID: b.ID, Title: b.Title}
	}
	start := []rune(b.Title)
	for channel.Length(string(start)) >= longestRow {
		start = start[:len(start)-1]
	}
	return choice{ID: b.ID, Title: string(start) + ellipsis, Description: b.Title}
}

// words is what a person chose. It undoes what [rowOf] does to a long title.
func (c choice) words() string {
	if start, cut := strings.CutSuffix(c.Title, ellipsis); cut && strings.HasPrefix(c.Description, start) {
		return cmp.Or(c.Description, c.Title)
	}
	return channel.Join(": ", c.Title, c.Description)
}

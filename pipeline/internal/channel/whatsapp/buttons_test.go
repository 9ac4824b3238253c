package whatsapp

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

func TestALongTitleComesBackWhole(t *testing.T) {
	title := strings.Repeat("😀", 20)
	row := rowOf(chat.Button{ID: "a", Title: title})
	reply, _ := json.Marshal(row)
	e := readOne("messages", `"messages":[{"from":"1555","interactive":{"list_reply":`+string(reply)+`}}]`)
	if channel.Length(row.Title) > longestRow || e.Button != "a" || e.Text != title {
		t.Errorf("%+v came back as %+v", row, e)
	}
}

func TestATemplatesButtonHasItsPayloadAsID(t *testing.T) {
	e := readOne("messages", `"messages":[{"from":"1555","type":"button","context":{"id":"wamid.1"},"button":{"payload":"stop","text":"Stop"}}]`)
	if e.Button != "stop" || e.Text != "Stop" || e.Quotes != "" {
		t.Errorf("got %+v", e)
	}
}

func TestTitlesThatRepeatMakeAList(t *testing.T) {
	if m := interactiveOf("Which?", []chat.Button{{ID: "a", Title: "Book"}, {ID: "b", Title: "Book"}}); m.Type != "list" {
		t.Errorf("got %+v", m)
	}
}

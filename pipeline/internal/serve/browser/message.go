package browser

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

const pageMetadata = `{"channel":"` + channel.Browser + `"}`

// Admit returns a page's message as it is stored, or refuses one that claims more than a person can say.
// Its metadata tells the agent and the loop breaker where it came from.
func Admit(m journal.Message) (journal.Message, error) {
	switch {
	case m.Staff || m.Context || m.Author != "" || m.Metadata != nil || m.Pause || !m.Written.IsZero():
		return m, api.NewProblem(http.StatusForbidden, "a conversation's token cannot set staff, context, author, metadata, pause or written; leave them out")
	case slices.ContainsFunc(m.Attachments, hasURL):
		return m, api.NewProblem(http.StatusForbidden, "a conversation's token cannot attach a file by URL; send its data")
	}
	metadata := json.RawMessage(pageMetadata)
	return journal.Message{Message: chat.Message{ID: m.ID, Text: m.Text, Button: m.Button, Attachments: m.Attachments, Metadata: metadata}}, nil
}

// Once is what a page's message is deduplicated by. No id has a tab, so a page cannot
// use up an id of the application's, and have that message dropped as a repeat.
func Once(id string) string {
	if id == "" {
		return ""
	}
	return channel.Browser + "\t" + id
}

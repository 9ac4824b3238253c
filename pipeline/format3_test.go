package pipeline_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// This file writes and reads what a stored folder has only from format 3 on.

const handoverMemory = `{"tool":"page the staff"}`

var (
	// inPieces is too large for one message, and still small in a zip file.
	inPieces    = bytes.Repeat([]byte("one frame\n"), 70_000)
	writtenAt   = time.Date(2026, 12, 24, 18, 0, 0, 0, time.UTC)
	storedVideo = ingest.Attachment{Type: "video/mp4", Name: "clip", Data: inPieces}
)

func writeFormat3(t *testing.T, bot *pipelinetest.Bot) {
	ctx, g := t.Context(), bot.Gate()
	must(bot.Send(ctx, "fay", ingest.Message{ID: "ask", Text: "a human", Author: "Fay Ørn", Written: writtenAt}))
	bot.Reply("fay")
	must(bot.Send(ctx, "fay", ingest.Message{ID: "clip", Text: "see this", Attachments: []ingest.Attachment{storedVideo}}))
	testkit.Eventually(t, "the message to be kept from the bot", func() bool {
		rows := must(bot.Admin().Search(ctx, admin.Filter{State: "waiting"}, admin.Page{})).Conversations
		return len(rows) == 1 && rows[0].Pending == 0
	})
	must(bot.Send(ctx, "gus", ingest.Message{Text: "I will take this", Staff: true, Pause: true}))

	source := must(g.Create(ctx, "large", inPieces, gate.Options{}))
	must(g.Commit(ctx, gate.Commit{
		Writes:    []gate.Write{{Operation: gate.OpCreate, Path: "summary", Content: []byte("frames")}},
		DependsOn: []gate.Dependency{{Path: "large", Version: source.Version}},
	}))
	must(g.Append(ctx, "large", []byte("the end"), gate.Options{}))
}

func openFormat3(t *testing.T, bot *pipelinetest.Bot, model puppet) {
	get := func(path string) response { return request(t, "GET", bot.URL()+"/v1/"+path, "") }
	get("docs/large").expect(t, 200, string(inPieces)+"the end")
	get("docs?prefix=summary").expect(t, 200, `"stale":["large"]`)
	get("conversations/gus").expect(t, 200, `"pause":true`)
	get("conversations?state=waiting&search=%C3%B8rn").expect(t, 200, `"id":"fay"`)

	must(bot.Admin().ResumeAndAnswer(t.Context(), "fay"))
	turn := model.next(t, "[attached: clip] see this").Turn
	if asked, replied := turn.History[0], turn.History[1]; !asked.Written.Equal(writtenAt) || string(replied.Memory) != handoverMemory {
		t.Errorf("the history is %+v", turn.History)
	}
	if file := must(bot.File(t.Context(), "fay", turn.Pending[0].Attachments[0].ID)); !bytes.Equal(file.Data, inPieces) {
		t.Errorf("the upload has %d bytes, want %d", len(file.Data), len(inPieces))
	}
}

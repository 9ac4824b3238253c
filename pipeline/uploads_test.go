package pipeline_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	uploads "github.com/turngate/turngate/internal/journal/sweep"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// largeFile returns a file of two pieces that begins with some bytes.
func largeFile(mediaType, beginning string) ingest.Attachment {
	data := make([]byte, limits.Piece+1000)
	_, _ = rand.Read(data)
	copy(data, beginning)
	return ingest.Attachment{Type: mediaType, Name: "large", Data: data}
}

func withVideo(id string) ingest.Message {
	return ingest.Message{ID: id, Text: id, Attachments: []ingest.Attachment{largeFile("video/mp4", "FRAMES of "+id)}}
}

func (b *testBot) expectPieces(want uint64) {
	b.t.Helper()
	if got := must(stream.State(b.t.Context(), b.js, "TURNGATE_DOCS")).Msgs; got != want {
		b.t.Errorf("%d pieces are stored, want %d", got, want)
	}
}

func (b *testBot) expectFile(id string, want ingest.Attachment) {
	b.t.Helper()
	if got := b.request("GET", "/v1/conversations/ann/files/"+id, ""); got.status != http.StatusOK || got.body != string(want.Data) {
		b.t.Errorf("file %s: got %d with %d bytes, want %d bytes", id, got.status, len(got.body), len(want.Data))
	}
}

func TestLargeFilesReachTheModelAndTheFileRoute(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	photo, video := largeFile("application/octet-stream", string(png.Data)), largeFile("video/mp4", "")
	linked := ingest.Attachment{Type: "video/mp4", URL: "https://files.example/a"}
	body := string(must(json.Marshal(ingest.Message{ID: "m1", Text: "look", Attachments: []ingest.Attachment{photo, linked, video, png}})))
	bot.request("POST", annMessages, body).expect(t, 202, `"seq":1,"duplicate":false`)
	bot.request("POST", annMessages, body).expect(t, 202, `"seq":1,"duplicate":true`)

	got := testkit.Receive(t, model).Pending[0].Attachments
	if got[0].Type != "image/png" || !bytes.Equal(got[0].Data, photo.Data) || got[1].URL != linked.URL || got[2].Data != nil || !bytes.Equal(got[3].Data, png.Data) {
		t.Errorf("the model got %.200s", fmt.Sprint(got))
	}
	bot.expectFile(got[2].ID, video)
	if file := must(bot.File(t.Context(), "ann", got[2].ID)); !bytes.Equal(file.Data, video.Data) {
		t.Errorf("Go got %d bytes", len(file.Data))
	}
	bot.request("GET", "/v1/conversations/bob/files/"+got[2].ID, "").expect(t, 404, "no such file")
	if last := must(stream.State(t.Context(), bot.js, "TURNGATE_DOCS")).LastSeq; last != 5 {
		t.Errorf("%d pieces were written, want 5", last)
	}
	if size := must(stream.State(t.Context(), bot.js, "TURNGATE_CHAT")).Bytes; size > 4<<10 {
		t.Errorf("the conversation's log has %d bytes", size)
	}
	if stats := must(bot.Gate().Stats(t.Context(), "", time.Time{})); len(stats.Documents) > 0 {
		t.Errorf("the pieces count as documents: %+v", stats)
	}
}

func TestALargePDFIsShownToAChatModel(t *testing.T) {
	eachChatKind(t, func(t *testing.T, k kind) {
		pdf, log := largeFile("application/pdf", "%PDF-1.7\n"), largeFile("text/plain", "")
		request := k.watch(t, pipeline.Config{}, "", 0, "").ask("read", pdf, log, carList)
		expectAll(t, request, base64.StdEncoding.EncodeToString(pdf.Data), "[large is not shown: it is too long]", quotedCars)
	})
}

func TestALongVoiceNoteFromAnotherProgramIsTranscribed(t *testing.T) {
	t.Parallel()
	url, _ := startTranscriber(t)
	bot := start(t, pipeline.Config{TranscribeURL: url, TranscribeAPIKey: "sk-ears"})
	note := voice(strings.Repeat(" ", 1<<20) + "a table for two")
	must(must(ingest.NewProducer(bot.js, "")).Send(t.Context(), "ann", ingest.Message{Attachments: []ingest.Attachment{note}}))
	expectReply(t, bot, "ann", "[attached: audio/mpeg] [transcript] a table for two")
}

func TestADeleteAndAnEraseOverwriteUploads(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	bot := start(t, pipeline.Config{DataDir: dir, Quiet: atOnce})
	kept := withVideo("kept")
	send(t, bot, kept)
	send(t, bot, withVideo("deleted"))
	must(bot.Send(ctx, "bob", withVideo("bob's")))
	must(bot.Producer().Edit(ctx, "ann", "kept", "edited"))
	must(bot.Producer().Delete(ctx, "ann", "deleted"))
	bot.expectPieces(4)
	bot.expectFile("1-0", kept.Attachments[0])
	if copies := testkit.CopiesIn(t, dir, "FRAMES of deleted"); copies > 0 {
		t.Errorf("%d copies are left after the delete", copies)
	}
	testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
	bot.expectPieces(2)
	if left, others := testkit.CopiesIn(t, dir, "FRAMES of kept"), testkit.CopiesIn(t, dir, "FRAMES of bob's"); left > 0 || others != 1 {
		t.Errorf("%d copies are left after the erase, and %d of another conversation's", left, others)
	}
}

func TestAnUploadLastsAsLongAsAMessageNamesIt(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var failOnce sync.Once
		bot := start(t, pipeline.Config{Model: responder.ModelFunc(func(_ context.Context, _ responder.Turn) (_ responder.Answer, err error) {
			failOnce.Do(func() { err = responder.Permanent(errors.New("down")) })
			return responder.Answer{Text: "ok"}, err
		})})
		ctx, m := t.Context(), withVideo("m1")
		send(t, bot, m)
		settled(t, bot.js)
		bot.Say("ann", "something else")
		bot.Reply("ann")
		time.Sleep(time.Second)
		beforeTheRetry := time.Now()
		time.Sleep(time.Second)
		retry := must(stream.State(ctx, bot.js, "TURNGATE_CHAT")).LastSeq + 1
		testkit.OK(t, bot.Admin().Retry(ctx, "ann", lastOn[journal.Failure](t, bot.js, "TURNGATE_FAILURES", "turngate.failed.ann.*").Seq))
		bot.Reply("ann")
		settled(t, bot.js)

		sweeper := uploads.Sweeper{Log: journal.Log{JetStream: bot.js, Namespace: names.Default}}
		later := time.Now().Add(time.Hour)
		sweep(t, bot.js, beforeTheRetry)
		testkit.OK(t, bot.Gate().Prune(ctx, time.Now()))
		testkit.OK(t, sweeper.Sweep(ctx, later))
		bot.request("GET", "/v1/conversations/ann/files/1-0", "").expect(t, 404, "no such file")
		bot.expectFile(journal.FileID{Message: retry}.String(), m.Attachments[0])
		bot.expectPieces(2)

		sweep(t, bot.js, later)
		testkit.OK(t, sweeper.Sweep(ctx, later))
		bot.expectPieces(0)
	})
}

func TestASweepRemovesWhatACrashOrAnotherProgramsDeleteLeaves(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot, ctx := start(t, pipeline.Config{Retention: new(time.Duration(0))}), t.Context()
		orphan, contents := journal.Message{Message: withVideo("crashed")}.SetApart()
		log := journal.Log{JetStream: bot.js, Namespace: names.Default}
		testkit.OK(t, log.StoreUpload(ctx, "bob", orphan.Upload, contents))
		send(t, bot, withVideo("deleted"))
		must(must(ingest.NewProducer(bot.js, "")).Delete(ctx, "ann", "deleted"))
		time.Sleep(limits.UploadTime)
		bot.expectPieces(2) // The orphan's message might still come.
		testkit.OK(t, (&uploads.Sweeper{Log: log}).Sweep(ctx, time.Now().Add(time.Hour)))
		bot.expectPieces(0)
	})
}

func TestAnUploadThatLosesARaceOrIsRefusedHalfWayLeavesNothing(t *testing.T) {
	t.Parallel()
	bot, ctx := start(t, pipeline.Config{}), t.Context()
	m, publishes := withVideo("m1"), 0
	slower := must(ingest.NewProducer(interrupted{bot.js, func() {
		if publishes++; publishes == 2 { // The first has looked its id up.
			send(t, bot, m)
		}
	}}, ""))
	if ack := must(slower.Send(ctx, "ann", m)); !ack.Duplicate {
		t.Errorf("got %+v", ack)
	}
	bot.expectPieces(2)
	bot.expectFile("1-0", m.Attachments[0])

	config := must(stream.Info(ctx, bot.js, "TURNGATE_DOCS")).Config
	config.MaxMsgs = 3
	must(bot.js.UpdateStream(ctx, config))
	if _, err := bot.Send(ctx, "ann", withVideo("m2")); !errors.Is(err, ingest.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	bot.expectPieces(2)
	if messages := recorded[journal.Message](t, bot.js, "ann"); len(messages) != 1 {
		t.Errorf("the log has %d messages", len(messages))
	}
}

func TestAnUploadCountsAgainstTheLimits(t *testing.T) {
	t.Parallel()
	bot, ctx := start(t, pipeline.Config{MaxStorageMB: 8, Model: make(puppet)}), t.Context()
	sized := func(size int) ingest.Message {
		return ingest.Message{Attachments: []ingest.Attachment{{Type: "video/mp4", Data: make([]byte, size)}}}
	}
	_, err := bot.Send(ctx, "ann", sized(limits.Upload+1))
	expectError(t, err, "too large", "25 MiB")
	_, err = bot.Send(ctx, "ann", sized(limits.Upload))
	expectError(t, err, "storage unavailable", "this needs 26214400")
	announced := httptest.NewRequestWithContext(ctx, "POST", annMessages, strings.NewReader("{"))
	announced.ContentLength = limits.UploadRequest + 1
	answer := httptest.NewRecorder()
	bot.Handler().ServeHTTP(answer, announced)
	response{answer.Code, answer.Header(), answer.Body.String()}.expect(t, 413, "25 MiB")
	bot.expectPieces(0)

	send(t, bot, sized(1<<20))
	testkit.Eventually(t, "its bytes are counted as pending", func() bool {
		counter, _, _ := journal.Log{JetStream: bot.js, Namespace: names.Default}.Counter(ctx, "ann")
		return counter.Bytes == 1<<20
	})
}

func TestAPageCanWriteRightAfterAnUpload(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken})
	ann := bearer(bot.mint("ann", "1h"))
	m := withVideo("m1")
	m.Attachments = append(m.Attachments, m.Attachments[0])
	bot.request("POST", annMessages, string(must(json.Marshal(m))), ann...).expect(t, 202, "")
	bot.request("POST", annMessages, `{"text": "what is this?"}`, ann...).expect(t, 202, "")
	bot.expectPieces(4)
}

func TestAPublishedHeaderReachesNoOtherData(t *testing.T) {
	t.Parallel()
	bot, ctx := start(t, pipeline.Config{}), t.Context()
	must(bot.Send(ctx, "bob", withVideo("m1")))
	bobs := must(stream.AskLeader(ctx, bot.js, "TURNGATE_CHAT", stream.Query{Seq: 1}))
	for _, header := range []string{bobs.Header.Get("Turngate-Upload"), `{"id":"*","files":[{"size":1,"pieces":[1]}]}`, `{"id":"a","files":[{"size":-1}]}`, `{"id":"a","files":[{"size":9}]}`, "{"} {
		ack := must(bot.js.PublishMsg(ctx, &nats.Msg{Subject: "turngate.chat.ann", Header: nats.Header{"Turngate-Upload": {header}}, Data: bobs.Data}))
		bot.request("GET", fmt.Sprintf("/v1/conversations/ann/files/%d-0", ack.Sequence), "").expect(t, 404, "no such file")
	}
}

package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

var png = ingest.Attachment{Type: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}

func attach(t *testing.T, p *pipeline.Pipeline, attachments ...ingest.Attachment) {
	t.Helper()
	_, err := p.Send(t.Context(), "ann", ingest.Message{Attachments: attachments})
	testkit.OK(t, err)
}

func voice(words string) ingest.Attachment {
	return ingest.Attachment{Type: "audio/mpeg", Data: []byte(words)}
}

// startTranscriber stands in for OpenAI's transcriptions. It hears a file's bytes as its words, and the first call for "busy" is refused.
func startTranscriber(t *testing.T) (url string, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	var refused atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		refuse := func(status int, why string) { http.Error(w, `{"error":{"message":"`+why+`"}}`, status) }
		file, header, err := r.FormFile("file")
		if err != nil || r.URL.Path != "/v1/audio/transcriptions" || r.FormValue("model") != "whisper-1" {
			refuse(http.StatusNotFound, "Invalid URL")
			return
		}
		switch words := string(must(io.ReadAll(file))); {
		case r.Header.Get("Authorization") != "Bearer sk-ears":
			refuse(http.StatusUnauthorized, "Incorrect API key provided")
		case !slices.Contains(strings.Fields(".flac .m4a .mp3 .mp4 .mpeg .mpga .oga .ogg .wav .webm"), path.Ext(header.Filename)):
			refuse(http.StatusBadRequest, "Invalid file format")
		case words == "endless":
			<-r.Context().Done()
		case words == "busy" && !refused.Swap(true):
			refuse(http.StatusTooManyRequests, "Rate limit reached")
		default:
			_, _ = fmt.Fprintf(w, `{"text":" %s"}`, words)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1", calls
}

func TestAVoiceNoteIsTranscribedOnceAndKept(t *testing.T) {
	t.Parallel()
	url, calls := startTranscriber(t)
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, TranscribeURL: url, TranscribeAPIKey: "sk-ears"})
	const spoken = "[attached: audio/mpeg] [transcript] a table for two"
	attach(t, bot.Pipeline, voice("a table for two"))
	model.next(t, spoken)
	bot.Say("ann", "no, five")
	model.next(t, spoken+"\nno, five").answer("Booked.")
	bot.Reply("ann")
	bot.Say("ann", "thanks")
	expectPrompt(t, model.next(t, "thanks").Turn, "user: "+spoken+"\nno, five", "assistant: Booked.", "user: thanks")
	if calls.Load() != 1 {
		t.Errorf("it was transcribed %d times", calls.Load())
	}
}

func TestAudioThatIsNotTranscribedStillGetsAnAnswer(t *testing.T) {
	t.Parallel()
	url, _ := startTranscriber(t)
	bot := start(t, pipeline.Config{TranscribeURL: url, TranscribeAPIKey: "sk-ears"})
	for want, audio := range map[string][]ingest.Attachment{
		"[transcript] busy":                          {voice("busy")},
		"[the audio has no speech]":                  {voice(" ")},
		"[the audio could not be transcribed]":       {{Type: "audio/amr", Data: []byte("hello")}},
		"[transcript of only some of the audio] one": {voice("one"), {Type: "audio/ogg", URL: "https://example.com/two"}},
	} {
		attach(t, bot.Pipeline, audio...)
		if got := bot.Reply("ann").Text; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	bot.request("GET", "/v1/conversations/ann", "").expect(t, http.StatusOK, "Invalid file format")
}

func TestATranscriberThatHangsCostsATurnOneTimeout(t *testing.T) {
	t.Parallel()
	url, calls := startTranscriber(t)
	bot := start(t, pipeline.Config{TranscribeURL: url, TranscribeAPIKey: "sk-ears", ModelTimeout: time.Second})
	for range 3 {
		must(bot.Send(t.Context(), "ann", ingest.Message{Context: true, Attachments: []ingest.Attachment{voice("endless")}}))
	}
	bot.Say("ann", "hello?")
	if bot.Reply("ann"); calls.Load() != 1 {
		t.Errorf("it was asked %d times", calls.Load())
	}
}

func TestTheModelsKeyGoesOnlyToItsOwnServer(t *testing.T) {
	t.Parallel()
	url, _ := startTranscriber(t)
	for modelURL, want := range map[string]string{url: "hello", "https://example.com/v1": "could not be transcribed]"} {
		bot := start(t, pipeline.Config{TranscribeURL: url, ModelURL: modelURL, ModelAPIKey: "sk-ears"})
		attach(t, bot.Pipeline, voice("hello"))
		if got := bot.Reply("ann").Text; !strings.HasSuffix(got, want) {
			t.Errorf("with %s: got %q", modelURL, got)
		}
	}
}

func TestRecentImagesStayInThePrompt(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	bot := kinds[0].start(t, pipeline.Config{Quiet: atOnce}, func(_ context.Context, request string) (int, string) {
		images := strings.Count(request, "data:image/png")
		if images > 1 && refusing.Load() {
			return http.StatusBadRequest, `{"error":{"message":"Invalid image."}}`
		}
		return http.StatusOK, kinds[0].answer(fmt.Sprintf("%d %t", images, strings.Contains(request, `"assistant"`)))
	})
	attach(t, bot.Pipeline, slices.Repeat([]ingest.Attachment{png}, limits.RecentImages+2)...)
	expectReply(t, bot, "ann", fmt.Sprint(limits.RecentImages+2, false))
	bot.Say("ann", "what is the total?")
	expectReply(t, bot, "ann", fmt.Sprint(limits.RecentImages, true))

	refusing.Store(true) // Old images must cost neither the turn, nor the history, nor a new image.
	attach(t, bot.Pipeline, png)
	expectReply(t, bot, "ann", "1 true")

	refusing.Store(false)
	for range limits.RecentLines / 2 {
		bot.Say("ann", "more")
		bot.Reply("ann")
	}
	bot.Say("ann", "and now?") // They are no longer recent, but to leave them out would change a line that is cached.
	expectReply(t, bot, "ann", fmt.Sprint(limits.RecentImages, true))
}

func TestAFileIsFetchedByItsID(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Token: "t"})
	page := ingest.Attachment{Type: "text/html", Name: `menü "1".html`, Data: []byte("<script>")}
	attach(t, bot.Pipeline, page, ingest.Attachment{Type: "a/b", URL: "https://example.com/b"}, ingest.Attachment{Type: "a/b"})
	files := testkit.Receive(t, model).Pending[0].Attachments
	get := func(conversation, id string) response {
		return bot.request("GET", "/v1/conversations/"+conversation+"/files/"+id, "", "Authorization", "Bearer t")
	}
	if res := get("ann", files[0].ID).expect(t, http.StatusOK, "<script>"); !strings.HasPrefix(res.header.Get("Content-Disposition"), "attachment; filename*=") {
		t.Errorf("a browser would show it: %v", res.header)
	}
	if file, err := bot.File(t.Context(), "ann", files[0].ID); err != nil || string(file.Data) != "<script>" || file.Name != page.Name {
		t.Errorf("got %+v, %v", file, err)
	}
	get("ann", files[1].ID).expect(t, http.StatusFound, "https://example.com/b")
	get("bo", files[0].ID).expect(t, http.StatusNotFound, "no attachment")
	for _, id := range []string{files[2].ID, "1-3", "1--1", "0-0", "99-0", "x"} {
		get("ann", id).expect(t, http.StatusNotFound, "no attachment")
	}
	bot.request("GET", "/v1/conversations/ann/files/"+files[0].ID, "").expect(t, http.StatusUnauthorized, "token")
}

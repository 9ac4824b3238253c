package browser

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// photo is a square that is not compressed, so that its side decides where it is stored.
func photo(name string, side int) ingest.Attachment {
	var data bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, image.NewGray(image.Rect(0, 0, side, side))) // A buffer takes all.
	return ingest.Attachment{Type: "image/png", Name: name, Data: data.Bytes()}
}

// voiceNote is a minute of silence, as a WAV file of 8,000 bytes a second.
func voiceNote() ingest.Attachment {
	const rate, size = 8000, 60 * 8000
	var data []byte
	for _, field := range []any{
		[]byte("RIFF"), uint32(36 + size), []byte("WAVEfmt "), uint32(16), []uint16{1, 1}, []uint32{rate, rate}, []uint16{1, 8},
		[]byte("data"), uint32(size), bytes.Repeat([]byte{128}, size),
	} {
		data, _ = binary.Append(data, binary.LittleEndian, field) // Each has a fixed size.
	}
	return ingest.Attachment{Type: "audio/wav", Name: "note.wav", Data: data}
}

func (d *desk) attach(files ...ingest.Attachment) {
	_, err := d.Send(d.site.t.Context(), "ann", ingest.Message{Attachments: files})
	testkit.OK(d.site.t, err)
}

func (d *desk) seePhoto(name string, side int) {
	d.site.t.Helper()
	d.until(fmt.Sprintf("(%s?.scrollIntoView(), document.querySelector('img[alt=%q]')?.naturalWidth === %d)", element(".file", name), name, side))
}

func TestPhotosAreSeenWhereverTheyAreKept(t *testing.T) {
	t.Parallel()
	telegram := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/file/") {
			_, _ = w.Write(photo("", 40).Data)
			return
		}
		_, _ = io.WriteString(w, `{"ok": true, "result": {"id": 1, "message_id": 2, "file_path": "documents/1"}}`)
	}))
	d := newDesk(t, pipeline.Config{
		TelegramToken: "1:a", TelegramWebhookSecret: "secret", TelegramAPIURL: telegram.URL,
		Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{Text: "See this.", Extras: &responder.Extras{Attachments: []ingest.Attachment{photo("reply.png", 30)}}}, nil
		}),
	})
	d.seePhoto("reply.png", 30)
	d.attach(photo("small.png", 20))
	d.seePhoto("small.png", 20)
	d.attach(photo("large.png", 1200))
	d.seePhoto("large.png", 1200)
	d.press(".file button:has([alt='large.png'])", "")
	d.until("document.querySelector('dialog img')?.clientWidth > 400")
	d.do(chromedp.KeyEvent(kb.Escape))
	d.expectToFitAPhone()

	update := httptest.NewRequest(http.MethodPost, "/channels/telegram", strings.NewReader(`{"update_id": 1, "message": {"message_id": 1,
		"chat": {"id": 7, "type": "private"}, "from": {"id": 7, "first_name": "Tom"},
		"document": {"file_id": "f", "file_name": "theirs.png", "mime_type": "image/png"}}}`))
	update.Header.Set("X-Telegram-Bot-Api-Secret-Token", "secret")
	d.Handler().ServeHTTP(httptest.NewRecorder(), update)
	d.press("nav a", "Conversations")
	d.press("tbody a", "telegram:")
	d.seePhoto("theirs.png", 40)
}

func TestAVoiceNotePlaysOnAsTheConversationDoes(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	d.attach(voiceNote())
	d.until("(window.note = document.querySelector('audio'))?.duration === 60")
	d.focus("audio", "")
	d.do(chromedp.KeyEvent(" "))
	d.until("note.currentTime > 0")
	d.Say("ann", strings.Repeat("did you hear that?\n", 5))
	d.see(".thread .bot", "did you hear")
	d.until("note.isConnected && !note.paused && note === document.activeElement")
	d.press("nav a", "Conversations")
	d.until("note.paused")
}

func TestOtherFilesAreNeitherRunNorFetchedUnasked(t *testing.T) {
	t.Parallel()
	producer := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	d := newDesk(t, pipeline.Config{}, "404")
	const script = `<svg xmlns="http://www.w3.org/2000/svg" onload="document.title = 'broken'"/>`
	d.attach(
		ingest.Attachment{Type: "image/svg+xml", Name: "drawing.svg", Data: []byte(script)},
		ingest.Attachment{Type: "image/png", Name: "false.png", Data: []byte(script)},
		ingest.Attachment{Type: "image/png", Name: "linked.png", URL: producer.URL + "/linked.png"},
		ingest.Attachment{Type: "image/png", Name: "named.png"},
	)
	d.see(".file", "cannot show it")
	d.see(".file", "This file is not kept")
	d.see(".file a[href='"+producer.URL+"/linked.png']", "Open at 127.0.0.1")

	d.until("URL.createObjectURL = blob => (blob.text().then(text => window.saved = blob.type + ' ' + text), '#'), HTMLAnchorElement.prototype.click = () => {}")
	d.press("[aria-label='Download drawing.svg']", "")
	d.until("window.saved === " + literal("application/octet-stream "+script))
}

func TestOnlyFilesNearTheScreenAreInMemory(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	for i := range 15 {
		d.attach(photo(fmt.Sprint("a", i, ".png"), 20), photo("b.png", 20), photo("c.png", 20), photo("d.png", 20))
	}
	d.seePhoto("a0.png", 20)
	d.seePhoto("a14.png", 20)
	d.until("!document.querySelector('img[alt=\"a0.png\"]') && document.querySelectorAll('img').length < 30")
}

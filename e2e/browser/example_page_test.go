package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

const pageToken = "the-token-of-the-example-page"

// buildExample builds examples/page with its script, and returns the binary.
func buildExample(t *testing.T) string {
	if output, err := exec.Command("npm", "run", "build", "--prefix", "../../examples/page").CombinedOutput(); err != nil {
		t.Fatalf("%v; run npm ci --prefix examples/page\n%s", err, output)
	}
	binary := filepath.Join(t.TempDir(), "page")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./examples/page").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

// startExample runs the example, and returns its origin.
func startExample(t *testing.T, binary, turngate string) string {
	app := exec.CommandContext(t.Context(), binary)
	app.Env = append(os.Environ(), "PORT=0", "TURNGATE_URL="+turngate, "TURNGATE_TOKEN="+pageToken)
	output, err := app.StdoutPipe()
	testkit.OK(t, err)
	testkit.OK(t, app.Start())
	t.Cleanup(func() { _ = app.Wait() })
	origin, err := bufio.NewReader(output).ReadString('\n')
	testkit.OK(t, err)
	return strings.TrimSpace(origin)
}

// visit is the example page on a phone, with a bot that a test can cut it off from.
type visit struct {
	*tab
	bot                  *pipelinetest.Bot
	front                *httptest.Server
	origin, conversation string
	offline, shortLived  atomic.Bool
	minted, strays       atomic.Int32
	// following says that the page has had a stream. Until then it would miss a draft's live events.
	following atomic.Bool
}

// streamWatch notes when a response turns out to be a stream.
type streamWatch struct {
	http.ResponseWriter
	began *atomic.Bool
}

func (w streamWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w streamWatch) FlushError() error {
	w.began.Store(true)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func newVisit(t *testing.T, binary string, config pipeline.Config) *visit {
	v := &visit{}
	v.front = httptest.NewUnstartedServer(v)
	v.origin = startExample(t, binary, "http://"+v.front.Listener.Addr().String())
	config.Token, config.AllowedOrigins, config.Logger = pageToken, []string{v.origin}, slog.New(slog.DiscardHandler)
	v.bot = pipelinetest.Start(t, config)
	v.front.Start()
	t.Cleanup(v.front.Close)
	v.tab = open(t, v.origin, "401", "502", "413", "400", "net::ERR_")
	testkit.Eventually(t, "the page to follow its conversation", v.following.Load)
	v.expectToFitAPhone()
	v.conversation = evaluate[string](v.tab, `document.body.dataset.conversation.split("/").pop()`)
	return v
}

func (v *visit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case v.offline.Load():
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/stray":
		v.strays.Add(1)
	case strings.HasSuffix(r.URL.Path, "/tokens"):
		if v.minted.Add(1); v.shortLived.Swap(false) {
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(`{"ttl": "1s"}`)), -1
		}
	}
	v.bot.Handler().ServeHTTP(streamWatch{w, &v.following}, r)
}

func (v *visit) write(text string) {
	v.t.Helper()
	v.focus("textarea", "")
	// chromedp's own Enter types its line break even if the page has prevented that.
	v.do(chromedp.KeyEvent(text))
	v.run(`document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}))`)
}

func (v *visit) run(script string) {
	v.t.Helper()
	evaluate[bool](v.tab, "{"+script+"}; true")
}

func (v *visit) say(text string) {
	_, err := v.bot.Producer().Say(v.t.Context(), v.conversation, ingest.Saying{Role: responder.Staff, Author: "Sam", Text: text})
	testkit.OK(v.t, err)
	for v.bot.Reply(v.conversation).Text != text {
		continue
	}
}

func (v *visit) cutOff() {
	v.offline.Store(true)
	v.front.CloseClientConnections()
	v.see("#status", "Reconnecting")
}

// expectStored waits for the log to have exactly these messages, and for the outbox to be empty.
func (v *visit) expectStored(texts ...string) {
	v.t.Helper()
	const stored = `[...document.querySelectorAll("#log .message")].map(line => line.textContent).join("|")`
	v.until(stored + " === " + literal(strings.Join(texts, "|")) + ` && !document.querySelector("#outbox .line")`)
}

// attach chooses a file, whose parts are a JavaScript expression.
func (v *visit) attach(name, mediaType, parts string) {
	v.t.Helper()
	v.run(fmt.Sprintf(`const chosen = new DataTransfer(), field = document.forms[0].files;
		chosen.items.add(new File(%s, %q, {type: %q}));
		field.files = chosen.files;
		field.dispatchEvent(new Event("change"))`, parts, name, mediaType))
}

func answering(answer func(responder.Turn) responder.Answer) pipeline.Config {
	return pipeline.Config{Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		return answer(turn), nil
	})}
}

func repeatTurn(turn responder.Turn) responder.Answer {
	return responder.Answer{Text: "re: " + turn.Text()}
}

func TestTheExamplePage(t *testing.T) {
	t.Parallel()
	binary := buildExample(t)
	for name, test := range map[string]func(*testing.T, string){
		"conversation": pageShowsTheConversation,
		"outage":       pageKeepsItsOutbox,
		"tap":          pageSendsATapOnce,
		"markdown":     pageRendersMarkdownSafely,
		"files":        pageCarriesFiles,
		"own files":    pageShowsItsOwnFilesAfterAReload,
		"scrolling":    pageFollowsALongReply,
		"pause":        pageTellsOfAPause,
	} {
		t.Run(name, func(t *testing.T) { test(t, binary) })
	}
}

func pageShowsTheConversation(t *testing.T, binary string) {
	v := newVisit(t, binary, pipeline.Config{Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "<b>two</b>" {
			turn.Preview("<i>For two")
			<-ctx.Done()
		}
		return repeatTurn(turn), nil
	})})
	v.write("<b>two</b>")
	v.see("#preview", "<i>For two")
	v.write("no, four")
	v.see(".reply", "re: <b>two</b>\nno, four")
	v.until(`document.querySelector("#preview").textContent === ""`)

	// The Enter that ends an IME's composition sends nothing, in Chromium's form and in Safari's.
	v.run(`const field = document.forms[0].text;
		field.value = "にほん";
		field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", isComposing: true}));
		field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", keyCode: 229}))`)
	v.write("!")
	v.see(".reply", "re: にほん!")

	v.cutOff()
	v.say("while you were away")
	v.offline.Store(false)
	v.see(".reply", "while you were away")
	v.see(".reply small", "Sam")

	// A reload gets the conversation again, here with a token that expires under it.
	before := v.minted.Load()
	v.shortLived.Store(true)
	v.do(chromedp.Navigate(v.origin))
	testkit.Eventually(t, "a new token", func() bool { return v.minted.Load() >= before+2 })
	v.say("with a new token")
	v.see(".reply", "with a new token")
	v.until(`document.querySelectorAll(".reply").length === 4 && !document.querySelector("b, i")`)

	_, err := v.bot.Send(t.Context(), v.conversation, ingest.Message{ID: "m1", Text: "at seven"})
	testkit.OK(t, err)
	v.see(".reply", "re: at seven")
	_, err = v.bot.Producer().Edit(t.Context(), v.conversation, "m1", "at <b>eight")
	testkit.OK(t, err)
	v.say("edited") // This wakes the stream before its next check.
	v.expectStored("<b>two</b>", "no, four", "にほん!", "at <b>eight")
	_, err = v.bot.Producer().Delete(t.Context(), v.conversation, "m1")
	testkit.OK(t, err)
	v.say("deleted")
	v.expectStored("<b>two</b>", "no, four", "にほん!")
	testkit.OK(t, v.bot.Admin().Erase(t.Context(), v.conversation))
	v.until(`document.querySelector("#log").textContent === ""`)
}

func pageKeepsItsOutbox(t *testing.T, binary string) {
	v := newVisit(t, binary, answering(repeatTurn))
	v.cutOff()
	v.write("A")
	v.run(`document.forms[0].text.value = "x".repeat(70000); document.forms[0].requestSubmit()`)
	v.write("B")
	v.see("#outbox", "B")
	v.do(chromedp.Navigate(v.origin))
	v.see("#outbox", "B")

	// A frame shares its page's storage, as a second tab does.
	v.run(`document.body.append(Object.assign(document.createElement("iframe"), {src: "/"}))`)
	v.until(`frames[0].document.querySelector("#outbox .line")`)
	v.run(`const form = frames[0].document.forms[0]; form.text.value = "C"; form.requestSubmit()`)
	v.see("#outbox", "C")
	v.write("D")
	v.offline.Store(false)
	v.see("#log .message", "D")
	v.see("#outbox small", "Not sent: message too large")
	v.press("#outbox button", "Remove")
	v.expectStored("A", "B", "C", "D")
}

func pageSendsATapOnce(t *testing.T, binary string) {
	v := newVisit(t, binary, answering(func(turn responder.Turn) responder.Answer {
		if button := turn.Pending[0].Button; button != "" {
			return responder.Answer{Text: "tapped " + button}
		}
		return responder.Answer{Text: "Booked.", Extras: &responder.Extras{Buttons: []responder.Button{{ID: "undo:7", Title: "<u>Undo"}}}}
	}))
	v.write("book")
	at := v.spotOf("#log button", "<u>Undo")
	v.click(at, 1)
	v.click(at, 1) // A touch screen may not count the second tap as part of a double one.
	v.see(".reply", "tapped undo:7")
	v.do(chromedp.Navigate(v.origin))
	v.see("#log button:disabled", "Undo")
	v.write("thanks")
	v.expectStored("book", "<u>Undo", "thanks")
}

func pageRendersMarkdownSafely(t *testing.T, binary string) {
	v := newVisit(t, binary, answering(repeatTurn))
	stray := v.front.URL + "/stray"
	v.say(strings.Join([]string{
		"**bold** and [a link](" + stray + ")",
		"3. third",
		"| a | b |\n|--:|---|\n| 1 | " + strings.Repeat("wide", 40) + " |",
		"```\n" + strings.Repeat("code ", 40) + "\n```",
		"![a picture](" + stray + ")",
		`<img src="` + stray + `" onerror="window.ran = true"><script>window.ran = true</script><style>@import "` + stray + `";</style>`,
		"[script](javascript:window.ran=true) [data](data:text/html,x) [relative](/token)",
	}, "\n\n"))
	v.see(".reply strong", "bold")
	v.see(`.reply ol[start="3"]`, "third")
	v.see(".reply td", "wide")
	v.see(".reply pre", "code")
	v.see(".reply a", "a picture")
	v.see(".reply", "<script>")
	v.until(`!window.ran && !document.querySelector("#log :is(img, script, style)")`)
	v.until(`[...document.querySelectorAll("#log a")].every(link => link.href.startsWith(` + literal(stray) + `))`)
	v.until(`(main => main.scrollWidth <= main.clientWidth)(document.querySelector("main"))`)
	if n := v.strays.Load(); n > 0 {
		t.Errorf("the text made the page load %d things", n)
	}
}

func pageCarriesFiles(t *testing.T, binary string) {
	var picture bytes.Buffer
	testkit.OK(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 900, 30))))
	v := newVisit(t, binary, answering(func(turn responder.Turn) responder.Answer {
		files := []chat.Attachment{{Type: "image/png", Name: "map.png", Data: picture.Bytes()}, {Type: "text/html", Name: "<b>menu.html", Data: []byte("<p>")}}
		return responder.Answer{Text: "got " + turn.Pending[0].Attachments[0].Name, Extras: &responder.Extras{Attachments: files}}
	}))
	v.attach("film.bin", "", "[new Uint8Array(11 << 20)]")
	v.write("look")
	v.see("#error", "10 MiB")
	v.until(`document.forms[0].text.value === "look"`)
	v.press("#chosen button", "film.bin")

	v.cutOff()
	v.attach("scan.bin", "", "[new Uint8Array(6 << 20)]") // That is more than localStorage holds.
	v.write("")
	v.see("#outbox", "scan.bin")
	v.do(chromedp.Navigate(v.origin))
	v.offline.Store(false)
	v.see(".reply", "got scan.bin")
	v.see("#log .message", "scan.bin")
	v.until(`document.querySelector(".reply img").naturalWidth === 900`)
	v.see(`.reply a[download][href^="data:application/octet-stream"]`, "<b>menu.html")
	v.until(`(main => main.scrollWidth <= main.clientWidth)(document.querySelector("main"))`)
}

func pageShowsItsOwnFilesAfterAReload(t *testing.T, binary string) {
	var picture bytes.Buffer
	testkit.OK(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 900, 30))))
	v := newVisit(t, binary, answering(repeatTurn))
	v.attach("screen.png", "image/png", fmt.Sprintf("[Uint8Array.from(atob(%q), c => c.charCodeAt(0))]", base64.StdEncoding.EncodeToString(picture.Bytes())))
	v.attach("scan.html", "text/html", "[new Uint8Array(3 << 20)]") // It is stored apart from its message.
	v.write("look")
	v.see(".reply", "look")

	v.do(chromedp.Navigate(v.origin))
	v.until(`document.querySelector("#log .message img")?.naturalWidth === 900`)
	v.cutOff()
	v.press("#log button", "scan.html")
	v.see("#error", "That did not work")
	v.offline.Store(false)
	v.run(`addEventListener("click", click => { if (click.target.download) { window.saved = click.target.href; click.preventDefault() } })`)
	v.press("#log button", "scan.html")
	v.until(`window.saved === "data:application/octet-stream;base64," + "A".repeat(4 << 20)`)
}

func pageFollowsALongReply(t *testing.T, binary string) {
	words := make(chan string)
	v := newVisit(t, binary, pipeline.Config{Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		for text := ""; ; {
			select {
			case more := <-words:
				if more == "" {
					return responder.Answer{Text: text}, nil
				}
				text += more
				turn.Preview(more)
			case <-ctx.Done():
				return responder.Answer{}, ctx.Err()
			}
		}
	})})
	const scroller = `document.querySelector("main")`
	const atTheEnd = `(m => m.scrollTop > 0 && m.scrollHeight - m.scrollTop - m.clientHeight < 4)(` + scroller + `)`
	grow := func(mark string) {
		words <- strings.Repeat("line\n\n", 40) + mark + "\n\n"
		v.see("#preview", mark)
	}
	v.write("a story")
	v.see("#preview", "…")
	grow("first")
	v.until(atTheEnd)
	v.do(chromedp.EmulateViewport(375, 350)) // The keyboard opens.
	v.until(atTheEnd + ` && innerHeight === 350 && document.forms[0].getBoundingClientRect().bottom <= 350`)

	v.run(scroller + ".scrollTop = 100")
	grow("second")
	words <- ""
	v.see(".reply", "second")
	v.until(scroller + ".scrollTop === 100")
	v.write("more")
	v.until(atTheEnd)
}

func pageTellsOfAPause(t *testing.T, binary string) {
	config := answering(repeatTurn)
	config.LoopLimit = 2
	v := newVisit(t, binary, config)
	for _, text := range []string{"one", "two"} {
		v.write(text)
		v.see(".reply", "re: "+text)
	}
	v.write("three")
	v.see("#status", "The assistant is paused until")
	v.do(chromedp.Navigate(v.origin))
	v.see("#status", "The assistant is paused until")
	v.until(`!document.body.innerText.includes("loop")`)
	_, err := v.bot.Producer().Resume(t.Context(), v.conversation)
	testkit.OK(t, err)
	v.write("four")
	v.see(".reply", "re: four")
	v.until(`document.querySelector("#status").textContent === ""`)
}

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

const (
	channelToken  = "4242:t0ken-of-the-bot"
	channelSecret = "s3cret"
	imageBytes    = "not really a JPEG"
	staffUser     = 900
)

// dialect is one service as its documentation describes it. It shares no code with the product.
type dialect interface {
	name() string
	manners() manners
	conversation(p post) string
	chatID(p post) string
	// encode returns "" for what the service cannot report.
	encode(p post) string
	sign(header http.Header, body, secret string, at time.Time)
	serve(mux *http.ServeMux, w *wire)
	refuse(w http.ResponseWriter, f fault)
}

// manners is how a service differs, as far as the suite can tell.
type manners struct {
	// secret and url name its settings, and more has any others that the main suite should run with.
	secret, url string
	more        []string
	// signsTime says that a stale signature is refused, and typingSigns is how many signs five seconds take.
	signsTime   bool
	typingSigns int
	// albumInOne says that an album is one message, and buttonsApart that buttons get one of their own.
	albumInOne, buttonsApart bool
	answersTaps, templates   bool
	// fetchesLater says that it accepts a file's URL before it has tried it.
	fetchesLater bool
	// longTitles says that a button's title may have more than 80 characters.
	longTitles bool
	// blocked matches the reason that is given for the fault of that name.
	blocked string
	// These are what the stand-in records in the cases about Markdown, about files, and about refused uploads.
	markdown              string
	files, refusedUploads []string
	// cases and extras are its own, which run beside channelCases and extrasCases.
	cases, extras map[string]func(s scene)
}

// dialects has the services that the suite holds. To join it, write a dialect and add it here.
var dialects = []dialect{telegramAPI{}, slackAPI{}, whatsAppAPI{}, chatwootAPI{}}

// post is something that happens in a chat. In a private one the user has the chat's number.
type post struct {
	kind                   postKind
	chat, thread, id, user int
	edit                   int    // counts the edits of a message
	text, button           string // With a button it is a tap, and the text is the title.
	image, group, mention  bool
	bot                    bool
	at                     time.Time
	age                    time.Duration // before the scene's own time
}

type postKind int

const (
	said postKind = iota
	edited
	deleted
	staffReply
	noise // the bot's own message, or a status
	novelty
	garbled
)

// fault is how a send goes wrong.
type fault int

const (
	healthy fault = iota
	throttled
	blocked
	revoked
	answerLost
	markupRefused
)

// wire is what the stand-ins of all services do alike: keep what was sent, hold the bot to the pace, and fail on request.
type wire struct {
	t       *testing.T
	dialect dialect
	url     string

	mu       sync.Mutex
	chats    map[string]*chatLog // by conversation
	allowed  map[string]time.Time
	prompts  []string
	previews []string
	updates  updateQueue

	uploads sync.Map
	files   atomic.Int64
	// stalled has the conversations in which the agent answers no draft.
	stalled sync.Map
}

type chatLog struct {
	texts        []string
	tries, signs int
	faults       map[int]fault // by try, from 1
	onTry        func(try int)
}

func startWire(t *testing.T, d dialect) *wire {
	w := &wire{t: t, dialect: d, chats: map[string]*chatLog{}, allowed: map[string]time.Time{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /agent", w.draft)
	mux.HandleFunc("/", func(res http.ResponseWriter, r *http.Request) {
		t.Errorf("the service has no %s %s", r.Method, r.URL.Path)
		http.NotFound(res, r)
	})
	server := httptest.NewUnstartedServer(mux)
	w.url = "http://" + server.Listener.Addr().String()
	d.serve(mux, w)
	server.Start()
	t.Cleanup(server.Close)
	return w
}

func (w *wire) settings(more ...string) []string {
	prefix := strings.ToUpper(w.dialect.name())
	return append([]string{
		"WEBHOOK_URL=", "MODEL_KIND=http", "MODEL_URL=" + w.url + "/agent", "LOG_LEVEL=debug", "SYNC=1s",
		prefix + "_TOKEN=" + channelToken, w.dialect.manners().url + "=" + w.url + "/api", w.dialect.manners().secret + "=" + channelSecret,
	}, more...)
}

// longText needs three messages on every service.
var longText = func() string {
	paragraphs := make([]string, 28)
	for i := range paragraphs {
		paragraphs[i] = fmt.Sprint("Привет 😀 <!channel> & *_[x]. ", strings.Repeat("word ", 60), i)
	}
	return strings.Join(paragraphs, "\n\n")
}()

// draft is an agent that echoes its history, text and images, unless the text asks for something else or dictates the answer.
func (w *wire) draft(res http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var turn struct {
		Conversation, Text string
		Wake               *struct{}
		History, Pending   []struct {
			Role, Text  string
			Attachments []struct{ Data []byte }
		}
	}
	if err := json.Unmarshal(body, &turn); err != nil {
		return
	}
	w.mu.Lock()
	w.prompts = append(w.prompts, string(body))
	w.mu.Unlock()
	if _, isStalled := w.stalled.Load(turn.Conversation); isStalled {
		<-r.Context().Done()
		return
	}
	if turn.Wake != nil {
		answer(res, 200, `{"text":"How was it?",`+followUp+`}`)
		return
	}
	if _, fields, dictated := strings.Cut(turn.Text, `{"text":`); dictated {
		answer(res, 200, `{"text":`+fields)
		return
	}
	text := turn.Text
	for _, m := range turn.Pending {
		for _, a := range m.Attachments {
			text += "|" + string(a.Data)
		}
	}
	switch {
	case text == "long":
		text = longText
	case text == "markdown":
		text = "**Closed**: see [details](https://example.com/h) <!channel>"
	case text == "slow":
		time.Sleep(5 * time.Second)
	case strings.HasSuffix(text, "recall"):
		text = fmt.Sprint(turn.History)
	}
	_ = json.NewEncoder(res).Encode(map[string]string{"text": text})
}

func (w *wire) chat(conversation string, f func(*chatLog)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.chats[conversation] == nil {
		w.chats[conversation] = &chatLog{}
	}
	f(w.chats[conversation])
}

// send reports whether the message is accepted. If not, it has answered.
func (w *wire) send(res http.ResponseWriter, chat, conversation, text string, pace time.Duration) bool {
	var outcome fault
	var try int
	var hook func(int)
	w.chat(conversation, func(c *chatLog) {
		if early := time.Until(w.allowed[chat]); early > 0 {
			w.t.Errorf("a message to %s came %v too early", conversation, early)
		}
		c.tries++
		outcome, try, hook = c.faults[c.tries], c.tries, c.onTry
		if outcome == throttled {
			pace = 2 * time.Second
		}
		if w.allowed[chat] = time.Now().Add(pace); outcome == healthy || outcome == answerLost {
			c.texts = append(c.texts, text)
		}
	})
	if hook != nil {
		hook(try)
	}
	if outcome == answerLost {
		panic(http.ErrAbortHandler)
	}
	if outcome != healthy {
		w.dialect.refuse(res, outcome)
	}
	return outcome == healthy
}

func (w *wire) sign(conversation string) { w.chat(conversation, func(c *chatLog) { c.signs++ }) }

// await returns a conversation's messages once there are n.
func (w *wire) await(t *testing.T, conversation string, n int) (log chatLog) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(n, " messages to ", conversation), func() bool {
		w.chat(conversation, func(c *chatLog) { log, log.texts = *c, slices.Clone(c.texts) })
		return len(log.texts) >= n
	})
	return log
}

// strictly reads a request, and fails the test on a field that the service does not document, or that would allow markup.
func strictly[T any](w *wire, r *http.Request) (request T) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		w.t.Errorf("%s: %v, as %q", r.URL.Path, err, r.Header.Get("Content-Type"))
	}
	return request
}

func (w *wire) withBearer(next http.HandlerFunc) http.HandlerFunc {
	return func(res http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+channelToken {
			w.t.Errorf("%s came without the token", r.URL.Path)
		}
		next(res, r)
	}
}

func answer(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, body) }
}

func hexHMAC(secret, message string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(message))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

package e2e

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/turngate/turngate/internal/testkit"
)

// telegramAPI stands in for the Bot API.
type telegramAPI struct{}

func (telegramAPI) name() string { return "telegram" }

func (telegramAPI) manners() manners {
	return manners{
		secret: "TELEGRAM_WEBHOOK_SECRET", url: "TELEGRAM_API_URL", more: []string{fmt.Sprint("TELEGRAM_STAFF=", staffUser)},
		typingSigns: 2, answersTaps: true, longTitles: true, blocked: "blocked by the user", cases: telegramCases,
		markdown:       "Closed: see details <!channel>",
		files:          []string{"<photo =https://example.com/m.png>", "<document file.pdf=the bill>"},
		refusedUploads: []string{"<document unscoped.txt=a,b>", "<document strip.png=narrow>"},
	}
}

// chatID needs more than 32 bits.
func (telegramAPI) chatID(p post) string {
	if p.group {
		return fmt.Sprint(-1_000_000_000_000 - p.chat)
	}
	return fmt.Sprint(8_000_000_000 + p.chat)
}

func (a telegramAPI) conversation(p post) string { return telegramConversation(a.chatID(p), p.thread) }

func telegramConversation(chat string, thread int) string {
	return strings.TrimSuffix(fmt.Sprintf("telegram:%s:%d", chat, thread), ":0")
}

func (a telegramAPI) encode(p post) string {
	if p.mention {
		p.text = "@Table_Bot " + p.text
	}
	field, chatType, content := "message", "private", `"text":`+quoted(p.text)
	if p.group {
		chatType = "supergroup"
	}
	if p.image {
		content = fmt.Sprintf(`"media_group_id":"%d","photo":[{"file_id":"thumbnail"},{"file_id":"photo"}],"caption":%s`, p.chat, quoted(p.text))
	}
	if p.thread > 0 {
		content += fmt.Sprintf(`,"message_thread_id":%d,"is_topic_message":true`, p.thread)
	}
	if p.button != "" {
		return a.encodeTap(p, chatType, strings.TrimPrefix(content, `"text":`+quoted(p.text)))
	}
	switch p.kind {
	case edited:
		field = "edited_message"
		content += fmt.Sprint(`,"edit_date":`, p.at.Unix())
	case deleted, noise:
		return ""
	case novelty:
		field = "chat_boost"
	case garbled:
		content = `"text":7`
	}
	return fmt.Sprintf(`{"update_id":%d,%q:{"message_id":%d,"date":%d,"from":{"id":%d,"is_bot":%t,"first_name":"%[5]d"},"chat":{"id":%[7]s,"type":%q},%s}}`,
		p.edit*1_000_000+p.chat*1000+p.id*10+int(p.kind), field, p.id, p.at.Unix(), cmp.Or(p.user, p.chat), p.bot, a.chatID(p), chatType, content)
}

func (telegramAPI) sign(header http.Header, _, secret string, _ time.Time) {
	header.Set("X-Telegram-Bot-Api-Secret-Token", secret)
}

func (a telegramAPI) serve(mux *http.ServeMux, w *wire) {
	type request struct {
		Chat         string `json:"chat_id"`
		Thread       int    `json:"message_thread_id"`
		File         string `json:"file_id"`
		DirectTopic  int    `json:"direct_messages_topic_id"`
		ParseMode    string `json:"parse_mode"`
		Draft        int    `json:"draft_id"`
		Text, Action string
		Keyboard     telegramKeyboard `json:"reply_markup"`
	}
	bot := "POST /api/bot" + channelToken
	a.serveExtras(mux, w, bot)
	mux.Handle(bot+"/getMe", answering(`{"ok":true,"result":{"id":4242,"is_bot":true,"username":"table_bot"}}`))
	mux.HandleFunc(bot+"/getUpdates", func(res http.ResponseWriter, r *http.Request) { a.poll(res, r, w) })
	mux.HandleFunc(bot+"/sendMessage", func(res http.ResponseWriter, r *http.Request) {
		m, pace := strictly[request](w, r), time.Second
		if m.Chat[0] == '-' {
			pace = 3 * time.Second
		}
		conversation := telegramConversation(m.Chat, m.Thread)
		if m.DirectTopic != 0 {
			conversation += fmt.Sprint(":dm", m.DirectTopic)
		}
		shown, err := telegramShows(m.Text, m.ParseMode)
		buttons, valid := m.Keyboard.shows()
		switch {
		case !valid:
			answer(res, 400, `{"ok":false,"error_code":400,"description":"Bad Request: BUTTON_DATA_INVALID"}`)
		case err != nil:
			answer(res, 400, `{"ok":false,"error_code":400,"description":`+quoted("Bad Request: can't parse entities: "+err.Error())+`}`)
		case strings.TrimSpace(shown) == "":
			answer(res, 400, `{"ok":false,"error_code":400,"description":"Bad Request: message text is empty"}`)
		case len(utf16.Encode([]rune(shown))) > 4096:
			answer(res, 400, `{"ok":false,"error_code":400,"description":"Bad Request: message is too long"}`)
		case w.send(res, m.Chat, conversation, shown+buttons, pace):
			answer(res, 200, fmt.Sprintf(`{"ok":true,"result":{"message_id":%d}}`, 1000+w.accepted(conversation)))
		}
	})
	mux.HandleFunc(bot+"/sendMessageDraft", func(res http.ResponseWriter, r *http.Request) {
		m := strictly[request](w, r)
		if m.Chat[0] == '-' || m.Draft == 0 || len(utf16.Encode([]rune(m.Text))) > 4096 {
			w.t.Errorf("Telegram takes no such draft: %+v", m)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.previews = append(w.previews, m.Text)
		answer(res, 200, `{"ok":true,"result":true}`)
	})
	mux.HandleFunc(bot+"/sendChatAction", func(res http.ResponseWriter, r *http.Request) {
		if m := strictly[request](w, r); m.Action == "typing" {
			w.sign(telegramConversation(m.Chat, m.Thread))
		}
		answer(res, 200, `{"ok":true,"result":true}`)
	})
	mux.HandleFunc(bot+"/getFile", func(res http.ResponseWriter, r *http.Request) {
		answer(res, 200, `{"ok":true,"result":{"file_path":"photos/`+strictly[request](w, r).File+`.jpg"}}`)
	})
	mux.Handle("GET /api/file/bot"+channelToken+"/photos/photo.jpg", answering(imageBytes))
}

var telegramTags = strings.Fields("b strong i em u ins s strike del span tg-spoiler a tg-emoji code pre blockquote")

// telegramShows returns a message's text as it is shown. It is a little stricter than Telegram, which lets a bare & pass.
func telegramShows(text, parseMode string) (string, error) {
	if parseMode == "" {
		return text, nil
	}
	var shown strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return shown.String(), nil
		}
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			shown.Write(token)
		case xml.EndElement:
		default:
			if tag, _ := token.(xml.StartElement); parseMode != "HTML" || !slices.Contains(telegramTags, tag.Name.Local) {
				return "", fmt.Errorf("unsupported start tag %q", tag.Name.Local)
			}
		}
	}
}

func (telegramAPI) refuse(w http.ResponseWriter, f fault) {
	switch f {
	case throttled:
		answer(w, 429, `{"ok":false,"error_code":429,"description":"Too Many Requests: retry after 2","parameters":{"retry_after":2}}`)
	case markupRefused:
		answer(w, 400, `{"ok":false,"error_code":400,"description":"Bad Request: can't parse entities: Unexpected end tag at byte offset 9"}`)
	case blocked:
		answer(w, 403, `{"ok":false,"error_code":403,"description":"Forbidden: bot was blocked by the user"}`)
	default:
		answer(w, 401, `{"ok":false,"error_code":401,"description":"Unauthorized"}`)
	}
}

// updateQueue is what getUpdates has not seen confirmed.
type updateQueue struct {
	unconfirmed            []post
	open, overlaps, served int
	refusals               int
	revoked                bool
}

func (w *wire) queue(f func(*updateQueue)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f(&w.updates)
}

func (a telegramAPI) poll(res http.ResponseWriter, r *http.Request, w *wire) {
	asked := strictly[struct {
		Offset, Timeout int
		Allowed         []string `json:"allowed_updates"`
	}](w, r)
	if slices.ContainsFunc([]string{"message", "edited_message", "callback_query", "message_reaction"}, func(kind string) bool { return !slices.Contains(asked.Allowed, kind) }) {
		w.t.Errorf("a poll for %q may miss messages", asked.Allowed)
	}
	w.queue(func(q *updateQueue) {
		q.unconfirmed = slices.DeleteFunc(q.unconfirmed, func(p post) bool { return p.chat*1000+p.id*10+int(p.kind) < asked.Offset })
		if q.open++; q.open > 1 {
			q.overlaps++
		}
	})
	for answered := false; !answered; time.Sleep(10 * time.Millisecond) {
		w.queue(func(q *updateQueue) {
			var updates []string
			for _, p := range q.unconfirmed {
				updates = append(updates, a.encode(p))
			}
			switch {
			case r.Context().Err() != nil:
			case q.revoked:
				q.refusals++
				a.refuse(res, revoked)
			case len(updates) > 0 || asked.Timeout == 0:
				q.served++
				answer(res, 200, `{"ok":true,"result":[`+strings.Join(updates, ",")+`]}`)
			default:
				return
			}
			q.open--
			answered = true
		})
	}
}

func TestTelegramByLongPolling(t *testing.T) {
	besideChaos(t)
	w, r := startWire(t, telegramAPI{}), newRig(t).outside(1)
	settings := w.settings("TELEGRAM_WEBHOOK_SECRET=", "QUIET=1s", "LEASE_TTL=4s")
	state := func() (q updateQueue) {
		w.queue(func(now *updateQueue) { q = *now })
		return q
	}
	push := func(posts ...post) {
		for _, p := range posts {
			p.chat, p.at = 1, time.Now()
			w.queue(func(q *updateQueue) { q.unconfirmed = append(q.unconfirmed, p) })
		}
	}
	first := r.serve(settings...)
	testkit.Eventually(t, "a poll", func() bool { return state().open == 1 })
	second, ann := r.serve(settings...), w.dialect.conversation(post{chat: 1})
	if status := second.status("POST", "/channels/telegram", "{}"); status != http.StatusNotFound {
		t.Errorf("the webhook answered %d", status)
	}
	push(post{id: 1, text: "two"}, post{id: 2, kind: garbled}, post{id: 3, text: "people"})
	expectTexts(t, w.await(t, ann, 1), "two\npeople")

	// What cannot be stored is not confirmed, and the next poller gets it.
	r.nodes[0].signal(syscall.SIGSTOP)
	served := state().served
	push(post{id: 4, text: "tonight"})
	testkit.Eventually(t, "the update to be served", func() bool { return state().served > served })
	time.Sleep(200 * time.Millisecond)
	first.kill()
	if q := state(); len(q.unconfirmed) != 1 || q.overlaps > 0 {
		t.Errorf("got %+v", q)
	}
	r.nodes[0].signal(syscall.SIGCONT)
	testkit.Eventually(t, "the second reply", func() bool { return slices.Contains(w.await(t, ann, 1).texts, "tonight") })

	w.queue(func(q *updateQueue) { q.revoked = true })
	testkit.Eventually(t, "polling to stop", func() bool { return strings.Contains(second.output(), "set a new TURNGATE_TELEGRAM_TOKEN") })
	time.Sleep(1500 * time.Millisecond)
	if q := state(); q.refusals != 1 || strings.Contains(first.output()+second.output(), channelToken) {
		t.Errorf("got %+v, or the token is in a log", q)
	}
}

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// chatwootAPI stands in for Chatwoot as an agent bot sees it, after its source. A thread is another conversation of the same contact.
type chatwootAPI struct{}

func (chatwootAPI) name() string { return "chatwoot" }

func (chatwootAPI) manners() manners {
	return manners{
		secret: "CHATWOOT_WEBHOOK_SECRET", url: "CHATWOOT_URL",
		signsTime: true, typingSigns: 1, longTitles: true, blocked: "was deleted", extras: chatwootCases,
		markdown:       "**Closed**: see [details](https://example.com/h) <!channel>",
		files:          []string{"map: https://example.com/m.png", "<file file.pdf=the bill>"},
		refusedUploads: []string{"[a file could not be sent: unscoped.txt]", "<file strip.png=narrow>"},
	}
}

func (chatwootAPI) chatID(p post) string { return fmt.Sprint(p.chat) }

func (chatwootAPI) conversation(p post) string { return fmt.Sprint("chatwoot:1-", p.chat*10+p.thread) }

// chatwootConversation returns a conversation's fields as they were when a post happened. A higher id is later.
func chatwootConversation(p post, status string) string {
	last := fmt.Sprintf(`{"id":%d,"account_id":1,"message_type":0,"status":"sent","created_at":%d,"updated_at":%q}`,
		p.id, p.at.Unix(), p.at.Add(time.Duration(p.edit)*time.Second).Format(time.RFC3339Nano))
	return fmt.Sprintf(`"id":%d,"inbox_id":3,"channel":"Channel::WebWidget","status":%q,"can_reply":true,"updated_at":%d.%06d,"messages":[%s],`+
		`"meta":{"sender":{"id":%d,"name":"Ann","type":"contact"},"assignee":null}`, p.chat*10+p.thread, status, p.at.Unix(), p.id, last, p.chat)
}

func (chatwootAPI) encode(p post) string {
	const bot = `{"id":1,"name":"turngate","type":"agent_bot"}`
	event, direction, contentType := "message_created", "incoming", "text"
	content, attributes, sender := quoted(p.text), "{}", fmt.Sprintf(`{"id":%d,"name":"Ann"}`, p.chat)
	switch {
	case p.group:
		return ""
	case p.button != "":
		choice := fmt.Sprintf(`{"title":%s,"value":%s}`, content, quoted(p.button))
		event, direction, contentType, content, sender = "message_updated", "outgoing", "input_select", `"Which?"`, bot
		attributes = `{"items":[{"title":"Other","value":"other"},` + choice + `],"submitted_values":[` + choice + `]}`
	case p.kind == edited:
		event = "message_updated"
	case p.kind == deleted:
		event, content, attributes = "message_updated", `"This message was deleted"`, `{"deleted":true}`
	case p.kind == staffReply:
		direction, sender = "outgoing", fmt.Sprintf(`{"id":%d,"name":"Bo","type":"user"}`, p.user)
	case p.kind == noise:
		direction, sender = "outgoing", bot
	case p.kind == novelty:
		return `{"event":"contact_created","id":1}`
	case p.kind == garbled:
		return `{"event":"message_created","id":"one","conversation":[]}`
	}
	var files string
	if p.image { // Its host is the name that Chatwoot has for itself.
		files = `,"attachments":[{"id":1,"file_type":"image","content_type":"image/jpeg","data_url":"https://chat.invalid/rails/active_storage/blobs/redirect/c2lnbmVk--1/photo"}]`
	}
	return fmt.Sprintf(`{"event":%q,"id":%d,"account":{"id":1},"inbox":{"id":3},"message_type":%q,"private":false,"content":%s,"content_type":%q,`+
		`"content_attributes":%s,"additional_attributes":{},"created_at":%q,"sender":%s,"conversation":{%s}%s}`,
		event, p.id, direction, content, contentType, attributes, p.at.UTC().Format("2006-01-02T15:04:05.000Z"), sender, chatwootConversation(p, "pending"), files)
}

func (chatwootAPI) sign(header http.Header, body, secret string, at time.Time) {
	header.Set("X-Chatwoot-Timestamp", fmt.Sprint(at.Unix()))
	header.Set("X-Chatwoot-Signature", "sha256="+hexHMAC(secret, fmt.Sprintf("%d.%s", at.Unix(), body)))
}

var (
	backticks = regexp.MustCompile("(?s)`.*?`")
	rawBlock  = regexp.MustCompile(`(?s)\{% raw %\}(.*?)\{%\s*endraw\s*%\}`)
	liquid    = regexp.MustCompile(`\{[{%]`)
)

// rendered runs a message as Chatwoot runs its Liquid. It knows only raw blocks, and fails the test on anything else.
func rendered(w *wire, content string) string {
	template := backticks.ReplaceAllString(content, "{% raw %}$0{% endraw %}")
	if liquid.MatchString(rawBlock.ReplaceAllString(template, " ")) {
		w.t.Errorf("this would run as Liquid: %s", content)
	}
	return rawBlock.ReplaceAllString(template, "$1")
}

// serve has only the calls that a bot's token may make.
func (a chatwootAPI) serve(mux *http.ServeMux, w *wire) {
	handle := func(action string, handler func(http.ResponseWriter, *http.Request, string)) {
		mux.HandleFunc("POST /api/api/v1/accounts/1/conversations/{id}/"+action, func(res http.ResponseWriter, r *http.Request) {
			if r.Header.Get("api_access_token") != channelToken {
				w.t.Errorf("%s came without the token", r.URL.Path)
			}
			handler(res, r, "chatwoot:1-"+r.PathValue("id"))
		})
	}
	handle("messages", func(res http.ResponseWriter, r *http.Request, conversation string) {
		shown, problem := a.shows(w, r)
		if problem != "" {
			answer(res, 422, `{"error":"Validation failed: `+problem+`"}`)
		} else if w.send(res, conversation, conversation, shown, time.Second) {
			answer(res, 200, fmt.Sprintf(`{"id":%d,"message_type":1,"status":"sent"}`, 1000+w.accepted(conversation)))
		}
	})
	handle("toggle_typing_status", func(_ http.ResponseWriter, r *http.Request, conversation string) {
		switch strictly[map[string]string](w, r)["typing_status"] {
		case "on":
			w.sign(conversation)
		case "off":
			w.keep("typing ended "+conversation, "yes")
		}
	})
	handle("toggle_status", func(res http.ResponseWriter, r *http.Request, conversation string) {
		status := cmp.Or(strictly[map[string]string](w, r)["status"], "toggled")
		if trouble, has := w.uploads.LoadAndDelete("trouble " + conversation); has {
			trouble.(func())()
			answer(res, 502, "Bad Gateway")
			return
		}
		if _, denied := w.uploads.LoadAndDelete("denied " + conversation); denied {
			a.refuse(res, revoked)
			return
		}
		w.keep("status "+conversation, fmt.Sprint(status, " after ", w.accepted(conversation)))
		answer(res, 200, `{"meta":{},"payload":{"success":true,"current_status":"`+status+`"}}`)
	})
	a.serveFiles(mux, w)
}

// shows returns what a person sees of a message, or else why it is refused.
func (chatwootAPI) shows(w *wire, r *http.Request) (shown, problem string) {
	if r.ParseMultipartForm(1<<20) == nil {
		name, mediaType, content := uploaded(w, r, "attachments[]")
		if mediaType == "text/csv" { // This stands for any type that the inbox does not allow.
			return "", "Attachments file type not supported"
		}
		return "<file " + name + "=" + content + ">", ""
	}
	m := strictly[struct {
		Content     string
		Private     bool
		Type        string `json:"message_type"`
		ContentType string `json:"content_type"`
		Attributes  struct {
			Items []struct{ Title, Value string }
		} `json:"content_attributes"`
	}](w, r)
	if m.Private || m.Type != "outgoing" {
		w.t.Errorf("the person would not get this from the bot: %+v", m)
	}
	if utf8.RuneCountInString(m.Content) > 150_000 || (m.ContentType == "input_select") != (len(m.Attributes.Items) > 0) {
		return "", "Content is too long, or has no items"
	}
	shown = rendered(w, m.Content)
	for _, item := range m.Attributes.Items {
		shown += "<" + item.Value + "=" + item.Title + ">"
	}
	return shown, ""
}

// serveFiles redirects to a store on another host, as Chatwoot does with S3.
func (chatwootAPI) serveFiles(mux *http.ServeMux, w *wire) {
	store := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header, r.URL), channelToken) {
			w.t.Error("the token has gone to the file store")
		}
		answer(res, 200, imageBytes)
	}))
	w.t.Cleanup(store.Close)
	mux.Handle("GET /rails/active_storage/blobs/redirect/c2lnbmVk--1/photo", http.RedirectHandler(store.URL+"/key?signature=1", http.StatusFound))
}

func (chatwootAPI) refuse(w http.ResponseWriter, f fault) {
	switch f {
	case throttled:
		w.Header().Set("Retry-After", "2")
		answer(w, 429, "Retry later\n")
	case blocked:
		answer(w, 404, `{"error":"Resource could not be found"}`)
	default:
		answer(w, 401, `{"error":"Invalid Access Token"}`)
	}
}

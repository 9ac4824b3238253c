package e2e

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// slackAPI stands in for the Events API and the Web API.
type slackAPI struct{}

func (slackAPI) name() string { return "slack" }

func (slackAPI) manners() manners {
	return manners{
		secret: "SLACK_SIGNING_SECRET", url: "SLACK_API_URL", more: []string{fmt.Sprint("SLACK_STAFF=", staffUser)},
		signsTime: true, typingSigns: 1, albumInOne: true, buttonsApart: true, blocked: "invite the bot", cases: slackCases,
		markdown:       "*Closed*: see <https://example.com/h|details> <!channel>",
		files:          []string{"<image map=https://example.com/m.png>", "<file file.pdf=the bill>"},
		refusedUploads: []string{"[a file could not be sent: unscoped.txt]", "<file strip.png=narrow>"},
	}
}

func (slackAPI) chatID(p post) string {
	if p.group {
		return fmt.Sprint("C", p.chat)
	}
	return fmt.Sprint("D", p.chat)
}

func (a slackAPI) conversation(p post) string {
	return strings.TrimSuffix(fmt.Sprintf("slack:%s:1700000000.%06d", a.chatID(p), p.thread), ":1700000000.000000")
}

func (a slackAPI) encode(p post) string {
	ts := fmt.Sprintf("%d.%06d", p.at.Unix(), p.id)
	if p.button != "" {
		return a.encodeTap(p, ts)
	}
	message := func(text string) string {
		if text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text); p.mention {
			text = "<@UBOT> " + text
		}
		fields := fmt.Sprintf(`"type":"message","user":"%d","ts":%q,"text":%s`, cmp.Or(p.user, p.chat), ts, quoted(text))
		if p.thread > 0 {
			fields += fmt.Sprintf(`,"thread_ts":"1700000000.%06d"`, p.thread)
		}
		if p.image {
			fields += `,"subtype":"file_share","files":[{"id":"F1","mimetype":"image/jpeg"}]`
		}
		if p.bot {
			fields += `,"bot_id":"B2","app_id":"AOTHER"`
		}
		return fields
	}
	event := message(p.text)
	switch p.kind {
	case edited:
		event = fmt.Sprintf(`"type":"message","subtype":"message_changed","ts":"%d.%06d","message":{`, p.at.Unix(), p.edit) + event + `},"previous_message":{` + message("earlier") + `}`
	case deleted:
		event = `"type":"message","subtype":"message_deleted","ts":"1.1","deleted_ts":"` + ts + `","previous_message":{` + event + `}`
	case noise:
		event += `,"bot_id":"B1","app_id":"ASELF"`
	case novelty:
		event = `"type":"user_change","user":{"id":"U1"}`
	case garbled:
		event = `"type":"message","text":7`
	}
	return fmt.Sprintf(`{"type":"event_callback","api_app_id":"ASELF","event_id":"Ev%d-%d-%d","authorizations":[{"user_id":"UBOT","is_bot":true}],"event":{"channel":%q,%s}}`,
		p.id, p.kind, p.edit, a.chatID(p), event)
}

func (slackAPI) sign(header http.Header, body, secret string, at time.Time) {
	header.Set("X-Slack-Request-Timestamp", fmt.Sprint(at.Unix()))
	header.Set("X-Slack-Signature", "v0="+hexHMAC(secret, fmt.Sprintf("v0:%d:%s", at.Unix(), body)))
}

// slackLinkOrQuote matches the only uses of angle brackets that mention no one.
var slackLinkOrQuote = regexp.MustCompile(`(?m)<(https?://|mailto:|tel:)[^<>]*>|^[> ]*>`)

func (a slackAPI) serve(mux *http.ServeMux, w *wire) {
	a.serveExtras(mux, w)
	type request struct {
		Channel, Text, Status string
		ChannelID             string `json:"channel_id"`
		Thread                string `json:"thread_ts"`
		Blocks                []slackBlock
		Mrkdwn                *bool
		LinkNames             bool `json:"link_names"`
		UnfurlLinks           bool `json:"unfurl_links"`
		UnfurlMedia           bool `json:"unfurl_media"`
	}
	mux.Handle("POST /api/chat.postMessage", w.withBearer(func(res http.ResponseWriter, r *http.Request) {
		m := strictly[request](w, r)
		unmarked := m.Text
		if m.Mrkdwn != nil && *m.Mrkdwn {
			unmarked = slackLinkOrQuote.ReplaceAllString(m.Text, "")
		}
		if strings.ContainsAny(unmarked, "<>") || strings.Contains(m.Text, "& ") || m.LinkNames || m.Mrkdwn == nil {
			w.t.Errorf("this could mention someone, or be formatted by accident: %+v", m)
		}
		conversation := strings.TrimSuffix("slack:"+m.Channel+":"+m.Thread, ":")
		if shown, valid := slackShows(m.Blocks); !valid {
			answer(res, 200, `{"ok":false,"error":"invalid_blocks"}`)
		} else if utf8.RuneCountInString(m.Text) > 4000 {
			answer(res, 200, `{"ok":false,"error":"msg_too_long"}`)
		} else if w.send(res, m.Channel, conversation, cmp.Or(shown, html.UnescapeString(m.Text)), time.Second) {
			answer(res, 200, fmt.Sprintf(`{"ok":true,"ts":"1.%d"}`, w.accepted(conversation)))
		}
	}))
	mux.Handle("GET /api/conversations.replies", w.withBearer(func(res http.ResponseWriter, r *http.Request) {
		if ts := r.URL.Query().Get("ts"); strings.HasPrefix(ts, "1700000000.") && r.URL.Query().Has("channel") {
			answer(res, 200, fmt.Sprintf(`{"ok":true,"messages":[{"type":"message","user":"UROOT","ts":%q,"thread_ts":%[1]q,"text":"the root"}]}`, ts))
		} else {
			answer(res, 200, `{"ok":false,"error":"thread_not_found"}`)
		}
	}))
	mux.Handle("POST /api/assistant.threads.setStatus", w.withBearer(func(res http.ResponseWriter, r *http.Request) {
		m := strictly[request](w, r)
		w.sign("slack:" + m.ChannelID + ":" + m.Thread)
		answer(res, 200, `{"ok":true}`)
	}))
	mux.Handle("GET /api/files.info", w.withBearer(func(res http.ResponseWriter, r *http.Request) {
		answer(res, 200, `{"ok":true,"file":{"url_private":"`+w.url+`/files-pri/`+r.URL.Query().Get("file")+`"}}`)
	}))
	mux.Handle("GET /files-pri/F1", w.withBearer(answering(imageBytes)))
}

func (slackAPI) refuse(w http.ResponseWriter, f fault) {
	switch f {
	case throttled:
		w.Header().Set("Retry-After", "2")
		answer(w, 429, `{"ok":false,"error":"ratelimited"}`)
	case blocked:
		answer(w, 200, `{"ok":false,"error":"not_in_channel"}`)
	default:
		answer(w, 200, `{"ok":false,"error":"token_revoked"}`)
	}
}

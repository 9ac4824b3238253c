package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// whatsAppAPI stands in for the Cloud API. A thread is another of the business's numbers.
type whatsAppAPI struct{}

func (whatsAppAPI) name() string { return "whatsapp" }

func (whatsAppAPI) manners() manners {
	return manners{
		secret: "WHATSAPP_APP_SECRET", url: "WHATSAPP_API_URL", more: []string{"WHATSAPP_NUMBERS=7000, 7001,7002"},
		typingSigns: 1, templates: true, fetchesLater: true, blocked: "window has closed", cases: whatsAppCases, extras: whatsAppExtrasCases,
		markdown:       "*Closed*: see details (https://example.com/h) <!channel>",
		files:          []string{"<image =https://example.com/m.png>", "<document file.pdf=the bill>"},
		refusedUploads: []string{"[a file could not be sent: unscoped.txt]", "<image =narrow>"},
	}
}

func (whatsAppAPI) chatID(p post) string { return fmt.Sprint(15550100000 + p.chat) }

func (a whatsAppAPI) conversation(p post) string {
	return fmt.Sprintf("whatsapp:%s:%d", a.chatID(p), 7000+p.thread)
}

func (a whatsAppAPI) encode(p post) string {
	if p.group && p.kind != staffReply {
		return ""
	}
	content := `"type":"text","text":{"body":` + quoted(p.text) + `}`
	if p.image {
		content = `"type":"image","image":{"id":"555","mime_type":"image/jpeg","caption":` + quoted(p.text) + `}`
	}
	if p.button != "" {
		content = fmt.Sprintf(`"context":{"id":"wamid.out.%s.1"},"type":"interactive","interactive":{"type":"button_reply","button_reply":{"id":%s,"title":%s}}`,
			a.chatID(p), quoted(p.button), quoted(p.text))
	}
	id := fmt.Sprintf("wamid.%s.%d=", a.chatID(p), p.id)
	field, list, party := "messages", "messages", "from"
	switch original := `{"original_message_id":"` + id + `"`; p.kind {
	case edited:
		p.at = p.at.Add(time.Duration(p.edit) * time.Second)
		id, content = fmt.Sprint(id, "e", p.edit), `"type":"edit","edit":`+original+`,"message":{`+content+`}}`
	case deleted:
		id, content = id+"d", `"type":"revoke","revoke":`+original+`}`
	case staffReply:
		field, list, party = "smb_message_echoes", "message_echoes", "to"
	case noise:
		list, party, content = "statuses", "recipient_id", `"status":"read"`
	case novelty:
		field = "account_update"
	case garbled:
		content = `"type":"text","text":7`
	}
	return fmt.Sprintf(`{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":%q,"value":{"messaging_product":"whatsapp",`+
		`"metadata":{"phone_number_id":"%d"},%q:[{%q:%q,"id":%q,"timestamp":"%d",%s}]}}]}]}`, field, 7000+p.thread, list, party, a.chatID(p), id, p.at.Unix(), content)
}

func (whatsAppAPI) sign(header http.Header, body, secret string, _ time.Time) {
	header.Set("X-Hub-Signature-256", "sha256="+hexHMAC(secret, body))
}

func (a whatsAppAPI) serve(mux *http.ServeMux, w *wire) {
	a.serveExtras(mux, w)
	mux.Handle("POST /api/{number}/messages", w.withBearer(func(res http.ResponseWriter, r *http.Request) {
		m := strictly[struct {
			whatsAppContent
			Product               string `json:"messaging_product"`
			To, Recipient, Status string
			Message               string                `json:"message_id"`
			Typing                struct{ Type string } `json:"typing_indicator"`
		}](w, r)
		person := cmp.Or(m.To, m.Recipient)
		conversation := "whatsapp:" + person + ":" + r.PathValue("number")
		shown, valid := m.shows(w)
		switch {
		case m.Product == "whatsapp" && m.Status == "read" && m.Typing.Type == "text" && strings.HasPrefix(m.Message, "wamid."):
			w.sign("whatsapp:" + strings.Split(m.Message, ".")[1] + ":" + r.PathValue("number"))
			answer(res, 200, `{"success":true}`)
		case m.Product != "whatsapp" || !valid:
			answer(res, 400, `{"error":{"message":"(#100) Invalid parameter","type":"OAuthException","code":100}}`)
		case w.send(res, conversation, conversation, shown, 0):
			answer(res, 200, fmt.Sprintf(`{"messaging_product":"whatsapp","messages":[{"id":"wamid.out.%s.%d"}]}`, person, w.accepted(conversation)))
		}
	}))
	mux.Handle("GET /api/555", w.withBearer(answering(`{"url":"`+w.url+`/attachments/555","mime_type":"image/jpeg"}`)))
	mux.Handle("GET /attachments/555", w.withBearer(answering(imageBytes)))
}

// accepted counts a conversation's messages. Every stand-in numbers them by it.
func (w *wire) accepted(conversation string) (n int) {
	w.chat(conversation, func(c *chatLog) { n = len(c.texts) })
	return n
}

func (whatsAppAPI) refuse(w http.ResponseWriter, f fault) {
	switch f {
	case throttled:
		answer(w, 400, `{"error":{"message":"(#131056) Pair rate limit hit","code":131056}}`)
	case blocked:
		answer(w, 400, `{"error":{"message":"(#131047) Re-engagement message","code":131047}}`)
	default:
		answer(w, 401, `{"error":{"message":"Error validating access token: `+channelToken+`","type":"OAuthException","code":190}}`)
	}
}

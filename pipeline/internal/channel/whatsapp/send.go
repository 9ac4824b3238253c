package whatsapp

import (
	"context"
	"regexp"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// kinds names the kind of message for each type of file that WhatsApp takes.
var kinds = map[string]string{
	"image/jpeg": "image", "image/png": "image", "video/mp4": "video", "video/3gpp": "video",
	"audio/aac": "audio", "audio/amr": "audio", "audio/mpeg": "audio", "audio/mp4": "audio", "audio/ogg": "audio",
	"text/plain": "document", "application/pdf": "document", "application/msword": "document",
	"application/vnd.ms-excel": "document", "application/vnd.ms-powerpoint": "document",
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document":   "document",
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":         "document",
	"application/vnd.openxmlformats-officedocument.presentationml.presentation": "document",
}

func takes(f channel.Form) bool {
	if f.File != nil {
		return kinds[f.File.Type] != ""
	}
	return len(f.Buttons) == 0 || channel.Length(f.Text) <= longestBody && !slices.ContainsFunc(f.Buttons, titleOver(longestDescription))
}

type attached struct {
	ID       string `json:"id,omitempty"`
	Link     string `json:"link,omitempty"`
	Filename string `json:"filename,omitempty"`
}

type template struct {
	Name       string            `json:"name"`
	Language   map[string]string `json:"language"`
	Components []component       `json:"components,omitempty"`
}

type component struct {
	Type       string              `json:"type"`
	Parameters []map[string]string `json:"parameters"`
}

// refusedSpace matches the white space that Meta refuses in a parameter: a line break, a tab, or more than four spaces.
var refusedSpace = regexp.MustCompile(`\s*[\t\n\v\f\r\x{85}\x{2028}\x{2029}][\s\v\x{85}\x{2028}\x{2029}]*| {5,}`)

func templateOf(named chat.Template) *template {
	t := &template{Name: named.Name, Language: map[string]string{"code": named.Language}}
	body := component{Type: "body"}
	for _, text := range named.Parameters {
		body.Parameters = append(body.Parameters, map[string]string{"type": "text", "text": refusedSpace.ReplaceAllString(text, " ")})
	}
	if len(body.Parameters) > 0 {
		t.Components = []component{body}
	}
	return t
}

// Send posts a message. WhatsApp has no switch for its markup, and never refuses it.
func (w whatsapp) Send(ctx context.Context, to channel.Address, f channel.Form) (_ string, err error) {
	var r request
	switch {
	case !hasNumber(to):
		return "", noNumber()
	case f.Template != nil:
		r = request{Type: "template", Template: templateOf(*f.Template)}
	case f.File != nil:
		if r, err = w.fileRequest(ctx, to, *f.File); err != nil {
			return "", channel.SafeToRepeat(err)
		}
	case len(f.Buttons) > 0:
		r = request{Type: "interactive", Interactive: interactiveOf(f.Text, f.Buttons)}
	default:
		r = request{Type: "text", Text: map[string]string{"body": f.Text}}
	}
	if digits.MatchString(to.Chat) {
		r.To = to.Chat
	} else {
		r.Recipient = to.Chat
	}
	sent, err := w.post(ctx, to, r)
	if len(sent.Messages) == 0 {
		return "", err
	}
	return sent.Messages[0].ID, err
}

// fileRequest returns the message that shows a file. It uploads one that has no URL.
func (w whatsapp) fileRequest(ctx context.Context, to channel.Address, file chat.Attachment) (request, error) {
	a := &attached{Link: file.URL}
	if file.URL == "" {
		fields := map[string]string{"messaging_product": "whatsapp", "type": file.Type}
		stored, err := answerOf(w.api.Upload(ctx, w.api.URL.JoinPath(to.Account, "media"), fields, "file", file))
		if err != nil {
			return request{}, err
		}
		a.ID = stored.ID
	}
	r := request{Type: kinds[file.Type]}
	switch r.Type {
	case "image":
		r.Image = a
	case "video":
		r.Video = a
	case "audio":
		r.Audio = a
	default:
		a.Filename = file.Name
		r.Document = a
	}
	return r, nil
}

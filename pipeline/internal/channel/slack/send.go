package slack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// These are Block Kit's limits, in characters.
const (
	longestTitle    = 75
	longestImageURL = 3000
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif"}

// takes leaves out a long title, and any URL but that of an image which Slack shows.
func takes(f channel.Form) bool {
	if f.File != nil && f.File.URL != "" {
		return slices.Contains(imageTypes, f.File.Type) && len(f.File.URL) <= longestImageURL
	}
	return !slices.ContainsFunc(f.Buttons, func(b chat.Button) bool { return channel.Length(b.Title) > longestTitle })
}

// element is a block, or a part of one, to be sent.
type element struct {
	Type     string     `json:"type"`
	Elements []element  `json:"elements,omitempty"`
	Text     *plainText `json:"text,omitempty"`
	Action   string     `json:"action_id,omitempty"`
	Value    string     `json:"value,omitempty"`
	Image    string     `json:"image_url,omitempty"`
	Alt      string     `json:"alt_text,omitempty"`
}

type plainText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

// blocksOf returns what shows an image or buttons. Beside blocks, a message's text appears only in notifications.
func blocksOf(f channel.Form) []element {
	if f.File != nil {
		return []element{{Type: "image", Image: f.File.URL, Alt: f.File.Name}}
	}
	if len(f.Buttons) == 0 {
		return nil
	}
	actions := element{Type: "actions"}
	for _, b := range f.Buttons {
		actions.Elements = append(actions.Elements, element{Type: "button", Text: &plainText{Type: "plain_text", Text: b.Title}, Action: b.ID, Value: b.ID})
	}
	return []element{actions}
}

// Send posts a message, with no mentions or previews. Slack gives no id for the message that shares an upload.
func (s *slack) Send(ctx context.Context, to channel.Address, f channel.Form) (string, error) {
	if f.File != nil && f.File.URL == "" {
		return "", s.share(ctx, to, *f.File)
	}
	sent, err := answerOf(channel.Post(ctx, s.api, s.api.URL.JoinPath("chat.postMessage"), struct {
		Channel     string    `json:"channel"`
		Thread      string    `json:"thread_ts,omitempty"`
		Text        string    `json:"text"`
		Blocks      []element `json:"blocks,omitempty"`
		Markup      bool      `json:"mrkdwn"`
		LinkNames   bool      `json:"link_names"`
		UnfurlLinks bool      `json:"unfurl_links"`
		UnfurlMedia bool      `json:"unfurl_media"`
	}{Channel: to.Chat, Thread: to.Thread, Text: f.Text, Blocks: blocksOf(f), Markup: f.Rich}))
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
		refusal.Markup = f.Rich && slices.Contains(markupErrors, sent.Error)
	}
	return sent.TS, err
}

func (s *slack) share(ctx context.Context, to channel.Address, file chat.Attachment) error {
	id, err := s.upload(ctx, file)
	if err != nil {
		return channel.SafeToRepeat(err)
	}
	_, err = answerOf(channel.Post(ctx, s.api, s.api.URL.JoinPath("files.completeUploadExternal"), struct {
		Files   []map[string]string `json:"files"`
		Channel string              `json:"channel_id"`
		Thread  string              `json:"thread_ts,omitempty"`
	}{[]map[string]string{{"id": id, "title": file.Name}}, to.Chat, to.Thread}))
	return err
}

func (s *slack) upload(ctx context.Context, file chat.Attachment) (id string, err error) {
	slot, err := answerOf(s.get(ctx, "files.getUploadURLExternal", url.Values{"filename": {file.Name}, "length": {strconv.Itoa(len(file.Data))}}))
	if err != nil {
		return "", err
	}
	to, err := s.api.Within(slot.UploadURL, "slack.com")
	if err != nil {
		return "", err
	}
	res, err := s.api.Upload(ctx, to, nil, "filename", file)
	if err == nil && res.Status != http.StatusOK {
		err = res.Refusal(fmt.Sprint("the upload answered ", res.Status))
	}
	return slot.FileID, err
}

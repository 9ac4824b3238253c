package journal

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// Attachment is a file that came with a message. With neither URL nor Data, a model is only told of it.
type Attachment struct {
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
	URL  string `json:"url,omitempty"`
	Data []byte `json:"data,omitempty"`
}

// Validate checks everything but the size.
func (a Attachment) Validate() error {
	if mediaType, _, err := mime.ParseMediaType(a.Type); err != nil || !strings.Contains(mediaType, "/") {
		return errors.New(`its "type" is not a media type; give one such as image/jpeg`)
	}
	if a.URL != "" {
		u, err := url.Parse(a.URL)
		if err != nil || u.Scheme != "https" && u.Scheme != "http" || len(a.URL) > limits.AttachmentURL || len(a.Data) > 0 {
			return fmt.Errorf(`give either its "data", or an http or https "url" of up to %d bytes`, limits.AttachmentURL)
		}
	}
	return cmp.Or(validateLabel("its type", a.Type), validateLabel("its name", a.Name))
}

// Sniffed gives an image the type that its bytes show, since senders often declare another.
func (a Attachment) Sniffed() Attachment {
	if detected := http.DetectContentType(a.Data); strings.HasPrefix(detected, "image/") {
		a.Type = detected
	}
	return a
}

// Attachments are those of one message.
type Attachments []Attachment

// UnmarshalJSON stops at the first one past the limit, which is enough for [Message.CheckSize] to refuse the message.
func (a *Attachments) UnmarshalJSON(data []byte) (err error) {
	if *a, err = jsontext.List[Attachment](data, limits.Attachments); errors.Is(err, jsontext.ErrTooMany) {
		return nil
	}
	return err
}

package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// ValidateAttachment checks everything but the size.
func ValidateAttachment(a chat.Attachment) error {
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

// ErrNoFile means that an attachment's content cannot be had. With ErrNotKept, that is because the log has no way to it.
var (
	ErrNoFile  = errors.New("no such file")
	ErrNotKept = fmt.Errorf("%w: the conversation has no attachment with that id, or only its name; take the id from a turn", ErrNoFile)
)

// ErrFileTooLarge means that an attachment has more bytes than its reader takes.
var ErrFileTooLarge = errors.New("the file is too large")

// FileID names an attachment by the sequence of its message, say or outcome, and its index there.
type FileID struct {
	Message uint64
	Index   int
}

func (id FileID) String() string { return fmt.Sprintf("%d-%d", id.Message, id.Index) }

// ParseFileID is the inverse of String. It returns the zero id, which names nothing, for any other text.
func ParseFileID(s string) (id FileID) {
	if _, err := fmt.Sscanf(s, "%d-%d", &id.Message, &id.Index); err != nil || id.Index < 0 || id.String() != s {
		return FileID{}
	}
	return id
}

// AttachmentsOf returns the files of a message, a say or a reply.
func AttachmentsOf(body Body) []chat.Attachment {
	switch body := body.(type) {
	case Message:
		return body.Attachments
	case Say:
		return body.Attachments
	case Outcome:
		return body.Attachments
	}
	return nil
}

// Attachments are those of one message.
type Attachments []chat.Attachment

// UnmarshalJSON stops at the first one past the limit, which is enough for [Message.CheckSize] to refuse the message.
// It reads each where it lies, since a decoder would copy a large file several times.
func (a *Attachments) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]chat.Attachment)(a)) // It takes null, and says what else it has found.
	}
	*a = Attachments{}
	for item := range jsontext.Items(data) {
		var file chat.Attachment
		if err := file.UnmarshalJSON(item); err != nil {
			return err
		}
		if *a = append(*a, file); len(*a) > limits.Attachments {
			break
		}
	}
	return nil
}

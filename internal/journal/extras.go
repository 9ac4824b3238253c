package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// CheckExtras reports the first of the extras that cannot be sent beside a text.
func CheckExtras(x chat.Extras, text string) error {
	named := func(kind string, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
		return nil
	}
	return cmp.Or(
		named("buttons", checkButtons(x.Buttons)),
		named("data", CheckJSON(x.Data, limits.ReplyData)),
		named("template", checkTemplate(x.Template)),
		named("attachments", checkFiles(x.Attachments, text)),
	)
}

// CheckJSON reports a value that is not JSON within a limit. An empty one is none.
func CheckJSON(value json.RawMessage, limit int) error {
	if len(value) > limit {
		return fmt.Errorf("it has %d bytes; shorten it to %d", len(value), limit)
	}
	if len(value) > 0 && (!json.Valid(value) || !utf8.Valid(value)) {
		return errors.New("it is not JSON; encode it so")
	}
	return nil
}

func checkButtons(buttons []chat.Button) error {
	if len(buttons) > limits.Buttons {
		return fmt.Errorf("there are %d; send at most %d", len(buttons), limits.Buttons)
	}
	for i, b := range buttons {
		if strings.TrimSpace(b.ID) == "" || strings.TrimSpace(b.Title) == "" || len(b.ID) > limits.ButtonID {
			return fmt.Errorf(`send a list like [{"id": "cancel:77", "title": "Cancel"}], with ids of up to %d bytes`, limits.ButtonID)
		}
		if slices.ContainsFunc(buttons[:i], func(other chat.Button) bool { return other.ID == b.ID }) {
			return fmt.Errorf("two have the id %q; give each its own", b.ID)
		}
		if err := cmp.Or(validateLabel("an id", b.ID), validateLabel("a title", b.Title)); err != nil {
			return err
		}
	}
	return nil
}

func checkTemplate(t *chat.Template) error {
	if t == nil {
		return nil
	}
	if encoded, _ := jsontext.Marshal(t); t.Name == "" || t.Language == "" || len(encoded) > limits.Metadata {
		return fmt.Errorf(`send one like {"name": "follow_up", "language": "en", "parameters": ["Ann"]}, of up to %d bytes`, limits.Metadata)
	}
	return nil
}

func checkFiles(files []chat.Attachment, text string) error {
	if len(files) == 0 {
		return nil
	}
	if len(files) > limits.Attachments {
		return fmt.Errorf("there are %d; send at most %d", len(files), limits.Attachments)
	}
	for _, a := range files {
		if err := ValidateAttachment(a); err != nil {
			return err
		}
		if a.URL == "" && len(a.Data) == 0 {
			return errors.New(`give each its "url" or its "data"`)
		}
	}
	encodedFiles, _ := jsontext.Marshal(files) // Neither can fail.
	encodedText, _ := jsontext.Marshal(text)
	if size := len(encodedFiles) + len(encodedText); size > limits.ReplyText {
		return fmt.Errorf("with the text they have %d bytes as JSON, and a reply may have %d; send a url in place of the data", size, limits.ReplyText)
	}
	return nil
}

// ButtonID is the id of the button that a person tapped.
type ButtonID string

// UnmarshalJSON takes anything but a button's id for none, since a producer may use the same name for a field of its own.
func (id *ButtonID) UnmarshalJSON(raw []byte) error {
	var s string
	if json.Unmarshal(raw, &s) == nil && len(s) <= limits.MessageID {
		*id = ButtonID(s)
	}
	return nil
}

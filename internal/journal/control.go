package journal

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
)

// ControlKind is what a [Control] does.
type ControlKind string

// The kinds of control.
const (
	Edit         ControlKind = "edit"
	Delete       ControlKind = "delete"
	Typing       ControlKind = "typing"
	PauseControl ControlKind = "pause"
	Resume       ControlKind = "resume"
	Stop         ControlKind = "stop"
	Reset        ControlKind = "reset"
	// Deliver ends the wait before a reply's next attempt.
	Deliver ControlKind = "deliver"
	// Dismiss says that a person has settled something by hand.
	Dismiss ControlKind = "dismiss"
	// Due brings a parked conversation to a worker, and changes nothing. The leader appends it.
	Due ControlKind = "due"
)

// Control is input from a producer that is not a message.
type Control struct {
	Kind ControlKind `json:"-"`
	ID   string      `json:"id,omitempty"`   // of the message to edit or delete
	Text string      `json:"text,omitempty"` // of an edit, or the reason for a pause
	For  string      `json:"for,omitempty"`  // how long a pause lasts; empty is until a resume
	// All makes a reset the one that begins an erase. It also ends all that is pending or unsent.
	All bool `json:"all,omitempty"`
	// Replaced marks the delete of a message that is stored again next, under the same id.
	Replaced bool `json:"replaced,omitempty"`
	// Failure is the outcome whose failure a dismiss settles.
	Failure uint64 `json:"failure,omitempty"`
	// Through makes a dismiss settle the asks of a [Wait] up to that entry.
	Through uint64 `json:"through,omitempty"`
	// Closes marks the pause of a conversation that staff have closed on its chat service.
	Closes bool `json:"closes,omitempty"`
	// Edited is when a chat service or a producer says that an edit was made, or that the conversation changed hands. It may be zero.
	Edited time.Time `json:"service_time,omitzero"`
}

// Erases reports whether c begins an erase.
func (c Control) Erases() bool { return c.Kind == Reset && c.All }

// IsWithStaff reports whether c is the pause that lasts for as long as a chat service has the conversation as the staff's.
func (c Control) IsWithStaff() bool {
	return c.Kind == PauseControl && c.For == "" && !c.Edited.IsZero()
}

// ControlIn returns the control that an entry is, or the pause that comes just before a staff reply. The reply
// and its pause are one entry, so no commit gets between them, and a repeat of the reply pauses nothing.
func ControlIn(body Body) (c Control, has bool) {
	if m, _ := body.(Message); m.Pause {
		return Control{Kind: PauseControl, For: m.PauseFor.String(), Text: "a member of staff replied"}, true
	}
	c, has = body.(Control)
	return c, has
}

// IsDue reports whether an entry's body is a [Due].
func IsDue(body Body) bool {
	c, _ := body.(Control)
	return c.Kind == Due
}

// format2Replaced is the text by which a delete of format 2 says [Control.Replaced].
const format2Replaced = "an edit addressed it to the bot, so it is stored again"

// ParseControl reads a control's body, which may be empty if it needs no fields.
func ParseControl(kind ControlKind, data []byte) (c Control, err error) {
	var fields struct {
		Control
		ID ID `json:"id"`
	}
	if len(bytes.TrimSpace(data)) > 0 {
		err = parseObject(data, &fields, `{"id": "m1", "text": "for four"}`)
	}
	c = fields.Control
	c.Kind, c.ID = kind, string(fields.ID)
	if kind == Delete && c.Text == format2Replaced {
		c.Replaced, c.Text = true, ""
	}
	if err != nil {
		return c, err
	}
	return c, c.Validate()
}

// Validate checks that c has what its kind needs.
func (c Control) Validate() error {
	switch c.Kind {
	case Edit, Delete:
		if c.ID == "" {
			return errors.New(`it names no message; give the message's "id"`)
		}
		if c.Kind == Delete {
			return validateID(c.ID)
		}
		return Message{Message: chat.Message{ID: c.ID, Text: c.Text}}.Validate()
	case PauseControl:
		if c.For != "" && c.Duration() <= 0 {
			return fmt.Errorf(`"for" is %.40q; give a duration with its unit, such as 30m, or leave it out`, c.For)
		}
	case Typing, Resume, Stop, Reset, Deliver, Dismiss, Due:
	default:
		return fmt.Errorf("%s is %.40q; use edit, delete, typing, pause, resume, stop, reset, deliver or dismiss", kindHeader, c.Kind)
	}
	return nil
}

// Duration parses For, or returns 0.
func (c Control) Duration() time.Duration {
	d, _ := time.ParseDuration(c.For)
	return d
}

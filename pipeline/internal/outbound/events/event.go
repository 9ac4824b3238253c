package events

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// eventType is what has happened.
type eventType string

const (
	messageType    eventType = "message"
	transcriptType eventType = "transcript"
	editType       eventType = "edit"
	deleteType     eventType = "delete"
	replyType      eventType = "reply"
	failureType    eventType = "failure"
	pauseType      eventType = "pause"
	resumeType     eventType = "resume"
	erasureType    eventType = "erasure"
)

// event is the body of a post. Its type says which of the optional fields it has.
type event struct {
	ID           string    `json:"id"`
	Type         eventType `json:"type"`
	Conversation string    `json:"conversation"`
	Seq          uint64    `json:"seq"`
	At           time.Time `json:"at"`

	Message *chat.Message `json:"message,omitempty"`
	Reply   *chat.Reply   `json:"reply,omitempty"`
	Failure *failure      `json:"failure,omitempty"`
	Pause   *pause        `json:"pause,omitempty"`
}

type failure struct {
	Stage   journal.Stage `json:"stage"`
	Turn    string        `json:"turn,omitempty"`
	Answers []string      `json:"answers,omitempty"`
	Error   string        `json:"error,omitempty"`
	// Result is how a delivery ended, and Heard says that a chat service took the reply all the same.
	Result journal.Delivery `json:"result,omitempty"`
	Heard  bool             `json:"heard,omitempty"`
}

// bounced is the result of a delivery that a receiver first accepted, and later reported as failed.
const bounced journal.Delivery = "bounced"

type pause struct {
	By     string    `json:"by"` // "control" or "agent"
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// referenceOf returns the sequence of the earlier entry that a body's events describe, or 0.
func referenceOf(body journal.Body) uint64 {
	switch body := body.(type) {
	case journal.Receipt:
		if endsInFailure(body) {
			return body.Reply
		}
	case journal.Bounce:
		return body.Reply
	case journal.Transcript:
		return body.Message
	}
	return 0
}

func endsInFailure(r journal.Receipt) bool { return r.Final() && r.Result != journal.Delivered }

// eventsOf returns an entry's events in order. Referenced is the body at [referenceOf], or nil if that is gone.
func eventsOf(key names.Key, entry journal.Entry, referenced journal.Body) []event {
	var events []event
	outcome, _ := referenced.(journal.Outcome)
	if c, isControl := journal.ControlIn(entry.Body); isControl {
		events = controlEvents(c, entry.At)
	}
	switch body := entry.Body.(type) {
	case journal.Message:
		if body.Retry.Seq == 0 { // An operator's retry stores a copy of a message that has had its event.
			events = append(events, event{Type: messageType, Message: &body.Message})
		}
	case journal.Transcript:
		if message, found := referenced.(journal.Message); found && body.Text != "" {
			events = []event{{Type: transcriptType, Message: &chat.Message{ID: message.ID, Text: body.Text}}}
		}
	case journal.Outcome:
		events = outcomeEvents(key, entry.Seq, body)
	case journal.Receipt:
		if endsInFailure(body) {
			f := failure{Stage: journal.DeliveryStage, Turn: outcome.ID, Answers: outcome.Answers, Error: body.Cause(), Result: body.Result, Heard: body.Heard}
			events = []event{{Type: failureType, Failure: &f}}
		}
	case journal.Bounce:
		f := failure{Stage: journal.DeliveryStage, Turn: body.Turn, Answers: outcome.Answers, Error: body.Error, Result: bounced}
		events = []event{{Type: failureType, Failure: &f}}
	}
	return stamped(events, key, entry.Seq, entry.At)
}

func controlEvents(c journal.Control, at time.Time) []event {
	switch c.Kind {
	case journal.Edit:
		return []event{{Type: editType, Message: &chat.Message{ID: c.ID, Text: c.Text}}}
	case journal.Delete:
		return []event{{Type: deleteType, Message: &chat.Message{ID: c.ID}}}
	case journal.Resume:
		return []event{{Type: resumeType}}
	case journal.PauseControl:
		p := pause{By: "control", Reason: c.Text}
		if length := c.Duration(); length > 0 {
			p.Until = at.Add(length).UTC()
		}
		return []event{{Type: pauseType, Pause: &p}}
	default:
		return nil
	}
}

func outcomeEvents(key names.Key, seq uint64, o journal.Outcome) (events []event) {
	if o.Result == journal.Failed {
		f := failure{Stage: journal.TurnStage, Turn: o.ID, Answers: o.Answers, Error: o.Error}
		events = append(events, event{Type: failureType, Failure: &f})
	}
	if o.HasReply() {
		events = append(events, event{Type: replyType, Reply: new(o.Reply(key, seq))})
	}
	if o.Effects.Pause && o.Pause != nil {
		events = append(events, event{Type: pauseType, Pause: &pause{By: "agent", Until: o.Pause.Until.UTC(), Reason: o.Pause.Why}})
	}
	return events
}

// stamped fills in the fields that every event has. They depend only on the entry, so each retry has the
// same. The id covers the time too, because a stream that has been restored uses sequences again.
func stamped(events []event, key names.Key, seq uint64, at time.Time) []event {
	for i := range events {
		e := &events[i]
		e.Conversation = key.Conversation()
		e.Seq = seq
		e.At = at.UTC()
		digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %d", seq, i, at.UnixNano()))
		e.ID = fmt.Sprintf("evt_%x", digest[:12])
	}
	return events
}

// Package intake is the one way into a conversation's log. Whichever interface
// input comes by, it is validated, admitted, charged to the storage and appended here.
//
// Deduplicating and storing are one write, so after an error it is always safe
// to send input again under the same id.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/sweep"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/tracing"
)

// Every error wraps one of these. Package ingest exports them, and says what they mean.
var (
	ErrInvalid     = errors.New("invalid input")
	ErrTooLarge    = errors.New("message too large")
	ErrNotFound    = errors.New("no such message")
	ErrErased      = errors.New("id of an erased message")
	ErrTooMany     = errors.New("too many messages")
	ErrUnavailable = errors.New("storage unavailable")
)

// Storage counts what is about to be stored. Package store describes its methods, and is not imported so that ingest links no server.
type Storage interface {
	Log() journal.Log
	Charge(bytes int) error
	Fits(ctx context.Context, bytes int) error
	Refund(bytes int)
	OutcomeBytes() int
}

// Intake stores input. It is safe for concurrent use.
type Intake struct {
	log        journal.Log
	store      Storage // nil in a program that runs no pipeline, and so cannot tell how full the storage is
	duplicates func()
	bounces    func(receiver string)
	flood      *floodGuard // nil for input that cannot be refused for coming too fast
	pacer      *pacer
	relays     bool
	ownChannel bool
	about      uint64 // see [Intake.About]
	// uploading is held while an upload is stored, so that no other takes the room that has been measured for it.
	uploading chan struct{}
}

// Direct returns an intake that leaves it to NATS to refuse input.
func Direct(log journal.Log) *Intake {
	return &Intake{log: log, duplicates: func() {}, uploading: make(chan struct{}, 1)}
}

// New returns an intake that refuses input when the storage is nearly full. It calls duplicates for each repeat that it drops.
func New(s Storage, duplicates func()) *Intake {
	return &Intake{log: s.Log(), store: s, duplicates: duplicates, uploading: make(chan struct{}, 1)}
}

// Paced returns a copy that opens only so many turns a second, while more than that many are open.
func (in Intake) Paced(open func() int, perSecond int) *Intake {
	in.pacer = newPacer(open, perSecond)
	return &in
}

// Limited returns a copy that also refuses a conversation's flood.
func (in Intake) Limited(limits Limits) *Intake {
	in.flood = newFloodGuard(limits, in.log)
	return &in
}

// Relaying returns a copy for a chat service. Its repeat of what has been erased is a duplicate, even after a restart.
func (in Intake) Relaying() *Intake {
	in.relays = true
	return &in
}

// ForOwnChannel returns a copy whose [Intake.Message] takes each message for one that a producer relays from a chat service.
func (in Intake) ForOwnChannel() *Intake {
	in.ownChannel = true
	return &in
}

// Message stores m, unless its id was stored before.
func (in *Intake) Message(ctx context.Context, conversation string, m journal.Message) (chat.Ack, error) {
	if in.ownChannel {
		in = in.Relaying()
	}
	return in.MessageUnder(ctx, conversation, m, m.ID)
}

// MessageUnder stores m under once, which is the key by which NATS drops a repeat.
// If the earlier message with that key has been erased, m is refused.
func (in *Intake) MessageUnder(ctx context.Context, conversation string, m journal.Message, once string) (chat.Ack, error) {
	ack, err := in.MessageOnce(ctx, conversation, m, once)
	if err != nil {
		return chat.Ack{}, err
	}
	return in.unlessErased(ctx, ack)
}

// MessageOnce is [Intake.MessageUnder], except that the repeat of an erased message is a duplicate like any other.
// It is for a sender that never uses a key twice, and that would only retry after a refusal, as a chat service does.
func (in *Intake) MessageOnce(ctx context.Context, conversation string, m journal.Message, once string) (chat.Ack, error) {
	invalid := m.Validate()
	m, contents := m.SetApart()
	key, err := validate(conversation, invalid, m.CheckSize())
	if err != nil {
		return chat.Ack{}, err
	}
	if !isAlwaysLetIn(m) {
		if err := in.flood.checkRate(key); err != nil {
			return chat.Ack{}, err
		}
	}
	if m.NeedsAnswer() {
		in.pacer.await(ctx, key)
	}
	m.Trace = tracing.Of(ctx)
	var ack chat.Ack
	if contents == nil {
		ack, err = in.add(ctx, key, m, once)
	} else {
		ack, err = in.addWithUpload(ctx, key, m, contents, once)
	}
	if err == nil {
		ack.ID = cmp.Or(m.ID, journal.DefaultID(ack.Seq))
	}
	return ack, err
}

// Control stores c. If it names a message, the conversation must have that.
func (in *Intake) Control(ctx context.Context, conversation string, c journal.Control) (chat.Ack, error) {
	return in.ControlOnce(ctx, conversation, c, "")
}

// ControlOnce stores c, unless a control with the key once was stored before. A chat service
// may report a change before the message itself, so with a key that message is not looked for.
func (in *Intake) ControlOnce(ctx context.Context, conversation string, c journal.Control, once string) (chat.Ack, error) {
	key, err := validate(conversation, c.Validate(), journal.Message{Message: chat.Message{Text: c.Text}}.CheckSize())
	// A pause, a stop and their like must get through a flood.
	if err == nil && (c.Kind == journal.Edit || c.Kind == journal.Delete || c.Kind == journal.Typing) {
		err = in.flood.checkRate(key)
	}
	if err == nil && c.ID != "" && once == "" {
		err = in.Find(ctx, key, c.ID)
	}
	if err != nil {
		return chat.Ack{}, err
	}
	if once == "" && !c.Edited.IsZero() { // A channel has looked already.
		if newer, err := in.newerEdit(ctx, key, c); err != nil || newer.Duplicate {
			return newer, err
		}
	}
	ack, err := in.add(ctx, key, c, once)
	if err == nil {
		ack.ID = c.ID
	}
	if err == nil && c.Kind == journal.Delete && in.store != nil {
		_ = sweep.Deleted(ctx, in.log, key) // No reader gets the files now, and the next sweep tries again.
	}
	return ack, err
}

// Say stores s, unless its id was stored before. If that say has been erased, s is refused.
func (in *Intake) Say(ctx context.Context, conversation string, s journal.Say) (chat.Ack, error) {
	key, err := validate(conversation, s.Validate(), nil)
	if err == nil {
		err = in.flood.checkRate(key)
	}
	if err != nil {
		return chat.Ack{}, err
	}
	var once string
	if s.ID != "" {
		once = "say " + s.ID
	}
	s.Trace = tracing.Of(ctx)
	ack, err := in.add(ctx, key, s, once)
	if err != nil {
		return chat.Ack{}, err
	}
	ack.ID = cmp.Or(s.ID, journal.DefaultID(ack.Seq))
	return in.unlessErased(ctx, ack)
}

// HandOver stores a request to give a paused conversation to the staff of its chat service, unless one with the key once was stored before.
func (in *Intake) HandOver(ctx context.Context, key names.Key, once string) error {
	_, err := in.add(ctx, key, journal.Say{Handover: true}, "handover "+once)
	return err
}

func validate(conversation string, invalid, tooLarge error) (names.Key, error) {
	key, err := names.KeyOf(conversation)
	if err = cmp.Or(err, invalid); err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if tooLarge != nil {
		return "", fmt.Errorf("%w: %w", ErrTooLarge, tooLarge)
	}
	return key, nil
}

// encode returns an entry as it is stored, and reports whether it is the repeat of a relayed one that has been erased.
func (in *Intake) encode(ctx context.Context, key names.Key, body journal.Body, once string) (msg *nats.Msg, erased bool, err error) {
	msg, err = in.log.Encode(key, body, once)
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if !in.relays || once == "" {
		return msg, false, nil
	}
	msg.Header.Set(journal.RelayedHeader, "true")
	erased, err = in.log.WasErased(ctx, msg)
	if err != nil {
		return nil, false, unconfirmed(err)
	}
	if erased {
		in.duplicates()
	}
	return msg, erased, nil
}

func (in *Intake) add(ctx context.Context, key names.Key, body journal.Body, once string) (chat.Ack, error) {
	msg, erased, err := in.encode(ctx, key, body, once)
	if err != nil || erased {
		return chat.Ack{Duplicate: erased}, err
	}
	charged, refusal := in.admit(ctx, key, body, msg.Size())
	if refusal != nil {
		return in.unlessStored(ctx, msg, refusal)
	}
	return in.publish(ctx, msg, charged)
}

// publish stores an entry that has been admitted. It refunds the charge unless the entry is new.
func (in *Intake) publish(ctx context.Context, msg *nats.Msg, charged int) (chat.Ack, error) {
	stored, err := in.append(ctx, msg)
	if in.store != nil && (err != nil || stored.Duplicate) {
		in.store.Refund(charged)
	}
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return chat.Ack{}, fmt.Errorf("%w: as JSON it is over NATS's max_payload; send the text and the attachments as two messages", ErrTooLarge)
	case errors.Is(err, ErrNotFound):
		return chat.Ack{}, err
	case err != nil:
		return chat.Ack{}, unconfirmed(err)
	case stored.Duplicate:
		in.duplicates()
	}
	return chat.Ack{Seq: stored.Sequence, Duplicate: stored.Duplicate}, nil
}

// admit charges an entry of that size to the storage, with the outcome that it will need.
func (in *Intake) admit(ctx context.Context, key names.Key, body journal.Body, size int) (charged int, err error) {
	if in.store == nil || isAlwaysLetIn(body) {
		return 0, nil
	}
	if err := in.flood.checkWaiting(ctx, key, body); err != nil {
		return 0, err
	}
	if journal.IsInput(body) {
		size += in.store.OutcomeBytes()
	}
	if err := in.store.Charge(size); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return size, nil
}

// isAlwaysLetIn reports whether a body is a control that only ends or removes something, or a small staff reply that pauses.
func isAlwaysLetIn(body journal.Body) bool {
	c, isControl := journal.ControlIn(body)
	return isControl && c.Kind != journal.Edit && c.Kind != journal.Typing && journal.Weight(body) == 0
}

// unlessStored lets the repeat of a stored entry through, since a refusal would tell its producer that it will not be answered.
func (in *Intake) unlessStored(ctx context.Context, msg *nats.Msg, refusal error) (chat.Ack, error) {
	if id := msg.Header.Get(jetstream.MsgIDHeader); id != "" {
		if seq, _ := stream.LookUp(ctx, in.log.JetStream, msg.Subject, id); seq > 0 {
			in.duplicates()
			return chat.Ack{Seq: seq, Duplicate: true}, nil
		}
	}
	return chat.Ack{}, refusal
}

// unlessErased refuses a duplicate whose first copy is gone. NATS remembers an id for the dedupe window, whatever becomes
// of its entry. Nothing is left to tell a retry, which must not be stored, from something new, which must not be lost.
func (in *Intake) unlessErased(ctx context.Context, ack chat.Ack) (chat.Ack, error) {
	if !ack.Duplicate {
		return ack, nil
	}
	if ack.Seq == 0 { // Only the digest of a relayed id is left.
		return chat.Ack{}, refusalOfErased(ack.ID)
	}
	switch stored, err := in.log.Has(ctx, ack.Seq); {
	case err != nil && errors.Is(in.log.JetStream.Conn().LastError(), nats.ErrPermissionViolation):
		return ack, nil // A producer that may only publish learns what a plain publish would.
	case err != nil:
		return chat.Ack{}, unconfirmed(err)
	case !stored:
		return chat.Ack{}, refusalOfErased(ack.ID)
	}
	return ack, nil
}

func refusalOfErased(id string) error {
	return fmt.Errorf("%w: nothing was stored, because %q was used for one that has since been removed; if this is a new one, give it a new id", ErrErased, id)
}

func unconfirmed(cause error) error {
	return fmt.Errorf("%w: NATS did not confirm it (%w); send it again, under the same id", ErrUnavailable, cause)
}

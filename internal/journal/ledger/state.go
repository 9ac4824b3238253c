package ledger

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Input is a message and its place in the log.
type Input struct {
	Seq uint64
	At  time.Time
	journal.Message
	// Transcript is what its audio says, in the words of a prompt. It is empty until that has been transcribed.
	Transcript string
	// Wake is set if it is a wake-up, and so has no message but for its metadata.
	Wake *journal.Wake
}

// inputOf drops a producer's time that lies in the future, or all that is written until then would count as earlier.
// A chat service's time is kept, since it is then our own clock that is wrong.
func inputOf(entry journal.Entry, m journal.Message) Input {
	if !m.FromService && entry.IsFuture(m.Written) {
		m.Written = time.Time{}
	}
	return Input{Seq: entry.Seq, At: entry.At, Message: m}
}

// Saying is a [journal.Say] that is still to be sent, and its place in the log.
type Saying struct {
	Seq uint64
	At  time.Time
	journal.Say

	before int // the weight of the says before it
}

// Said returns the message's text, after its transcript.
func (in Input) Said() string { return withTranscript(in.Transcript, in.Text) }

// FirstSeq returns the message's original sequence, from before any retry.
func (in Input) FirstSeq() uint64 { return cmp.Or(in.Retry.Seq, in.Seq) }

// State is a conversation after its input has been applied.
type State struct {
	History []journal.Line
	Pause   *journal.Pause
	Recap   *journal.Recap
	// Wait is what the person is owed a human's answer to.
	Wait journal.Wait
	// Own is the JSON that the agent keeps, and Wake the wake-up that is waiting.
	Own     json.RawMessage
	Wake    *journal.Wake
	Pending []Input
	Says    []Saying
	// Deleted is the pending messages that were withdrawn.
	Deleted []Input
	// Writers is who has written.
	Writers journal.Writers
	// Active is when the person last wrote, edited or typed.
	Active time.Time
	// EarlyEnd is the first early end that still needs an outcome, or nil.
	EarlyEnd *EarlyEnd
	// Newest is the last input that needs an outcome, and Halt the last pause or stop. Either may be 0.
	Newest, Halt uint64
	// Stop is the last stop, or 0.
	Stop uint64
	// Erasing says that an erase has begun, so that nothing from before it may be sent.
	Erasing bool
	// Hurry is the last request to deliver now, or 0.
	Hurry uint64
	// Warm says that the first pending message came so soon after a model call that the model's cache should still have that prompt.
	Warm bool

	budget   Budget
	lastCall time.Time // when the model was last called, or zero
	erased   uint64    // the last erase, or 0
}

// EarlyEnd is a turn that ends with no model call, because of a stop, a pause, a delete or a resend.
type EarlyEnd struct {
	Seq    uint64 // of the entry that brought it about
	Result journal.Result
	Inputs []Input
	Resend *journal.Resend
}

func (s *State) apply(entry journal.Entry) {
	if journal.IsInput(entry.Body) {
		s.Newest = entry.Seq
	}
	if c, isControl := journal.ControlIn(entry.Body); isControl {
		s.applyControl(entry, c)
	}
	s.Wait = waitAfter(s.Wait, entry)
	switch body := entry.Body.(type) {
	case journal.Message:
		s.Writers = s.Writers.With(body.Writer(), body.ID)
		s.applyMessage(inputOf(entry, body))
	case journal.Resend:
		if len(s.Pending) == 0 && s.EarlyEnd == nil {
			s.EarlyEnd = &EarlyEnd{Seq: entry.Seq, Result: journal.Replied, Resend: &body}
		}
	case journal.Wake:
		s.applyMessage(Input{Seq: entry.Seq, At: entry.At, Message: journal.Message{Message: chat.Message{Metadata: body.Metadata}}, Wake: &body})
	case journal.Transcript:
		s.applyTranscript(body)
	case journal.Bounce:
		s.History = undelivered(s.History, body.Turn)
	}
}

func (s *State) applyMessage(in Input) {
	if !in.NeedsAnswer() {
		s.History = s.budget.Extend(s.History, in)
		return
	}
	if in.Retry.Seq > 0 { // A message that a pause had kept from the bot is history, until it is given to the bot.
		s.History = without(s.History, in.ID)
	}
	if len(s.Pending) == 0 {
		s.beginTurn(in.At)
	}
	s.Pending, s.Active, s.Wake = append(s.Pending, in), in.At, nil
	if s.Pause.Holds(in.At) {
		s.endPending(in.Seq, journal.TakenOver)
	}
}

// beginTurn cuts a history that the model's cache has lost, since all of it is then paid for in full.
// It goes by the log's times alone, so that every worker and every draft agrees.
func (s *State) beginTurn(at time.Time) {
	s.Warm = at.Sub(s.lastCall) < limits.CacheTime
	if !s.Warm {
		s.History = s.budget.Cut(s.History)
	}
}

func (s *State) applyControl(entry journal.Entry, c journal.Control) {
	switch c.Kind {
	case journal.Edit:
		s.edit(c, entry.At)
	case journal.Delete:
		s.delete(c.ID, entry.Seq)
	case journal.Typing:
		if len(s.Pending) > 0 {
			s.Active = entry.At
		}
	case journal.PauseControl:
		s.Halt, s.Wake = entry.Seq, nil
		s.Pause = LongerPause(s.Pause, entry.At, c.Duration(), text.Line(c.Text, limits.ErrorText))
		if c.IsWithStaff() {
			s.Pause = &journal.Pause{Why: s.Pause.Why, WithStaff: true, Closed: c.Closes}
		}
		s.endPending(entry.Seq, journal.TakenOver)
	case journal.Resume:
		if s.Pause != nil && entry.Seq > s.Pause.After {
			s.Pause = nil
		}
	case journal.Stop:
		s.Halt, s.Stop, s.Wake = entry.Seq, entry.Seq, nil
		s.endPending(entry.Seq, journal.Stopped)
	case journal.Reset:
		s.History, s.Own = nil, nil
		if c.All {
			s.erase(entry.Seq)
		}
		s.Recap = withMessages(s.Recap, func([]journal.Line) []journal.Line { return nil }) // A side effect has still happened.
	case journal.Deliver:
		s.Hurry = entry.Seq
	}
}

// erase leaves nothing but the early end of what was pending. That comes just before
// the erase, so that the erase also applies to the recap which its outcome will have.
func (s *State) erase(seq uint64) {
	s.endPending(seq-1, journal.Stopped)
	s.Recap, s.Pause, s.Wake, s.Says = nil, nil, nil, nil
	s.Writers = ""
	s.Erasing, s.erased = true, seq
}

// LongerPause adds a pause, which lasts until a resume if it has no length. It never shortens the current one.
func LongerPause(current *journal.Pause, at time.Time, length time.Duration, why string) *journal.Pause {
	switch {
	case length <= 0:
		return &journal.Pause{Why: why}
	case current.Holds(at.Add(length)):
		return current
	default:
		return &journal.Pause{Until: at.Add(length), Why: why}
	}
}

func (s *State) edit(c journal.Control, at time.Time) {
	for i, in := range s.Pending {
		if in.ID == c.ID && in.Text != c.Text {
			s.Pending[i].Text, s.Active = c.Text, at
		}
	}
	s.History = s.budget.trim(corrected(s.History, c.ID, c.Text))
	s.Recap = withMessages(s.Recap, func(lines []journal.Line) []journal.Line { return corrected(lines, c.ID, c.Text) })
}

func (s *State) delete(id string, seq uint64) {
	s.History = without(s.History, id)
	s.Writers = s.Writers.Without(id)
	s.Recap = withMessages(s.Recap, func(lines []journal.Line) []journal.Line { return without(lines, id) })
	withdrawn := func(in Input) bool { return in.ID == id }
	if !slices.ContainsFunc(s.Pending, func(in Input) bool { return !withdrawn(in) }) {
		s.endPending(seq, journal.Withdrawn)
	} else if i := slices.IndexFunc(s.Pending, withdrawn); i >= 0 {
		s.Deleted = append(s.Deleted, s.Pending[i])
		s.Pending = slices.DeleteFunc(s.Pending, withdrawn)
	}
}

func (s *State) endPending(seq uint64, result journal.Result) {
	if result == journal.TakenOver {
		s.History = s.budget.Extend(s.History, s.Pending...)
	}
	if result == journal.TakenOver && !s.Pause.Closed {
		s.Wait = withKept(s.Wait, s.Pending)
	}
	if s.EarlyEnd == nil && len(s.Pending) > 0 {
		s.EarlyEnd = &EarlyEnd{Seq: seq, Result: result, Inputs: s.Pending}
	}
	s.Pending = nil
}

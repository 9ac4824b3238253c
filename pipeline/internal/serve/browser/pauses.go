package browser

import (
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

// pauses tells a page when the bot is paused, and never why. A control tells it at once.
// Each outcome tells it again, since an agent pauses with no control, and a stream may begin anywhere in the log.
type pauses struct {
	told *journal.Pause
	// control is the sequence of the latest pause or resume. An outcome's snapshot from before that is out of date.
	control uint64
}

func (p *pauses) apply(entry journal.Entry) (event Event, visible bool) {
	switch body := entry.Body.(type) {
	case journal.Control:
		switch body.Kind {
		case journal.PauseControl:
			p.control = entry.Seq
			return p.tell(ledger.LongerPause(p.told, entry.At, body.Duration(), "")), true
		case journal.Resume:
			p.control = entry.Seq
			return p.tell(nil), true
		}
	case journal.Outcome:
		switch {
		case body.Through < p.control:
		case body.Pause.Holds(body.At):
			return p.tell(body.Pause), true
		case p.told != nil:
			return p.tell(nil), true
		}
	}
	return Event{}, false
}

func (p *pauses) tell(pause *journal.Pause) Event {
	p.told = pause
	if pause == nil {
		return Event{Kind: resumedEvent}
	}
	return Event{Kind: pausedEvent, Until: pause.Until}
}

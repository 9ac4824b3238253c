package turn

import (
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/backoff"
)

// Policy is the settings that decisions depend on.
type Policy struct {
	Quiet         time.Duration
	MaxWait       time.Duration
	MaxDiscards   int // negative: a stale draft is never let through
	ModelAttempts int
	// ModelRetryFor is how long a turn waits for a model that serves nobody.
	ModelRetryFor time.Duration
	// LastResort allows one call with no history and no images, before a turn fails of errors that name no cause.
	LastResort bool
	// RecallImages shows recent images again. It needs LastResort, or one image could fail the turns after its own.
	RecallImages bool
	// ReadsFiles shows the content of text files and PDFs, also in later turns. It needs LastResort too.
	ReadsFiles bool
	Transcribe bool
	History    ledger.Budget
	// HandsOver says that the conversation's chat service has staff, who get it after a pause of the agent's or a failed turn.
	HandsOver bool
	// Notice is what a person is told of a failed turn. With no text, they are not.
	Notice           journal.Notice
	DeliveryRetryFor time.Duration
	Speculate        bool
	Adaptive         bool // windows are learned, and Quiet is their mean
	PromptBytes      int  // of pending messages as JSON, for a model that takes only so much; or 0
}

// modelBackoff stays short, so that a turn notices soon when an outage is over.
var modelBackoff = backoff.Curve{First: 500 * time.Millisecond, Longest: 5 * time.Second}

// due is when a window closes: after a pause, or at the cap.
func (p Policy) due(opened, lastMessage time.Time) time.Time {
	return Earlier(lastMessage.Add(p.Quiet), opened.Add(p.MaxWait))
}

func (p Policy) protects(discards int) bool { return p.MaxDiscards >= 0 && discards >= p.MaxDiscards }

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

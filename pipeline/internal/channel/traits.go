package channel

import (
	"cmp"
	"math"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Traits are the fixed facts of a service. Only Name is needed: the zero value
// of the others describes a service that takes plain text, as fast as it comes.
type Traits struct {
	// Name begins the ids of its conversations and the names of its settings, and names it in routes, receipts and metrics.
	Name string
	// HasAccounts says that one token serves several accounts, so that each [Address] names one.
	HasAccounts bool
	// Markup is how it writes styles, and how long a message may be.
	Markup markup.Dialect
	// Takes reports whether a form with buttons or a file is within the service's limits. If it is nil, they all go as text.
	Takes func(Form) bool
	// LimitsAt, if it is set, gives Markup and Takes for each conversation, on a service that passes messages on to others.
	LimitsAt func(Address) (markup.Dialect, func(Form) bool)
	// ButtonText is the longest text that can have buttons under it. With 0 they always get a message of their own.
	ButtonText int
	// Window is how long after a person's message free text is allowed. It is 0 for a service that needs no templates.
	Window time.Duration
	// Pace is the least time between two messages to a chat, and Rate the most a second to all. Zero is no limit.
	Pace func(chat string) time.Duration
	Rate int
	// TypingEvery is how often a [Typer]'s sign is renewed. Zero is often enough for a sign that lasts five seconds.
	TypingEvery time.Duration
	// CountsByChat says that each chat numbers its messages from 1, so a conversation that has moved meets the same ids again.
	CountsByChat bool
	// KeepsID reports whether a chat has had its id from the start, and so has no alias to look up. If it is nil, any chat may have one.
	KeepsID func(chat string) bool
	// ReactionsLackThread says that a reaction names its chat and its message, but not the thread that the message is in.
	ReactionsLackThread bool
	// Retries is how long the service keeps repeating a webhook. The default of the dedupe window is at least that.
	Retries time.Duration
	// RetriesOn is the status after which it repeats a webhook, if a 503 will not do.
	RetriesOn int
	// FileIDsAreURLs says that the id of a file opens it to anyone. Such ids stay out of the metadata, which is shown, and which a producer could write.
	FileIDsAreURLs bool
	// HasDesk says that the channel is a [Desk].
	HasDesk bool
}

// Always returns a trait that is the same for every chat.
func Always[T any](value T) func(chat string) T {
	return func(string) T { return value }
}

func (t Traits) withDefaults() Traits {
	if t.Takes == nil {
		t.Takes = func(Form) bool { return false }
	}
	if t.Pace == nil {
		t.Pace = Always[time.Duration](0)
	}
	t.Rate = cmp.Or(t.Rate, math.MaxInt32)
	t.TypingEvery = cmp.Or(t.TypingEvery, 4*time.Second)
	return t
}

// in returns the traits that hold in one conversation.
func (t Traits) in(conversation string) Traits {
	if t.LimitsAt != nil {
		a, _ := t.address(conversation)
		t.Markup, t.Takes = t.LimitsAt(a)
	}
	return t
}

// retriable gives a failure to store an event the status that makes the service send it again.
func (t Traits) retriable(err error) error {
	if err == nil || t.RetriesOn == 0 {
		return err
	}
	return api.NewProblem(t.RetriesOn, err.Error())
}

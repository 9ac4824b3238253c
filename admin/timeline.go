package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// Timeline is a conversation's state, and the latest page of its log, oldest first.
type Timeline struct {
	ID string `json:"id"`
	// Name is as in a [Conversation].
	Name string `json:"name,omitempty"`
	// State is idle, paused, waiting, queued, generating, delivering or retrying. Why says more.
	State string `json:"state"`
	Why   string `json:"why"`
	// Until is when that state is due to end, if that is known.
	Until   time.Time `json:"until,omitzero"`
	Pending int       `json:"pending"`
	Events  []Event   `json:"events"`
	// Turns is the same page in turns, if it was asked for with [Admin.Turns].
	Turns []Turn `json:"turns,omitempty"`
	Next  uint64 `json:"next,omitempty"`
	// Now is the worker's clock, for a reader whose own may differ.
	Now time.Time `json:"now"`
	// Window is the window of the pending messages.
	Window Window `json:"window,omitzero"`
	// Retryable lists the sequences that [Admin.Retry] accepts, in order.
	Retryable []uint64 `json:"retryable,omitempty"`
	// AgentState is the JSON that the agent keeps for the conversation.
	AgentState json.RawMessage `json:"agent_state,omitempty"`
	// WakeAt is when the wake-up that is waiting will come, and WakeNote what it is for.
	WakeAt   time.Time `json:"wake_at,omitzero"`
	WakeNote string    `json:"wake_note,omitempty"`
	// Paused says that a pause holds, also while State is about the delivery of something that staff said.
	Paused bool `json:"paused,omitempty"`
	// Waiting is set if the person is owed a human's answer. The State "waiting" is another matter: that is the window.
	Waiting *Waiting `json:"waiting,omitempty"`
	// PausedUntil is when that pause ends by itself, if it does.
	PausedUntil time.Time `json:"paused_until,omitzero"`
}

// Window is the wait for more messages.
type Window struct {
	Opened time.Time `json:"opened"`
	Due    time.Time `json:"due"`
}

// Event is an entry of a conversation's log.
type Event struct {
	Seq uint64    `json:"seq"`
	At  time.Time `json:"at"`
	// Kind is "message", "junk", or the kind of a control or a record.
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// Entry is the stored JSON of docs/storage.md, without histories, attachments' data or a commit's writes.
	// It has no text that has since been deleted, or replaced by an edit.
	Entry json.RawMessage `json:"entry"`
	// Deleted and Edited say what has become of a message since.
	Deleted bool `json:"deleted,omitempty"`
	Edited  bool `json:"edited,omitempty"`
	// RetryOf is the original sequence of a message that a retry has stored again.
	RetryOf uint64 `json:"retry_of,omitempty"`
	// Documents is the paths that a prepare asks to write.
	Documents []string `json:"documents,omitempty"`
}

// Timeline returns a conversation's state, and a page of its log.
func (a *Admin) Timeline(ctx context.Context, conversation string, page Page) (Timeline, error) {
	key, keyErr := keyOf(conversation)
	found, pageErr := pageOf[journal.Entry](page)
	if err := cmp.Or(keyErr, pageErr); err != nil {
		return Timeline{}, err
	}
	var entries []journal.Entry
	if err := a.log.WalkLast(ctx, key, page.Before, found.Limit+1, func(entry journal.Entry) { entries = append(entries, story.Abridge(entry)) }); err != nil {
		return Timeline{}, unavailable(err)
	}
	for _, entry := range slices.Backward(entries) {
		_ = found.add(entry.Seq, entry) // A full page ignores further rows.
	}
	slices.Reverse(found.rows)
	t, corrections, err := a.timeline(ctx, key, found.rows)
	if err != nil {
		return Timeline{}, err
	}
	t.Events, t.Next = eventsOf(found.rows, corrections), found.next
	return t, nil
}

// timeline returns a conversation's state, and the corrections of a page of its entries, whichever page those are on.
func (a *Admin) timeline(ctx context.Context, key names.Key, entries []journal.Entry) (Timeline, *story.Corrections, error) {
	conversation := key.Conversation()
	corrections, correctionsErr := follow.CorrectionsOf(ctx, a.log, key, entries)
	log := ledger.New(ledger.Budget{})
	walkErr := a.log.WalkTurn(ctx, key, 0, log.Apply)
	timer, timerErr := readBucket[kv.Timer](ctx, a, "timers", key)
	lease, leaseErr := readBucket[kv.Lease](ctx, a, "leases", key)
	retryable, failuresErr := a.retryable(ctx, key)
	waiting, waitingErr := a.waiting(ctx, key, log)
	if err := cmp.Or(correctionsErr, walkErr, timerErr, leaseErr, failuresErr, waitingErr); err != nil {
		return Timeline{}, nil, unavailable(err)
	}
	if log.Tail == 0 {
		return Timeline{}, nil, fmt.Errorf("%w: there is no conversation %q; check its id", ErrNotFound, conversation)
	}
	t := Timeline{ID: conversation, Pending: len(log.Pending), Events: []Event{}, Now: time.Now().UTC(), Retryable: retryable}
	t.State, t.Why, t.Until = stateOf(log, timer, lease, t.Now)
	t.Name = log.Writers.Latest()
	t.Waiting = waiting
	t.AgentState = log.Own
	if log.Wake != nil {
		t.WakeAt, t.WakeNote = log.Wake.At, log.Wake.Note
	}
	t.Paused = log.Pause.Holds(t.Now)
	if t.Paused {
		t.PausedUntil = log.Pause.Until
	}
	if t.State == "queued" || t.State == "generating" {
		if model := a.model(ctx); model != nil {
			t.Why, t.Until = strings.TrimSuffix("turns wait for the model, which is "+model.State+": "+model.Error, ": "), model.Until
		}
	}
	if t.Pending > 0 && timer.Due.After(log.Pending[0].At) {
		t.Window = Window{Opened: timer.Opened, Due: timer.Due}
	}
	return t, corrections, nil
}

// retryable lists a conversation's failures by the sequences of their outcomes.
func (a *Admin) retryable(ctx context.Context, key names.Key) (seqs []uint64, err error) {
	subjects, err := stream.Subjects(ctx, a.js, a.ns.FailureStream(), a.ns.Failure(key, "*"))
	for subject := range subjects {
		if _, seq := a.ns.FailureOf(subject); seq > 0 {
			seqs = append(seqs, seq)
		}
	}
	slices.Sort(seqs)
	return seqs, err
}

func stateOf(log *ledger.Ledger, timer kv.Timer, lease kv.Lease, now time.Time) (state, why string, until time.Time) {
	last := log.Last
	switch {
	case last.Owed() && last.Receipt.Attempt == last.Attempts && last.Receipt.Result != journal.Partial:
		return "retrying", "the reply has not arrived, and later messages wait for it: " + cmp.Or(last.Receipt.Cause(), string(last.Receipt.Result)), last.Receipt.RetryAt
	case last.Owed(), len(log.Says) > 0 && len(log.Pending) == 0:
		return "delivering", "the reply is being sent", time.Time{}
	case log.Pause.Holds(now):
		return "paused", cmp.Or(log.Pause.Why, "a person has taken over") + ", and the bot answers nothing until the pause ends", log.Pause.Until
	case len(log.Pending) == 0 && log.Wake != nil:
		return "idle", strings.TrimSuffix("nothing is pending, and a wake-up is waiting: "+log.Wake.Note, ": "), log.Wake.At
	case len(log.Pending) == 0 && last.Outcome.Result == journal.Failed:
		return "idle", "the last turn failed: " + last.Outcome.Error, time.Time{}
	case len(log.Pending) == 0 && log.Wait.IsOpen():
		return "idle", "the bot has nothing to answer, and the person waits for a human", time.Time{}
	case len(log.Pending) == 0:
		return "idle", "nothing is pending", time.Time{}
	case lease.Holder != "" && now.Before(lease.Expires):
		return "generating", "worker " + lease.Holder + " has the turn", time.Time{}
	case now.Before(timer.Due):
		return "waiting", strings.TrimSuffix("the window is open for more messages, and is "+timer.Why, ", and is "), timer.Due
	default:
		return "queued", "no worker has taken the turn yet; they may all be busy, or down", time.Time{}
	}
}

package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/names"
)

// Waiting describes a person who is owed a human's answer.
type Waiting struct {
	// Since is when they wrote the first message that is still owed one.
	Since time.Time `json:"since"`
	// Text is the start of their last message, as it now reads.
	Text string `json:"text"`
	// Handover says that the agent has handed over. Otherwise only a pause has kept their messages from the bot.
	Handover bool `json:"handover,omitempty"`
	// Left is how many messages [Admin.ResumeAndAnswer] would give to the bot.
	Left int `json:"left"`
	// Through is the last entry that this describes, for [Admin.DismissThrough].
	Through uint64 `json:"through"`
}

// readLedger returns a conversation's present state, without its history.
func (a *Admin) readLedger(ctx context.Context, key names.Key) (*ledger.Ledger, error) {
	log := ledger.New(ledger.Budget{})
	return log, a.log.WalkTurn(ctx, key, 0, log.Apply)
}

// waiting returns nil if nobody waits in a conversation.
func (a *Admin) waiting(ctx context.Context, key names.Key, log *ledger.Ledger) (*Waiting, error) {
	asks := log.Wait.Open()
	if len(asks) == 0 {
		return nil, nil //nolint:nilnil // Nobody waits.
	}
	w := &Waiting{Since: asks[0].At.UTC(), Left: len(log.Left()), Through: log.Tail}
	w.Handover = slices.ContainsFunc(asks, func(ask journal.Ask) bool { return ask.Handover })
	var entries []journal.Entry
	err := a.log.WalkTurn(ctx, key, asks[len(asks)-1].Seq, func(entry journal.Entry) { entries = append(entries, story.Abridge(entry)) })
	if m := story.Of(entries).Newest(func(m *story.Message) bool { return m.NeedsAnswer() && !m.Deleted }); m != nil {
		w.Text = text.Clip(wordsOf(m), previewText)
	}
	return w, err
}

// wordsOf names the files of a message that has no words.
func wordsOf(m *story.Message) string {
	if words := strings.TrimSpace(m.Transcript + "\n" + m.Text); words != "" {
		return words
	}
	var files []string
	for _, file := range m.Attachments {
		files = append(files, cmp.Or(file.Name, file.Type))
	}
	return "[attached: " + strings.Join(files, ", ") + "]"
}

// listWaiting lists the index, the longest wait first. A page begins after its cursor, which is the place of a first ask.
func (a *Admin) listWaiting(ctx context.Context, filter query, found *pager[Conversation]) error {
	queue, err := a.log.Queue(ctx)
	after := found.Before
	found.Before = 0
	for _, q := range queue {
		if q.Place > after && filter.finds(q.Key) {
			_ = found.add(q.Place, Conversation{ID: q.Key.Conversation()}) // A full page ignores further rows.
		}
	}
	return err
}

// markWaiting adds the conversations that are in the index.
func (a *Admin) markWaiting(ctx context.Context, marked keySet) error {
	queue, err := a.log.Queue(ctx)
	for _, q := range queue {
		marked[q.Key] = true
	}
	return err
}

// queued is [Admin.waiting] for a conversation that is in the index. It corrects that if the log does not bear it out.
func (a *Admin) queued(ctx context.Context, key names.Key, log *ledger.Ledger) (*Waiting, error) {
	if !log.Wait.IsOpen() {
		_ = a.log.Unqueue(ctx, key, log.Tail) // The next look tries again.
	}
	return a.waiting(ctx, key, log)
}

// dismissWait settles what a person has been waiting for up to an entry, or with 0 up to now. It reports whether there was any such thing.
func (a *Admin) dismissWait(ctx context.Context, key names.Key, through uint64) (bool, error) {
	log, err := a.readLedger(ctx, key)
	if err != nil {
		return false, unavailable(err)
	}
	dismiss := journal.Control{Kind: journal.Dismiss, Through: min(cmp.Or(through, log.Tail), log.Tail)}
	if asks := log.Wait.Open(); len(asks) == 0 || asks[0].Seq > dismiss.Through {
		return false, nil
	}
	_, err = intake.Direct(a.log).Control(ctx, key.Conversation(), dismiss)
	return err == nil, unavailable(err)
}

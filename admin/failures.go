package admin

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/stream"
)

// previewText is the most bytes of a [Failure]'s Text.
const previewText = 500

// Failures is a page of failures, the newest first.
type Failures struct {
	Failures []Failure `json:"failures"`
	Next     uint64    `json:"next,omitempty"`
}

// Failure is a failed turn or delivery that has been neither retried nor dismissed.
type Failure struct {
	Conversation string `json:"conversation"`
	// Seq identifies the failure for [Admin.Retry] and [Admin.Dismiss].
	Seq uint64 `json:"seq"`
	// Name is as in a [Conversation].
	Name string `json:"name,omitempty"`
	// Stage is "turn" or "delivery".
	Stage   string    `json:"stage"`
	At      time.Time `json:"at"`
	Answers []string  `json:"answers"`
	Error   string    `json:"error"`
	// Text is the start of the messages that a retry would answer, as they now read, or of the reply that it would send.
	Text string `json:"text,omitempty"`
	// Late says that more has been said in the conversation since.
	Late bool `json:"late,omitempty"`
	// Claimed says that the failed turn may have had side effects.
	Claimed bool `json:"claimed,omitempty"`

	dismissed bool
}

// Failures lists the failures.
func (a *Admin) Failures(ctx context.Context, page Page) (Failures, error) {
	found, err := pageOf[Failure](page)
	if err != nil {
		return Failures{}, err
	}
	state, err := stream.State(ctx, a.js, a.ns.FailureStream())
	if err == nil {
		err = found.scanBack(ctx, a.js, a.ns.FailureStream(), state, jetstream.ConsumerConfig{}, eachFailure(found.add))
	}
	if err == nil {
		err = inParallel(ctx, found.rows, a.readPreview)
	}
	found.rows = slices.DeleteFunc(found.rows, func(f Failure) bool { return f.dismissed })
	return Failures{Failures: found.rows, Next: found.next}, unavailable(err)
}

// readPreview adds what a retry would be about. A failure whose log cannot be read is listed without that.
func (a *Admin) readPreview(ctx context.Context, f *Failure) error {
	key, err := keyOf(f.Conversation)
	f.preview(func(seq uint64) story.RetryPreview {
		planner := story.RetryPlanner{Seq: seq}
		if err != nil || a.log.WalkTurn(ctx, key, seq, planner.Apply) != nil {
			return story.RetryPreview{}
		}
		f.Name = planner.Writers().Latest()
		return planner.Preview()
	})
	if f.dismissed { // The dismissal was cut off, or a slow worker has listed the failure again.
		_ = a.unlist(ctx, key, f.Seq) // The next look tries again.
	}
	return ctx.Err()
}

// preview fills in what a retry would be about, given the previews of its conversation's outcomes.
func (f *Failure) preview(at func(seq uint64) story.RetryPreview) {
	preview := at(f.Seq)
	f.Text, f.Late, f.Claimed = text.Clip(preview.Text, previewText), preview.Late, preview.Claimed
	f.dismissed = preview.Dismissed
	// A reply that was sent again is also late if any earlier send of it was.
	for seq := f.Seq; !f.Late && 0 < preview.Resends && preview.Resends < seq; {
		seq = preview.Resends
		preview = at(seq)
		f.Late = preview.Late
	}
}

// eachFailure visits the failures of a scan, each with its place in the list.
func eachFailure(visit func(place uint64, f Failure) error) stream.Visitor {
	return func(stored stream.Stored) error {
		f := Failure{At: stored.Time.UTC()}
		if json.Unmarshal(stored.Data, &f) == nil {
			return visit(stored.Seq, f)
		}
		return nil
	}
}

package worker_test

import (
	"context"
	"strings"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker"
)

// takenPath is a document that exists, so a commit that depends on its absence is refused.
const takenPath = "taken"

// createDocuments gives each conversation one, to which each of its commits adds a line.
func (w *workerWorld) createDocuments() {
	var err error
	w.documents, err = gate.New(w.store.JetStream(), gate.Config{})
	testkit.OK(w.t, err)
	for _, path := range append([]names.Key{takenPath}, simConversations...) {
		_, err := w.documents.Create(context.Background(), string(path), nil, gate.Options{})
		testkit.OK(w.t, err)
	}
}

// readDocument gives the checker the lines that it lacks. The caller holds the lock.
func (w *workerWorld) readDocument(c *simChat) {
	doc, err := w.documents.Get(context.Background(), string(c.key))
	w.expectOK(err)
	drafts := strings.FieldsFunc(string(doc.Content), func(r rune) bool { return r == '\n' })
	if len(drafts) < len(c.written) {
		c.fail(promiseWhole, "the document has lost a line")
		return
	}
	for _, draft := range drafts[len(c.written):] {
		c.wrote(draft)
	}
}

// effectsOf puts made-up effects as a model returns them. The caller holds the lock.
func (p *simWorker) effectsOf(c *simChat, asked journal.Effects) *responder.Effects {
	effects := &responder.Effects{State: asked.State}
	if asked.Pause != nil {
		effects.Pause = &responder.Pause{For: *asked.Pause}
	}
	if asked.Wake != nil {
		effects.Wake = (*responder.Wake)(asked.Wake)
	}
	if asked.Commit != nil {
		line := gate.Write{Operation: gate.OpAppend, Path: string(c.key), Content: []byte(draftIn(asked.Commit) + "\n")}
		if effects.Commit = (&gate.Commit{Writes: []gate.Write{line}}); p.suffers(refusedCommit, p.name) {
			effects.Commit.DependsOn = []gate.Dependency{{Path: takenPath}}
		} else if p.suffers(invalidCommit, p.name) {
			effects.Commit.DependsOn = []gate.Dependency{{Path: "no//path"}}
		}
	}
	return effects
}

// faultyDecisions calls the real gate outside the lock, because a gate sleeps after it has lost a race.
type faultyDecisions struct {
	*simWorker
	worker.Decisions
}

func (d faultyDecisions) Decide(ctx context.Context, ballot ballot.Ballot, commit *gate.Commit) (gate.Decision, error) {
	key := names.Key(ballot.Conversation)
	err := d.operate(ctx, key, func(c *simChat) error {
		d.note(d.name, "decides %s of %s, and wants it written: %t", ballot.Prepare, key, commit != nil)
		if !d.healthy() && d.chance(0.3) { // This gap is the one that Whole is about.
			d.strike(d.simWorker, c)
		}
		switch {
		case d.suffers(failedDecision, d.name):
		case d.suffers(lateDecision, d.name):
			wait := d.upTo(pick(d.schedule, 10*time.Millisecond, simLeaseTTL))
			d.running.Go(func() {
				time.Sleep(wait)
				_, _ = d.documents.Decide(context.Background(), ballot, commit)
			})
		default:
			return nil
		}
		return errInjected
	})
	if err != nil {
		return gate.Decision{}, err
	}
	decision, err := d.decide(ctx, ballot, commit)
	unseen := d.operate(ctx, key, func(*simChat) error {
		if d.note(d.name, "hears of %s: written=%t %v", ballot.Prepare, decision.Written, err); d.suffers(unseenDecision, d.name) {
			return errInjected
		}
		return nil
	})
	if unseen != nil {
		return gate.Decision{}, unseen
	}
	return decision, err
}

func (d faultyDecisions) decide(ctx context.Context, b ballot.Ballot, commit *gate.Commit) (gate.Decision, error) {
	if d.sabotage != noDecisionEntry || commit == nil {
		return d.Decisions.Decide(ctx, b, commit)
	}
	_, err := d.documents.Commit(ctx, *commit)
	return gate.Decision{Written: err == nil}, nil
}

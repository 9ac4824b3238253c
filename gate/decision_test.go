package gate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// ballot stands for a conversation's next prepare.
func (c check) ballot(g *gate.Gate, conversation, id string) ballot.Ballot {
	c.Helper()
	last, err := g.LastDecision(c.Context(), conversation)
	testkit.OK(c, err)
	message := ballot.Mark{Seq: last + 1, At: time.Now()}
	return ballot.Ballot{Conversation: conversation, Prepare: id, Decided: last, First: message, Last: message}
}

func (c check) decides(g *gate.Gate, ballot ballot.Ballot, commit *gate.Commit, want bool) []*gate.Refusal {
	c.Helper()
	decision, err := g.Decide(c.Context(), ballot, commit)
	if err != nil || decision.Written != want {
		c.Fatalf("%s is decided as %+v, %v; want written=%t", ballot.Prepare, decision, err, want)
	}
	return decision.Refusals
}

// addingLine is a commit that nothing but its decision keeps from being written twice.
func addingLine(path, line string) *gate.Commit {
	return &gate.Commit{Writes: []gate.Write{{Operation: gate.OpAppend, Path: path, Content: []byte(line + "\n")}}}
}

func TestABatchAndAnAbortNeverBothLand(t *testing.T) {
	t.Parallel()
	url := startStore(t)
	batchesRaceAborts(t, []*gate.Gate{connect(t, url, gate.Config{}), connect(t, url, gate.Config{}), connect(t, url, gate.Config{})})
}

// batchesRaceAborts has two of three gates try each prepare's documents, while the other calls it off.
func batchesRaceAborts(t *testing.T, gates []*gate.Gate) {
	c, want, wins := check{t}, "", map[bool]int{}
	c.create(gates[0], "contested", "")
	lead := time.Duration(0) // of the batches over the abort. It moves towards where the race is closest.
	for round := 0; round < 40 || len(wins) < 2; round++ {
		if round == 1000 {
			t.Fatalf("one side wins every race: %v", wins)
		}
		ballot, written := c.ballot(gates[0], "ann", fmt.Sprint("p", round)), make([]bool, len(gates))
		testkit.OK(t, errors.Join(together(len(gates), func(i int) error {
			commit, wait := addingLine("contested", ballot.Prepare), -lead
			if i == round%len(gates) {
				commit, wait = nil, lead
			}
			time.Sleep(wait)
			decision, err := gates[i].Decide(t.Context(), ballot, commit)
			written[i] = decision.Written
			return err
		})...))
		if written[0] != written[1] || written[0] != written[2] {
			t.Fatalf("the gates disagree on whether %s is written: %v", ballot.Prepare, written)
		}
		wins[written[0]]++
		if step := rand.N(500 * time.Microsecond); written[0] {
			want += ballot.Prepare + "\n"
			lead -= step
		} else {
			lead += step
		}
		c.holds(gates[0], "contested", want)
	}
	t.Logf("%d batches and %d aborts won", wins[true], wins[false])
}

func TestARefusedCommitStaysRefused(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c := check{t}
	ballot, commit := c.ballot(a, "ann", "p"), addingLine("seats", "ann")
	if refusals := c.decides(a, ballot, commit, false); len(refusals) != 1 || refusals[0].Path != "seats" {
		t.Errorf("the refusals are %v, and should name the missing document", refusals)
	}
	c.create(a, "seats", "") // Only the decision is in the way now.
	c.decides(b, ballot, commit, false)
	c.holds(a, "seats", "")
}

func TestADecisionOutlivesRetentionAndErase(t *testing.T) {
	t.Parallel()
	bot, c := pipelinetest.Start(t, pipeline.Config{}), check{t}
	g := bot.Gate()
	c.create(g, "seats", "")
	older := c.ballot(g, "ann", "older")
	c.decides(g, older, nil, false)
	written, calledOff := c.ballot(g, "ann", "written"), c.ballot(g, "bob", "called-off")
	c.decides(g, written, addingLine("seats", "ann"), true)
	c.decides(g, calledOff, nil, false)

	testkit.OK(t, g.Prune(t.Context(), time.Now().Add(time.Hour)))
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	testkit.OK(t, bot.Admin().Erase(t.Context(), "bob"))
	if kept := storedDecisions(t, bot.NATSURL()); len(kept) != 2 {
		t.Errorf("retention leaves %q, and should leave the last of each conversation", kept)
	}

	frozen := connect(t, bot.NATSURL(), gate.Config{})
	c.decides(frozen, older, addingLine("seats", "older"), false)
	c.decides(frozen, written, addingLine("seats", "ann"), true)
	c.decides(frozen, written, nil, true)
	c.decides(frozen, calledOff, addingLine("seats", "bob"), false)
	c.holds(g, "seats", "ann\n")
}

func TestADecisionHoldsNothingPersonal(t *testing.T) {
	t.Parallel()
	const personal = "annabel"
	url, c := startStore(t), check{t}
	g := connect(t, url, gate.Config{})
	commit := &gate.Commit{Agent: personal, IdempotencyKey: personal, Writes: []gate.Write{{Operation: gate.OpCreate, Path: personal, Content: []byte(personal)}}}
	c.decides(g, c.ballot(g, personal, "written"), commit, true)
	c.decides(g, c.ballot(g, personal, "refused"), commit, false)
	c.decides(g, c.ballot(g, personal, "called-off"), nil, false)
	if stored := storedDecisions(t, url); len(stored) != 3 || strings.Contains(strings.Join(stored, ""), personal) {
		t.Errorf("the decisions are stored as %q; want three that do not have %q", stored, personal)
	}
}

// storedDecisions returns the subject, the headers and the body of each.
func storedDecisions(t *testing.T, url string) (decisions []string) {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	documents, err := testkit.Connect(t, url).Stream(ctx, "TURNGATE_DOCS")
	testkit.OK(t, err)
	for seq := range documents.CachedInfo().State.LastSeq {
		msg, err := documents.GetMsg(ctx, seq+1)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		testkit.OK(t, err)
		if strings.Contains(msg.Subject, "=turn.") {
			decisions = append(decisions, fmt.Sprint(msg.Subject, msg.Header, string(msg.Data)))
		}
	}
	return decisions
}

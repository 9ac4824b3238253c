package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
)

const (
	// statsRows is how many documents and agents Stats lists.
	statsRows = 100
	// refusedRows is how many it lists of the agents that were most refused.
	refusedRows = 10
)

// Stats is what conflicts have cost. Documents and Agents have the most conflicts first, and at most 100 rows.
type Stats struct {
	Since     time.Time `json:"since,omitzero"`
	Total     Tally     `json:"total"`
	Documents []Tally   `json:"documents"`
	Agents    []Tally   `json:"agents"`
	// MostRefused is the 10 agents with the most refusals, whether or not those were conflicts.
	MostRefused []Tally `json:"most_refused,omitempty"`
}

// Tally counts the writes to one document, or by one agent.
type Tally struct {
	// Name is the path or the agent.
	Name     string `json:"name,omitempty"`
	Attempts int    `json:"attempts"`
	Accepted int    `json:"accepted"`
	Merged   int    `json:"merged"`
	Refused  int    `json:"refused"`
	// Conflicts counts the refusals that are an [OutcomeConflict].
	Conflicts    int     `json:"conflicts"`
	ConflictRate float64 `json:"conflict_rate"`
	// Tokens sums what was reported, and TokensWasted the refused part. Nil is unknown.
	Tokens       *int `json:"tokens"`
	TokensWasted *int `json:"tokens_wasted"`
	// Unreported counts the refusals that reported no tokens.
	Unreported int `json:"unreported"`
}

// Stats sums the audit trail of the paths that begin with prefix, from since or, if that is zero, from its start.
func (g *Gate) Stats(ctx context.Context, prefix string, since time.Time) (Stats, error) {
	under, err := names.Under(prefix)
	if err != nil {
		return Stats{}, invalid(err)
	}
	filters, err := g.archive.trailFilters(ctx, under)
	if err != nil {
		return Stats{}, err
	}
	var config jetstream.ConsumerConfig
	if !since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &since
	}
	var total Tally
	documents, agents := map[string]Tally{}, map[string]Tally{}
	// Each filter gets a scan of its own. With two at once, NATS is many times slower among thousands of documents.
	for _, config.FilterSubject = range filters {
		err := g.archive.scan(ctx, config, func(path string, r record) {
			if entry := r.Latest; r.audited() && strings.HasPrefix(path, prefix) {
				total = total.with(entry)
				documents[path] = documents[path].with(entry)
				agents[entry.Agent] = agents[entry.Agent].with(entry)
			}
		})
		if err != nil {
			return Stats{}, err
		}
	}
	return Stats{
		Since: since, Total: total.finish(""), Documents: ranked(documents, byConflicts, statsRows), Agents: ranked(agents, byConflicts, statsRows),
		MostRefused: slices.DeleteFunc(ranked(agents, byRefusals, refusedRows), func(t Tally) bool { return t.Refused == 0 }),
	}, nil
}

func (t Tally) with(entry Entry) Tally {
	t.Attempts++
	t.Tokens = plus(t.Tokens, entry.Tokens)
	switch entry.Outcome() {
	case OutcomeAccepted:
		t.Accepted++
	case OutcomeMerged:
		t.Merged++
	case OutcomeConflict:
		t.Conflicts++
		fallthrough
	case OutcomeRefused:
		t.Refused++
		t.TokensWasted = plus(t.TokensWasted, entry.Tokens)
		if entry.Tokens == nil {
			t.Unreported++
		}
	}
	return t
}

func (t Tally) finish(name string) Tally {
	t.Name, t.ConflictRate = name, float64(t.Conflicts)/float64(max(t.Attempts, 1))
	if t.Refused == 0 {
		t.TokensWasted = new(0)
	}
	return t
}

func plus(sum, tokens *int) *int {
	if sum == nil || tokens == nil {
		return cmp.Or(sum, tokens)
	}
	return new(*sum + *tokens)
}

func ranked(tallies map[string]Tally, order func(a, b Tally) int, most int) []Tally {
	rows := make([]Tally, 0, len(tallies))
	for name, tally := range tallies {
		rows = append(rows, tally.finish(name))
	}
	slices.SortFunc(rows, order)
	return rows[:min(len(rows), most)]
}

func byConflicts(a, b Tally) int { return cmp.Or(b.Conflicts-a.Conflicts, byRefusals(a, b)) }

func byRefusals(a, b Tally) int {
	return cmp.Or(b.Refused-a.Refused, b.Attempts-a.Attempts, strings.Compare(a.Name, b.Name))
}

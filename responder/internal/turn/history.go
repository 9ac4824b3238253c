package turn

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/text"
)

// history is the conversation up to the end of the last turn. An outcome
// cannot hold its own reply's line, because the delivery comes after it.
func (e ending) history() []journal.Line {
	if e.outcome.Result != journal.Replied {
		return e.outcome.History
	}
	reply := journal.Line{Role: journal.Assistant, ID: e.outcome.ID, Text: e.outcome.Text, Delivery: e.receipt.Result}
	return extend(e.outcome.History, reply)
}

// heard leaves out the replies that nobody is known to have seen.
func heard(history []journal.Line) []journal.Line {
	return slices.DeleteFunc(slices.Clone(history), func(line journal.Line) bool {
		return line.Role == journal.Assistant && line.Delivery != journal.Delivered
	})
}

func linesOf(inputs []Input) []journal.Line {
	lines := make([]journal.Line, len(inputs))
	for i, in := range inputs {
		lines[i] = journal.Line{Role: journal.User, ID: in.ID, Text: in.Text}
	}
	return lines
}

// extend adds lines, and drops the oldest until the rest is within budget and
// begins with the user, as models require.
func extend(history []journal.Line, lines ...journal.Line) []journal.Line {
	all := slices.Concat(history, lines)
	start, size := len(all), 0
	for i := len(all) - 1; i >= max(0, len(all)-limits.HistoryLines); i-- {
		all[i].Text = text.Clip(all[i].Text, limits.HistoryLineText)
		if size += len(all[i].Text); size > limits.HistoryText {
			break
		}
		if all[i].Role == journal.User {
			start = i
		}
	}
	return all[start:]
}

package ledger

import (
	"cmp"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Budget is how much history is kept at least. The zero value keeps none.
//
// A model's cache serves only a prompt that begins as an earlier one did. So a history does not slide:
// it grows to twice its budget, and is then cut back in one step. It is cut sooner if the cache has expired.
type Budget struct {
	Lines, Bytes int
	// Carried is how many bytes of texts and memories a history may grow to, if a prompt can carry less than [limits.PromptMemory].
	Carried int
}

func (b Budget) grown() Budget { return Budget{Lines: 2 * b.Lines, Bytes: 2 * b.Bytes} }

// trim cuts a history that has grown too long. It clips lines in place.
func (b Budget) trim(lines []journal.Line) []journal.Line {
	size, memories := 0, 0
	for i := range lines {
		line := &lines[i]
		if len(line.Text) > limits.HistoryLineText {
			line.Text = text.Clip(line.Text, limits.HistoryLineText)
		}
		size += budgetedSize(line)
		memories += line.Memory.Size
	}
	grown := b.grown()
	if len(lines) > grown.Lines || size > grown.Bytes || size+memories > cmp.Or(b.Carried, limits.PromptMemory) {
		return b.Cut(lines)
	}
	return grown.Cut(lines)
}

// Cut drops the oldest lines until the rest is within the budget and does not begin with the answer to a message.
func (b Budget) Cut(lines []journal.Line) []journal.Line {
	start, size := len(lines), 0
	for i := len(lines) - 1; i >= max(0, len(lines)-b.Lines); i-- {
		if size += budgetedSize(&lines[i]); size > b.Bytes {
			break
		}
		if lines[i].Role != chat.Assistant || lines[i].Sent {
			start = i
		}
	}
	return lines[start:]
}

// Within is [Budget.Cut], except that a history which is within the budget stays whole. It may begin with the answer to a deleted message.
func (b Budget) Within(lines []journal.Line) []journal.Line {
	size := 0
	for i := range lines {
		size += budgetedSize(&lines[i])
	}
	if len(lines) <= b.Lines && size <= b.Bytes {
		return lines
	}
	return b.Cut(lines)
}

func budgetedSize(line *journal.Line) int {
	return len(line.Text) + len(line.Author) + 2*limits.Label*len(line.Attachments)
}

// HasRoom reports whether a history that has just been cut can grow by so many lines and bytes before the next cut.
func (b Budget) HasRoom(history []journal.Line, lines, bytes int) bool {
	return lines <= b.Lines && bytes <= b.Bytes && sizeOf(history)+bytes <= limits.HistoryJSON
}

// Storable cuts a history that, once escaped as JSON, would not fit in an outcome. It goes below the budget if it must.
func (b Budget) Storable(history []journal.Line) []journal.Line {
	fitting := withinOutcome(history)
	if len(fitting) == len(history) {
		return history
	}
	return b.Cut(fitting)
}

func withinOutcome(history []journal.Line) []journal.Line {
	const worstEscape, fieldNames = 6, 300
	worst := 0
	for _, line := range history {
		worst += fieldNames + worstEscape*(len(line.Text)+len(line.ID)+len(line.Author)+2*limits.Label*len(line.Attachments))
	}
	if worst <= limits.HistoryJSON {
		return history // This saves encoding most histories twice.
	}
	size := 0
	for i, line := range slices.Backward(history) {
		data, _ := jsontext.Marshal(line) // It has only strings and numbers.
		if size += len(data) + len(","); size > limits.HistoryJSON {
			return history[i+1:]
		}
	}
	return history
}

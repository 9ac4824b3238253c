package channel

import (
	"context"
	"regexp"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// newCommand allows the bot's name, which a service's menu of commands may add.
var newCommand = regexp.MustCompile(`(?i)^\s*/new(@\w+)?\s*$`)

// startsOver reports whether an event is the command to clear the history.
func (p Policy) startsOver(e Event) bool {
	return p.ObeysNew && e.Kind == Said && !e.Group && !e.Staff && e.Custody.Holder != WithStaff && len(e.Files) == 0 && e.Button == "" && newCommand.MatchString(e.Text)
}

// startOver clears a history, and says so. That message has no receipt and no retries, since it is part of no turn.
func (l *Link) startOver(ctx context.Context, key names.Key, e Event) (result string, err error) {
	latest, err := l.sinceMessage(ctx, key, limits.EntriesSearched, func(m journal.Message) bool { return !m.ServiceTime().After(e.Sent) })
	writes := startingOver(e, latest)
	if err != nil || len(writes) == 0 {
		return string(Ignored), err
	}
	if result, err = l.write(ctx, key, writes); result != stored {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.CourtesyTime)
	defer cancel()
	if _, err := l.post(ctx, e.Address, Form{Text: "The history is cleared."}); err != nil {
		l.logger.Warn("a person was not told that their history is cleared", "conversation", key.Conversation(), "error", err)
	}
	return stored, nil
}

// startingOver returns the entries that clear a history. The stop keeps what is still pending out of the new one.
// A command that arrives late must not lose what was written after it. It stops no such message, and is dropped once one has been answered.
func startingOver(command Event, latest story.Story) []write {
	stop := write{control: journal.Control{Kind: journal.Stop}, once: command.Message + ".stop"}
	reset := write{control: journal.Control{Kind: journal.Reset}, once: command.Message + ".reset"}
	newer := slices.IndexFunc(latest.Messages, func(m *story.Message) bool { return !command.Sent.IsZero() && m.ServiceTime().After(command.Sent) })
	switch {
	case newer < 0:
		return []write{stop, reset}
	case latest.TurnOf(latest.Messages[newer]).Ended():
		return nil
	default:
		return []write{reset}
	}
}

package channel

import (
	"regexp"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
)

var (
	// questionMark matches the marks of each script. Greek's is typed as a semicolon. One that a Latin letter
	// or a digit follows is part of a URL or the like.
	questionMark = regexp.MustCompile(`\?($|[^\w%&=/#]|_($|\W))|[？﹖؟՞፧᥅⳺⳻꘏꛷⁇⁈⁉‽❓❔\x{37E}]|\p{Greek}[\pM*_)»]*;`)
	codeSpan     = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
)

// asks reports whether a text has a question mark outside its code and its URLs.
func asks(text string) bool { return questionMark.MatchString(codeSpan.ReplaceAllString(text, "code")) }

// botAsks reports whether a reply has a question of the bot's. What staff say has none, and neither has the notice of a failure.
func botAsks(reply chat.Reply) bool {
	return reply.Role != chat.Staff && !reply.Failed && asks(reply.Text)
}

// question is a message of the bot's that waits for an answer.
type question struct {
	words string
	// askedOf is the user whom its reply answered last, or "" for a say or a wake-up's reply.
	askedOf string
}

// openQuestion reports whether the message with an id is a question of the bot's that a user can still answer.
// The message must ask something itself, whatever the other parts of its reply do. It is no longer open once the
// history has been cleared, or a turn has dealt with a later message from that user or from the one who was asked.
func openQuestion(past story.Story, id, user string, wordsOf func(chat.Reply, journal.Part) string) (q question, open bool) {
	turn, part := past.SentAs(id)
	if turn == nil {
		return q, false
	}
	reply := turn.Outcome.Reply("", turn.Seq)
	q = question{words: wordsOf(reply, part), askedOf: originOf(reply.Metadata).User}
	if !botAsks(reply) || !asks(q.words) {
		return q, false
	}
	answered := slices.ContainsFunc(past.Messages, func(m *story.Message) bool {
		return m.Seq > turn.Seq && (isBy(m.Message, user) || isBy(m.Message, q.askedOf)) && dealtWith(past.TurnOf(m).Outcome, m.Seq)
	})
	cleared := slices.ContainsFunc(controlsOf(past, journal.Reset), func(reset journal.Entry) bool { return reset.Seq > turn.Outcome.Through })
	return q, !answered && !cleared
}

// controlsOf returns the entries that are controls of one kind.
func controlsOf(past story.Story, kind journal.ControlKind) (found []journal.Entry) {
	for _, turn := range past.Turns {
		for _, entry := range turn.Entries {
			if control, _ := entry.Body.(journal.Control); control.Kind == kind {
				found = append(found, entry)
			}
		}
	}
	return found
}

// dealtWith reports whether an outcome has taken a message as said. It has not if the message was deleted, or if the turn failed and the person is to try again.
func dealtWith(o journal.Outcome, message uint64) bool {
	return o.Result != journal.Failed && o.Result != journal.Withdrawn && slices.Contains(o.Covers, message)
}

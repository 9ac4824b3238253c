package completions

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
)

// A stored message's id is chat_<its words>_<the history up to it>_<a sequence>. The first two are
// digests, and make its fingerprint. The sequence tells the same request apart when it is made again on purpose.
const (
	digestBytes = 6
	// wordsLength is how much of an id depends only on the message's own words.
	wordsLength = len("chat_") + 2*digestBytes
	// broughtMark ends the id of a message that was stored by the request of a newer one. Its own request may still be on its way.
	broughtMark = "_b"
)

// fingerprints returns one for each line. They digest the words and not the JSON, because a client may resend a
// message in another form. The lines must not include the system text, which may have the time in it.
func fingerprints(lines []Message) (prints []string) {
	var history [sha256.Size]byte
	for _, line := range lines {
		parts, _ := line.parts() // A malformed line is refused only if it is to be stored.
		words := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", line.Role, line.Name, parts))
		history = sha256.Sum256(append(history[:], words[:]...))
		prints = append(prints, fmt.Sprintf("chat_%x_%x", words[:digestBytes], history[:digestBytes]))
	}
	return prints
}

// RetryHeader is where OpenAI's own clients count their tries, from 0. They send no id.
const RetryHeader = "X-Stainless-Retry-Count"

// Try is what a client says about having made a request before.
type Try int

// A client may say nothing, that this is its first try, or that it is a retry.
const (
	Unknown Try = iota
	First
	Retry
)

// TryOf reads the value of [RetryHeader].
func TryOf(header string) Try {
	switch count, err := strconv.Atoi(header); {
	case err != nil:
		return Unknown
	case count == 0:
		return First
	default:
		return Retry
	}
}

// Horizon returns a function that is given a log's entries, newest first, and reports the oldest
// that [Plan] needs. That is the first message of the last finished turn, or for a retry somewhat earlier.
func Horizon(try Try, now time.Time) func(journal.Entry) bool {
	var first uint64
	return func(entry journal.Entry) bool {
		if o, _ := entry.Body.(journal.Outcome); first == 0 && len(o.Answers) > 0 && len(o.Covers) > 0 {
			first = slices.Min(o.Covers)
		}
		return entry.Seq <= first && (try != Retry || now.Sub(entry.At) > limits.RepeatTime)
	}
}

// Plan returns the messages that are new, with their ids. If the request is a repeat,
// it returns the sequence of the message that its earlier try has stored instead.
func Plan(r Request, said []journal.Message, try Try, recent story.Story) (fresh []journal.Message, repeats uint64) {
	newest := said[len(said)-1]
	earlier := lastWithPrefix(recent, newest.ID)
	// Requests that race see the same last outcome, and so give a message the same id.
	place := recent.LastEnded().Seq
	if earlier != nil {
		turn := recent.TurnOf(earlier)
		// A pending message may have been stored by a later request of its burst, which has overtaken its own.
		cameAhead := !turn.Ended() && strings.HasSuffix(earlier.ID, broughtMark)
		if cameAhead || isRepeat(r, try, turn) {
			return nil, earlier.Seq
		}
		place = max(place, earlier.Seq)
	}
	first := len(said) - 1
	for first > 0 && !isResent(said[first-1], recent) {
		first--
	}
	suffix := "_" + strconv.FormatUint(place, 10)
	for _, m := range said[first : len(said)-1] {
		m.ID += suffix + broughtMark
		fresh = append(fresh, m)
	}
	newest.ID += suffix
	return append(fresh, newest), 0
}

// isRepeat reports whether a request that equals an earlier one is a retry of it. If the client does not say, it is new only
// if the earlier one has failed, or has ended and has no history, since a person may well say "yes" twice.
func isRepeat(r Request, try Try, earlier *story.Turn) bool {
	if try != Unknown {
		return try == Retry
	}
	hasHistory := slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == "assistant" })
	return !earlier.Ended() || earlier.Outcome.Result != journal.Failed && hasHistory
}

// isResent reports whether an earlier request of the burst has stored a message. Until that
// has a reply its words are enough, since a client may have dropped old history meanwhile.
func isResent(m journal.Message, recent story.Story) bool {
	alike := lastWithPrefix(recent, m.ID[:wordsLength])
	return lastWithPrefix(recent, m.ID) != nil || alike != nil && recent.TurnOf(alike).Outcome.Result != journal.Replied
}

func lastWithPrefix(recent story.Story, prefix string) *story.Message {
	return recent.Newest(func(m *story.Message) bool { return strings.HasPrefix(m.ID, prefix) })
}

// Once returns what a planned message is deduplicated by. The key is its request's Idempotency-Key, or empty.
func Once(m journal.Message, key string) string {
	id, brought := strings.CutSuffix(m.ID, broughtMark)
	if brought || key == "" {
		return id
	}
	return fmt.Sprintf("chat_%x", sha256.Sum224([]byte(key)))
}

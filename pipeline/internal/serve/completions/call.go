package completions

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// RetryHeader is where OpenAI's own clients count their tries, from 0. They send no id.
const RetryHeader = "X-Stainless-Retry-Count"

// Call is a request on its way into a conversation.
type Call struct {
	Request      Request
	Conversation string
	// Message stands for the request in the log. Its id is only the beginning, which all tries of the request share.
	Message journal.Message
	// Retry says that the request may have been made before.
	Retry bool
	keyed bool
}

// CallOf takes a request and its headers, any of which may be empty.
// A request that names no conversation gets one of its own, and so has nothing to wait for.
func CallOf(r Request, conversation, idempotencyKey, retryCount string) Call {
	tries, _ := strconv.Atoi(retryCount)
	c := Call{Request: r, Conversation: cmp.Or(conversation, r.User), keyed: idempotencyKey != ""}
	c.Retry = c.keyed || tries > 0

	last := r.Messages[len(r.Messages)-1]
	whole, burst := r.digests()
	c.Message.Text = last.summary()
	c.Message.Request = journal.Request{Digest: whole, Burst: burst, AtOnce: last.Role != string(chat.User) || c.Conversation == ""}
	c.Message.ID = "chat_" + whole
	if c.keyed {
		c.Message.ID = "chat_" + digest([]byte(idempotencyKey))
	}

	switch {
	case c.Conversation != "":
	case c.keyed:
		c.Conversation = c.Message.ID
	default:
		c.Conversation = "chat_" + digest([]byte(rand.Text()))
	}
	return c
}

// summary is what an operator sees of a message: the user's words, with all else only named.
func (m Message) summary() string {
	if m.Role != string(chat.User) {
		return "[a request that ends in a message of the role " + text.Line(m.Role, limits.Label) + "]"
	}
	parts, _ := m.parts() // It is for the model to refuse.
	var lines []string
	for _, p := range parts {
		if p.Type == "text" {
			lines = append(lines, p.Text)
		} else {
			lines = append(lines, "["+p.Type+"]")
		}
	}
	return text.Clip(cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), "[no text]"), limits.MessageText)
}

// Horizon returns a function that is given a log's entries, newest first, and reports the oldest
// that [Call.Plan] needs. That is the first message of the last finished turn, or for a retry somewhat earlier.
func (c Call) Horizon(now time.Time) func(journal.Entry) bool {
	var first uint64
	return func(entry journal.Entry) bool {
		if o, _ := entry.Body.(journal.Outcome); first == 0 && len(o.Answers) > 0 && len(o.Covers) > 0 {
			first = slices.Min(o.Covers)
		}
		return entry.Seq <= first && (!c.Retry || now.Sub(entry.At) > limits.RepeatTime)
	}
}

// NewestPending returns the newest message of the call's burst, or nil if that has had its turn.
func (c Call) NewestPending(recent story.Story) *story.Message {
	if newest := recent.Newest(c.sharesBurst); newest != nil && !recent.TurnOf(newest).Ended() {
		return newest
	}
	return nil
}

func (c Call) sharesBurst(m *story.Message) bool { return m.Request.Burst == c.Message.Request.Burst }

// Plan says whose verdict a request gets.
type Plan struct {
	// Seq is the message to wait for. If it is 0, Message is to be stored, and deduplicated by Once.
	Seq     uint64
	Message journal.Message
	Once    string

	// covered says that the message is of a later request, which has all that this one says.
	covered bool
	// takenBack says that a newer request of the burst has followed this one's earlier try.
	takenBack bool
}

// Plan decides whether the call is new. overlapped is the request of [Call.NewestPending], or zero if nobody waits for that.
func (c Call) Plan(recent story.Story, overlapped Request) Plan {
	m, pending := c.Message, c.NewestPending(recent)
	tried := recent.Newest(func(stored *story.Message) bool { return strings.HasPrefix(stored.ID, m.ID) })
	if c.Retry && tried != nil {
		newest := recent.Newest(c.sharesBurst)
		takenBack := newest != nil && newest.Seq > tried.Seq && newest.Request.Digest != m.Request.Digest
		if takenBack || !recent.TurnOf(tried).Outcome.Abandoned {
			return Plan{Seq: tried.Seq, takenBack: takenBack}
		}
	}
	// Twins that race see the same place, and so give their message the same id.
	place := recent.LastEnded().Seq
	if pending != nil {
		if pending.Request.Digest == m.Request.Digest {
			return Plan{Seq: pending.Seq}
		}
		if len(overlapped.Messages) > 0 && len(c.Request.newSince(overlapped)) == 0 {
			return Plan{Seq: pending.Seq, covered: true}
		}
		place = max(place, pending.Seq)
		m.Request.Follows = pending.ID
	}
	m.ID += fmt.Sprint("_", place)
	if c.keyed && tried == nil { // NATS may remember the key for longer than the log is searched.
		return Plan{Message: m, Once: c.Message.ID}
	}
	return Plan{Message: m, Once: m.ID}
}

// IsPrompt reports whether a turn may need the request, which it does not once a newer one has taken its place.
func (p Plan) IsPrompt() bool { return !p.covered && !p.takenBack }

// Judge returns the request's own verdict, given that on the message that it has waited for.
// A retry gets no tool calls that a newer request has since taken back, although they were fresh at their commit.
func (p Plan) Judge(v story.Verdict) story.Verdict {
	if p.covered || p.takenBack && (v.Abandoned || callsTools(v.Completion)) {
		return story.Verdict{Result: story.Joined}
	}
	return v
}

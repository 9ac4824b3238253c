package models

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// smallestCached is the fewest tokens that any of Anthropic's models will cache.
const smallestCached = 512

// cacheMarks says which parts of a prompt Anthropic is asked to cache. It charges
// a quarter more for what it writes, so a part is marked only if it is likely to be read.
type cacheMarks struct{ system, history, pending bool }

type cacheControl struct {
	Type string `json:"type"`
}

// promptCache is what is known of the cache behind an endpoint for Anthropic's API.
type promptCache struct {
	// Some gateways refuse a prompt with marks. One of these is set once the endpoint has shown which kind it is.
	takesMarks, refusesMarks atomic.Bool

	mu       sync.Mutex
	lastTurn string
	lastCall time.Time
	wasIdle  bool // before lastTurn, for longer than the cache lasts
}

// ask calls a model with the marks that are worth their price, and again with none if the endpoint may have refused those.
func (c *promptCache) ask(ctx context.Context, turn responder.Turn, model func(context.Context, responder.Turn, anthropicRequest) (responder.Answer, error)) (responder.Answer, error) {
	marks := marksFor(turn, c.isBusy(turn.ID, time.Now()))
	if marks == (cacheMarks{}) || c.refusesMarks.Load() {
		return model(ctx, turn, anthropicRequest{})
	}
	answer, err := model(ctx, turn, anthropicRequest{marks: marks})
	if err == nil {
		c.takesMarks.Store(true)
	}
	if err == nil || answer.Usage != nil || !c.mayBeAboutMarks(err) {
		return answer, err
	}
	answer, err = model(ctx, turn, anthropicRequest{})
	if err == nil {
		c.refusesMarks.Store(true)
	}
	return answer, err
}

func (c *promptCache) mayBeAboutMarks(err error) bool {
	call, _ := errors.AsType[*journal.CallError](err)
	return strings.Contains(err.Error(), "cache_control") || !c.takesMarks.Load() && call != nil && call.Cause == journal.Rejected
}

// isBusy notes a call, and reports whether turns come often enough to keep the system text, which they share, in the cache.
// The calls of one turn do not show that. It is assumed until there has been a gap.
func (c *promptCache) isBusy(turn string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if turn != c.lastTurn {
		c.wasIdle = !c.lastCall.IsZero() && now.Sub(c.lastCall) >= limits.CacheTime
	}
	c.lastTurn, c.lastCall = turn, now
	return !c.wasIdle
}

func marksFor(turn responder.Turn, busy bool) cacheMarks {
	size := tokens.Of(turn.System)
	marks := cacheMarks{system: (busy || turn.Cacheable) && size.Count() >= smallestCached}
	if !turn.Cacheable {
		return marks
	}
	reachesSmallest := func(messages []responder.Message) bool {
		for i := 0; i < len(messages) && size.Count() < smallestCached; i++ {
			size += tokens.Of(messages[i].Text) + tokens.Estimate(len(messages[i].Attachments))*tokens.Image
		}
		return size.Count() >= smallestCached
	}
	marks.history = reachesSmallest(turn.History)
	marks.pending = reachesSmallest(turn.Pending) && len(turn.Pending) > 0 && !slices.ContainsFunc(turn.Pending, readsOtherwiseLater)
	return marks
}

// readsOtherwiseLater reports whether a pending message may be put differently once it is in the history.
func readsOtherwiseLater(m responder.Message) bool {
	mayMove := func(a responder.Attachment) bool { return a.IsImage() || a.URL != "" }
	clipped := len(m.Text) > limits.HistoryLineText && len(m.Attachments) == 0 // The text of a file is not clipped.
	return clipped || m.Late || m.Age >= limits.NotableAge || slices.ContainsFunc(m.Attachments, mayMove)
}

// mark puts the marks at the ends of their parts. The history has its own, since a redraft changes only the last message.
func (r *anthropicRequest) mark() {
	last := len(r.Messages) - 1
	if r.marks.system {
		r.System = marked(r.System)
	}
	if r.marks.history && last > 0 {
		r.Messages[last-1].Content = marked(r.Messages[last-1].Content)
	}
	if r.marks.pending {
		r.Messages[last].Content = marked(r.Messages[last].Content)
	}
}

// marked returns a text, or blocks, as blocks of which the last has a mark.
func marked(content any) []anthropicBlock {
	blocks, _ := content.([]anthropicBlock)
	if text, isText := content.(*string); isText {
		blocks = []anthropicBlock{{Type: "text", Text: *text}}
	}
	blocks[len(blocks)-1].CacheControl = cacheControl{Type: "ephemeral"}
	return blocks
}

// cacheKey sends a conversation's prompts to the one of OpenAI's machines that has them. Other servers may refuse the field.
// A prompt that will not be continued has no key, and so shares the system text with other conversations.
func (o *OpenAI) cacheKey(turn responder.Turn) string {
	if !turn.Cacheable || o.URL.Hostname() != "api.openai.com" || o.Params.fields["prompt_cache_key"] != nil {
		return ""
	}
	sum := sha256.Sum256([]byte(turn.Conversation)) // Its name may be a phone number.
	return hex.EncodeToString(sum[:16])
}

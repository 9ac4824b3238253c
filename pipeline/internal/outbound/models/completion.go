package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/responder"
)

// completion is what a chat model returned, in no provider's dialect.
type completion struct {
	text   string
	ending ending
	reason string // the provider's word for the ending
	usage  *responder.Usage
	lacks  string // names the part that should hold the text, if that is missing
}

// ending is why a model stopped writing.
type ending int

const (
	finished ending = iota
	outOfTokens
	outOfContext
	filtered
	wantsTool
	looping
	interrupted
)

// endings are tried in order, since Gemini's "function_call_filter" is no content filter.
var endings = []struct {
	ending ending
	reason *regexp.Regexp
}{
	{outOfTokens, regexp.MustCompile(`(?i)^(length|max_(output_)?tokens)$`)},
	{outOfContext, regexp.MustCompile(`(?i)model_length|context`)},
	{wantsTool, regexp.MustCompile(`(?i)tool|function_call|pause_turn`)},
	{filtered, regexp.MustCompile(`(?i)filter|refusal|safety|recitation|prohibited|blocklist|guardrail|sensitive`)},
	{looping, regexp.MustCompile(`(?i)repetition`)},
	{interrupted, regexp.MustCompile(`(?i)error|abort|cancel|fail|interrupt|timeout|insufficient`)},
}

// endingOf takes an unknown reason for a normal end. Servers have many words
// for that, and to refuse one of them would fail every turn.
func endingOf(reason string) ending {
	if reason == "stop" || reason == "end_turn" {
		return finished
	}
	for _, e := range endings {
		if e.reason.MatchString(reason) {
			return e.ending
		}
	}
	return finished
}

// answer decides whether the completion is a reply, chosen silence or an error.
func (c completion) answer() (responder.Answer, error) {
	answer := responder.Answer{Usage: c.usage}
	text, ended := withoutReasoning(c.text)
	if err := c.fault(text, ended); err != nil {
		return answer, err
	}
	answer.Text = unlessNoReply(text)
	answer.Truncated = answer.Text != "" && c.ending != finished
	return answer, nil
}

// fault says why text, which is what follows the reasoning, is no answer.
func (c completion) fault(text string, reasoningEnded bool) error {
	switch {
	case c.lacks != "" && c.ending == finished:
		err := fmt.Errorf("the model's answer has no %s", c.lacks)
		if c.usage != nil && c.usage.Output > 0 { // Otherwise the model may be down.
			return unusable(err)
		}
		return err
	case c.ending == filtered:
		return &journal.CallError{Cause: journal.Rejected, Err: fmt.Errorf("the model's answer was withheld, because of %s", c.reason)}
	case c.ending == wantsTool:
		return unusable(fmt.Errorf("the model stopped for a tool (%s), and none is offered", c.reason))
	case c.ending == looping:
		return unusable(fmt.Errorf("the model was stopped for repeating itself (%s)", c.reason))
	case c.ending == interrupted:
		return fmt.Errorf("the model broke off its answer, because of %s", c.reason)
	case strings.TrimSpace(text) != "":
		return nil
	case c.ending == outOfContext:
		return &journal.CallError{Cause: journal.TooLong, Err: fmt.Errorf("the model's context was full before it said anything (%s)", c.reason)}
	case c.ending == outOfTokens:
		return responder.Permanent(fmt.Errorf("the model stopped before it said anything, because of %s; raise TURNGATE_MODEL_MAX_TOKENS", c.reason))
	case !reasoningEnded:
		return unusable(errors.New("the model never ended its reasoning, so there is no answer"))
	case c.usage != nil && *c.usage == responder.Usage{}:
		return errors.New("the model's answer is empty and counts no tokens, so the model did not run")
	}
	return nil
}

// unusable marks the error of a model that has answered, and so is not down.
func unusable(err error) error {
	return &journal.CallError{Cause: journal.Unusable, Err: err, MayPass: true}
}

var (
	// noReply matches the word by which a model asks for silence, with any marks around it, as the first or the last line.
	noReply = regexp.MustCompile(`(?i)^[^\pL\pN]*NO\\?_REPLY[^\pL\pN\n]*(\n|$)|\n[^\pL\pN]*NO\\?_REPLY[.!*_"”\]\s]*$`)
	// strayNoReply matches it after a sentence, which is then the answer.
	strayNoReply = regexp.MustCompile(`([.!?]) +NO_REPLY\.?\s*$`)
)

func unlessNoReply(text string) string {
	if !strings.Contains(text, "_") { // The patterns are slow on a long text.
		return text
	}
	if noReply.MatchString(text) {
		return ""
	}
	return strayNoReply.ReplaceAllString(text, "$1")
}

// tokenCounts holds the whole numbers of a usage object, by name, and the cached tokens from its details.
type tokenCounts map[string]int

// UnmarshalJSON skips what is no count, so that the usage can never fail a turn.
func (c *tokenCounts) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields) // Any other shape has no counts.
	*c = tokenCounts{}
	var details struct {
		Cached json.RawMessage `json:"cached_tokens"`
	}
	if json.Unmarshal(fields["prompt_tokens_details"], &details) == nil && details.Cached != nil {
		fields["cached_tokens"] = details.Cached
	}
	for name, value := range fields {
		var count *int
		if json.Unmarshal([]byte(jsontext.PlainNumber(string(value))), &count) == nil && count != nil && *count >= 0 {
			(*c)[name] = *count
		}
	}
	return nil
}

// usage returns the named counts. It is nil unless the input and the output were
// reported, because a missing count is unknown and not zero.
func (c tokenCounts) usage(inputName, outputName string, cachedNames ...string) *responder.Usage {
	input, hasInput := c[inputName]
	output, hasOutput := c[outputName]
	if !hasInput || !hasOutput {
		return nil
	}
	usage := &responder.Usage{Input: input, Output: output}
	for _, name := range cachedNames {
		usage.Cached = max(usage.Cached, c[name])
	}
	return usage
}

package completions

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
)

// Completion is an answer, or a chunk of one.
type Completion struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	content
	// Result is not OpenAI's. It says why the content is empty.
	Result journal.Result `json:"result"`
}

// content is the part of a completion that is the model's.
type content struct {
	Model       string          `json:"model"`
	Choices     []choice        `json:"choices"`
	Usage       json.RawMessage `json:"usage,omitempty"`
	Fingerprint json.RawMessage `json:"system_fingerprint,omitempty"`
	ServiceTier json.RawMessage `json:"service_tier,omitempty"`
}

type choice struct {
	Index    int             `json:"index"`
	Message  json.RawMessage `json:"message,omitempty"`
	Delta    json.RawMessage `json:"delta,omitempty"`
	Logprobs json.RawMessage `json:"logprobs,omitempty"`
	Finish   *string         `json:"finish_reason"`
}

// stored is an outcome's completion: the model's own, or the code of its refusal of the request.
type stored struct {
	content
	Refusal string `json:"turngate_refusal,omitempty"`
}

func storedIn(completion json.RawMessage) (s stored) {
	_ = json.Unmarshal(completion, &s) // There may be none, and a field of another type is left out.
	return s
}

func callsTools(completion json.RawMessage) bool {
	return slices.ContainsFunc(storedIn(completion).Choices, func(c choice) bool { return hasCalls(c.Message) })
}

// Answer returns the completion for the message at seq. A failed turn with no notice is a 424,
// because clients retry a 5xx by themselves, and the turn has had its attempts and may have had side effects.
func Answer(model string, seq uint64, v story.Verdict, now time.Time) (Completion, error) {
	c := Completion{ID: "chatcmpl-" + strconv.FormatUint(seq, 10), Object: "chat.completion", Created: now.Unix(), Result: v.Result}
	switch s := storedIn(v.Completion); {
	case v.Result == journal.Failed && s.Refusal != "":
		return c, refusal{Problem: api.NewProblem(http.StatusBadRequest, v.Error), code: s.Refusal}
	case v.Result == journal.Failed && v.Reply == nil:
		return c, api.NewProblem(http.StatusFailedDependency, "the turn failed: "+v.Error)
	case v.Result == journal.Failed || len(s.Choices) == 0:
		c.content = contentOf(cmp.Or(v.Reply, &chat.Reply{}), cmp.Or(v.Usage, &chat.Usage{}))
	default:
		c.content = s.content
	}
	if callsTools(v.Completion) && v.Result == journal.Silent { // Receivers got nothing, but this caller does.
		c.Result = journal.Replied
	}
	c.Model = cmp.Or(c.Model, model)
	return c, nil
}

func contentOf(reply *chat.Reply, u *chat.Usage) content {
	finish := "stop"
	if reply.Truncated {
		finish = "length"
	}
	message := encoded(Message{Role: string(chat.Assistant), Content: encoded(reply.Text)})
	usage := map[string]any{"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output}
	if u.Cached > 0 {
		usage["prompt_tokens_details"] = map[string]int{"cached_tokens": u.Cached}
	}
	return content{Choices: []choice{{Message: message, Finish: &finish}}, Usage: encoded(usage)}
}

// Chunks is the completion as a stream: each choice's message and its end, and then the usage if that was asked for.
func (c Completion) Chunks(withUsage bool) (chunks []Completion) {
	c.Object = "chat.completion.chunk"
	chunk := func(choices []choice, usage json.RawMessage) Completion {
		next := c
		next.Choices, next.Usage = choices, usage
		return next
	}
	for _, whole := range c.Choices {
		words := choice{Index: whole.Index, Delta: deltaOf(whole.Message), Logprobs: whole.Logprobs}
		end := choice{Index: whole.Index, Delta: json.RawMessage("{}"), Finish: cmp.Or(whole.Finish, new("stop"))}
		chunks = append(chunks, chunk([]choice{words}, nil), chunk([]choice{end}, nil))
	}
	if withUsage {
		chunks = append(chunks, chunk([]choice{}, c.Usage))
	}
	return chunks
}

// deltaOf numbers a message's tool calls, as a stream must.
func deltaOf(message json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	var calls []map[string]json.RawMessage
	if json.Unmarshal(message, &fields) != nil || json.Unmarshal(fields["tool_calls"], &calls) != nil {
		return message
	}
	for i, call := range calls {
		if call != nil {
			call["index"] = encoded(i)
		}
	}
	fields["tool_calls"] = encoded(calls)
	return encoded(fields)
}

// Models is the list of models, which has one.
type Models struct {
	Object string  `json:"object"`
	Data   []model `json:"data"`
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	Owner   string `json:"owned_by"`
}

// Listing returns the list that has the model of that name.
func Listing(name string) Models {
	return Models{Object: "list", Data: []model{{ID: name, Object: "model", Owner: "turngate"}}}
}

// refusal is a model's no to a request, with the code that clients act on.
type refusal struct {
	*api.Problem
	code string
}

// Failure is a problem document that is also an error as OpenAI's clients read it.
type Failure struct {
	*api.Problem
	Error struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    *string `json:"code"`
	} `json:"error"`
}

// FailureOf returns an error's problem, with OpenAI's error added.
func FailureOf(err error) Failure {
	f := Failure{Problem: api.ProblemOf(err)}
	if refused, isRefusal := errors.AsType[refusal](err); isRefusal {
		f.Problem, f.Error.Code = refused.Problem, &refused.code
	}
	f.Error.Message = f.Detail
	switch {
	case f.Status == http.StatusTooManyRequests:
		f.Error.Type = "rate_limit_error"
	case f.Status == http.StatusFailedDependency || f.Status >= http.StatusInternalServerError:
		f.Error.Type = "server_error"
	default:
		f.Error.Type = "invalid_request_error"
	}
	return f
}

package completions

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
)

// Completion is an answer, or a chunk of one.
type Completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
	// Result is not OpenAI's. It says why the content is empty.
	Result journal.Result `json:"result"`
}

type choice struct {
	Index   int     `json:"index"`
	Message *words  `json:"message,omitempty"`
	Delta   *words  `json:"delta,omitempty"`
	Finish  *string `json:"finish_reason"`
}

type words struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// Answer returns the completion for the message at seq. A failed turn with no notice is a 424,
// because clients retry a 5xx by themselves, and the turn has had its attempts and may have had side effects.
func Answer(r Request, seq uint64, v story.Verdict, now time.Time) (Completion, error) {
	if v.Result == journal.Failed && v.Reply == nil {
		return Completion{}, api.NewProblem(http.StatusFailedDependency, "the turn failed: "+v.Error)
	}
	reply := cmp.Or(v.Reply, &chat.Reply{})
	finish := "stop"
	if reply.Truncated {
		finish = "length"
	}
	c := Completion{
		ID: "chatcmpl-" + strconv.FormatUint(seq, 10), Object: "chat.completion", Created: now.Unix(), Model: cmp.Or(r.Model, "turngate"), Result: v.Result,
		Choices: []choice{{Message: &words{Role: "assistant", Content: reply.Text}, Finish: &finish}}, Usage: &usage{},
	}
	if u := v.Usage; u != nil {
		c.Usage = &usage{Prompt: u.Input, Completion: u.Output, Total: u.Input + u.Output}
	}
	return c, nil
}

// Chunks is the completion as a stream: its text, its end, and its usage if that was asked for.
func (c Completion) Chunks(withUsage bool) []Completion {
	c.Object = "chat.completion.chunk"
	text, end, counted := c, c, c
	text.Choices, text.Usage = []choice{{Delta: c.Choices[0].Message}}, nil
	end.Choices, end.Usage = []choice{{Delta: &words{}, Finish: c.Choices[0].Finish}}, nil
	if !withUsage {
		return []Completion{text, end}
	}
	counted.Choices = []choice{}
	return []Completion{text, end, counted}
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

// FailureOf adds OpenAI's error to a problem.
func FailureOf(p *api.Problem) Failure {
	f := Failure{Problem: p}
	f.Error.Message = p.Detail
	switch {
	case p.Status == http.StatusTooManyRequests:
		f.Error.Type = "rate_limit_error"
	case p.Status == http.StatusFailedDependency || p.Status >= http.StatusInternalServerError:
		f.Error.Type = "server_error"
	default:
		f.Error.Type = "invalid_request_error"
	}
	return f
}

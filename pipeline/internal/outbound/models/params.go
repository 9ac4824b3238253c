package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

// Params is what an operator adds to each request to a chat model. The zero value adds nothing.
type Params struct {
	// MaxTokens is the limit on an answer that was among them, or 0. It belongs in [Provider.MaxTokens].
	MaxTokens     int
	newLimitField bool // The limit was called max_completion_tokens.
	fields        map[string]json.RawMessage
}

// ParseParams reads a JSON object. Empty text has no parameters.
func ParseParams(text string) (Params, error) {
	object := []byte(strings.TrimSpace(text))
	if len(object) == 0 {
		return Params{}, nil
	}
	if !json.Valid(object) || object[0] != '{' {
		return Params{}, errors.New(`it is not a JSON object; set it like {"temperature": 0.2}, in single quotes in a shell`)
	}
	p := Params{fields: map[string]json.RawMessage{}}
	for name, value := range jsontext.Members(object) {
		if err := p.set(name, value); err != nil {
			return Params{}, fmt.Errorf("it has %.40q, %w", name, err)
		}
	}
	return p, nil
}

// set ignores the case of the names that it refuses, as some servers do.
func (p *Params) set(name string, value json.RawMessage) error {
	switch lower := strings.ToLower(name); lower {
	case "model":
		return errors.New("which turngate sets; use TURNGATE_MODEL_NAME")
	case "system":
		return errors.New("which turngate sets; use TURNGATE_SYSTEM_PROMPT")
	case "messages", "stream", "stream_options", "n", "cache_control":
		return errors.New("which turngate decides; remove it")
	case "tools", "tool_choice", "functions", "function_call":
		return errors.New("but a built-in model has no tools; remove it, or write an agent")
	case "max_tokens", "max_completion_tokens":
		if p.MaxTokens > 0 {
			return errors.New("which is a second limit on the answer; keep one")
		}
		p.newLimitField = lower == "max_completion_tokens"
		if json.Unmarshal(value, &p.MaxTokens) != nil || p.MaxTokens < 1 {
			return errors.New("which must be a whole number of 1 or more")
		}
		return nil
	}
	if p.fields[name] != nil {
		return errors.New("more than once; keep one")
	}
	p.fields[name] = value
	return nil
}

// addTo returns a request with the parameters that it lacks, and their names. So a caller's own values stand.
func (p Params) addTo(request []byte) (_ []byte, added []string) {
	if len(p.fields) == 0 {
		return request, nil
	}
	added = slices.Sorted(maps.Keys(p.fields))
	for name := range jsontext.Members(request) {
		added = slices.DeleteFunc(added, func(other string) bool { return other == name })
	}
	request = request[:len(request)-len("}")]
	for _, name := range added {
		quoted, _ := json.Marshal(name) // A string cannot fail.
		request = fmt.Appendf(request, ",%s:%s", quoted, p.fields[name])
	}
	return append(request, '}'), added
}

// Presets reports whether [Provider.Params] has a parameter.
func (a *Anthropic) Presets(name string) bool { return a.Params.fields[name] != nil }

// ofParams reports whether the endpoint's complaint names a parameter that was added to the request.
func (r *refusal) ofParams() bool {
	words := strings.FieldsFunc(r.wording(), func(c rune) bool { return c != '_' && (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	return slices.ContainsFunc(r.params, func(name string) bool { return slices.Contains(words, strings.ToLower(name)) })
}

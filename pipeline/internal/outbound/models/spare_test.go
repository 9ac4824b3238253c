package models_test

import (
	"net/http"
	"testing"
)

func TestSpareLinesDoNotCutAnAnswerShort(t *testing.T) {
	const (
		contextFull = `{"choices":[{"delta":{"content":"Once"},"finish_reason":"length"}],"usage":{"prompt_tokens":496,"completion_tokens":16}}`
		atTheLimit  = `{"choices":[{"delta":{"content":"Once"},"finish_reason":"length"}],"usage":{"prompt_tokens":496,"completion_tokens":1000}}`
		windowFull  = `{"delta":{"text":"Once","stop_reason":"model_context_window_exceeded"}}`
	)
	for name, c := range map[string]struct {
		kind  kind
		event string
		spare bool
		want  class
	}{
		"a full context":       {openAI, contextFull, true, tooLong},
		"Anthropic's":          {anthropic, windowFull, true, tooLong},
		"with nothing to drop": {openAI, contextFull, false, truncated},
		"the limit":            {openAI, atTheLimit, true, truncated},
	} {
		turn := hello
		turn.Spare = c.spare
		answer, err := c.kind.behind(func(string) (int, string) { return http.StatusOK, sse(c.event) }).Answer(t.Context(), turn)
		if got := classOf(answer, err); got != c.want || answer.Usage == nil {
			t.Errorf("%s: got %s with a usage of %v", name, got, answer.Usage)
		}
	}
}

//go:build examples

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// shopLine is a message in the JSON of OpenAI's chat completions.
type shopLine struct {
	Role      string         `json:"role"`
	Content   string         `json:"content,omitempty"`
	ToolCalls []shopToolCall `json:"tool_calls,omitempty"`
}

type shopToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function shopFunction `json:"function"`
}

type shopFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// shopScript is the tool that the stand-in model calls for each thing that a customer says.
var shopScript = map[string]shopFunction{
	"refund 77":                 {"refund", `{"order":77}`},
	"refund 78, then fail":      {"refund", `{"order":78}`},
	"refund 79, slowly":         {"refund", `{"order":79}`},
	"book a repair":             {Name: "book"},
	"book a repair, and dither": {Name: "book"},
	"what can I do?":            {"add_button", `{"id":"repair:7","title":"Repair it"}`},
	"I ride a tandem":           {"remember", `{"key":"bicycle","value":"tandem"}`},
	"I live in Ghent":           {"remember", `{"key":"town","value":"Ghent"}`},
	"a person, please":          {"hand_over", `{}`},
	"I will try that":           {"follow_up", `{"seconds":1,"note":"ask whether it worked"}`},
}

// complete is the stand-in model. It calls the tool in its script, and then replies with the call and its result.
// It books the first hour from nine that is not taken. To anything else it replies with its whole prompt, so that
// a test can see what the agent has told it.
func (s *shop) complete(w http.ResponseWriter, r *http.Request) {
	var said, prompt string
	var results []string
	for _, line := range jsonBody[struct{ Messages []shopLine }](s.t, r).Messages {
		prompt += line.Role + ": " + line.Content + "\n"
		switch line.Role {
		case "user":
			said = line.Content[strings.LastIndex(line.Content, "\n")+1:] // An adapter may put a notice before it.
			results = nil                                                 // Those were of an earlier turn.
		case "tool":
			results = append(results, line.Content)
		}
	}
	function, scripted := shopScript[said]
	taken := strings.Count(strings.Join(results, "\n"), "Taken.")
	if function.Name == "book" {
		function.Arguments = fmt.Sprintf(`{"day":"2030-05-06","hour":%d}`, 9+taken)
	}
	switch {
	case !scripted:
		writeShopLine(w, "stop", shopLine{Content: prompt})
	case len(results) == taken:
		if strings.HasSuffix(said, "slowly") {
			s.think(r)
		}
		writeShopLine(w, "tool_calls", shopLine{ToolCalls: []shopToolCall{{fmt.Sprint("call", taken), "function", function}}})
	case strings.HasSuffix(said, "then fail"):
		http.Error(w, "the stand-in fails here", http.StatusBadRequest)
	default:
		if strings.HasSuffix(said, "dither") && taken == 0 {
			s.think(r)
		}
		writeShopLine(w, "stop", shopLine{Content: function.Arguments + " " + results[taken]})
	}
}

// think waits until the test lets the model go on, or the agent hangs up.
func (s *shop) think(r *http.Request) {
	s.thinking <- struct{}{}
	select {
	case <-s.goOn:
	case <-r.Context().Done():
		s.hungUp <- struct{}{}
	}
}

func writeShopLine(w http.ResponseWriter, finishReason string, line shopLine) {
	line.Role = "assistant"
	message, _ := json.Marshal(line) // No field can fail.
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"choices": [{"index": 0, "finish_reason": %q, "message": %s}]}`, finishReason, message)
}

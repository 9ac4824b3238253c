//go:build examples

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/turngate/turngate/internal/testkit"
)

// bookingModel stands in for OpenAI's chat completions, and refuses what that does of a tool loop. Given tools, it asks
// to book for the last word that the user has said, and then repeats the tool's result. Without tools it answers
// with the request's temperature, its response format and its messages. It thinks about "slowly" until it is cancelled.
func (a *mirrorAgent) bookingModel(w http.ResponseWriter, r *http.Request) {
	request := jsonBody[struct {
		Model, User    string
		Temperature    json.RawMessage
		Tools          []json.RawMessage
		Stream         bool
		StreamOptions  json.RawMessage       `json:"stream_options"`
		ResponseFormat struct{ Type string } `json:"response_format"`
		Messages       []struct {
			Role, Content string
			ToolCallID    string                `json:"tool_call_id"`
			ToolCalls     []struct{ ID string } `json:"tool_calls"`
		}
	}](a.t, r)
	a.count(request.User, 1)
	refuse := func(why string) {
		http.Error(w, fmt.Sprintf(`{"error": {"type": "invalid_request_error", "message": %q}}`, why), http.StatusBadRequest)
	}
	if request.StreamOptions != nil && !request.Stream {
		refuse("stream_options is only allowed when stream is enabled")
		return
	}
	var texts []string
	var unanswered string
	for _, m := range request.Messages {
		if m.ToolCallID != unanswered {
			refuse("each tool call must be followed by its result")
			return
		}
		unanswered = ""
		for _, call := range m.ToolCalls {
			unanswered = call.ID
		}
		texts = append(texts, m.Content)
	}

	message, finish := map[string]any{"role": "assistant", "content": nil}, "stop"
	switch last := request.Messages[len(request.Messages)-1]; {
	case strings.HasPrefix(last.Content, "slowly"):
		<-r.Context().Done()
		return
	case last.Role == "tool":
		message["content"] = last.Content
	case len(request.Tools) > 0:
		arguments := fmt.Sprintf(`{"people": %s}`, last.Content[strings.LastIndex(last.Content, " ")+1:])
		message["tool_calls"] = []any{map[string]any{"id": "call_1", "type": "function", "function": map[string]string{"name": "book", "arguments": arguments}}}
		finish = "tool_calls"
	default:
		message["content"] = fmt.Sprintf("%s|%s|%s", request.Temperature, request.ResponseFormat.Type, strings.Join(texts, ","))
	}
	testkit.OK(a.t, json.NewEncoder(w).Encode(map[string]any{
		"model":   request.Model + "-0613",
		"choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   map[string]int{"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
	}))
}

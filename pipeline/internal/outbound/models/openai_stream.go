package models

import (
	"cmp"
	"encoding/json"

	"github.com/turngate/turngate/internal/kit/tokens"
)

// openAIStream adds up the chunks of a chat completion.
type openAIStream struct {
	chatStream
	message  *openAIMessage
	inDeltas bool
}

func (s *openAIStream) take(data []byte) (last bool, _ error) {
	s.streamed = true
	if string(data) == "[DONE]" {
		s.ended = true
		return true, nil
	}
	if words, found := s.words.Find(data); found && s.inDeltas && !s.ended {
		return false, s.add(words)
	}
	chunk, err := decode[openAIResponse](data)
	if err != nil {
		return false, err
	}
	if len(chunk.Usage) > 0 {
		s.usage = chunk.Usage
	}
	if len(chunk.Choices) == 0 { // Azure begins with such a chunk, and the usage comes in one.
		return false, nil
	}
	choice := chunk.Choices[0]
	s.reason = cmp.Or(choice.FinishReason, s.reason)
	s.ended = s.reason != ""
	s.inDeltas = s.inDeltas || choice.Delta != nil
	delta := choice.Delta
	if !s.inDeltas { // After deltas, a message only repeats them.
		delta = choice.Message
	}
	if delta == nil {
		return false, nil
	}
	s.unshown += max(weightOfString(delta.Reasoning), weightOfString(delta.ReasoningContent))
	if s.message == nil || len(delta.ToolCalls) > 0 {
		s.message = delta
	}
	if s.ended && s.all.Len() == 0 { // An answer that comes whole needs no preview.
		s.all.WriteString(string(delta.Content) + delta.Refusal)
		return false, nil
	}
	return false, s.add(string(delta.Content) + delta.Refusal)
}

// weightOfString is 0 for JSON that is no string.
func weightOfString(value json.RawMessage) tokens.Estimate {
	var text string
	if len(value) == 0 || json.Unmarshal(value, &text) != nil {
		return 0
	}
	return tokens.Of(text)
}

// whole returns the response that the model would have given at once.
func (s *openAIStream) whole() openAIResponse {
	if m := s.message; m != nil {
		m.Content, m.Refusal = answerText(s.all.String()), ""
	}
	return openAIResponse{Choices: []openAIChoice{{Message: s.message, FinishReason: s.reason}}, Usage: s.usage}
}

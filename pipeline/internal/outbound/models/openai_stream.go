package models

import "cmp"

// openAIStream adds up the chunks of a chat completion.
type openAIStream struct {
	screen
	usage    tokenCounts
	choice   openAIChoice
	streamed bool
	inDeltas bool
	ended    bool
}

func (s *openAIStream) take(data []byte) (last bool, _ error) {
	s.streamed = true
	if string(data) == "[DONE]" {
		s.ended = true
		return true, nil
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
	s.choice.FinishReason = cmp.Or(choice.FinishReason, s.choice.FinishReason)
	s.ended = s.choice.FinishReason != ""
	s.inDeltas = s.inDeltas || choice.Delta != nil
	delta := choice.Delta
	if !s.inDeltas { // After deltas, a message only repeats them.
		delta = choice.Message
	}
	if delta == nil {
		return false, nil
	}
	if s.choice.Message == nil || len(delta.ToolCalls) > 0 {
		s.choice.Message = delta
	}
	if s.ended && s.all.Len() == 0 { // An answer that comes whole needs no preview.
		s.all.WriteString(string(delta.Content) + delta.Refusal)
		return false, nil
	}
	return false, s.add(string(delta.Content) + delta.Refusal)
}

// whole returns what the stream adds up to, or else what the body says.
func (s *openAIStream) whole(body []byte) (openAIResponse, error) {
	if !s.streamed {
		return decodeWhole[openAIResponse](body, "choices")
	}
	if m := s.choice.Message; m != nil {
		m.Content, m.Refusal = answerText(s.all.String()), ""
	}
	whole := openAIResponse{Choices: []openAIChoice{s.choice}, Usage: s.usage}
	if !s.ended {
		return whole, errBrokeOff
	}
	return whole, nil
}

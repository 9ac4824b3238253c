package models

import (
	"cmp"
	"maps"
)

// anthropicEvent is one event of a streamed message.
type anthropicEvent struct {
	Type    string
	Message struct{ Usage tokenCounts }
	Usage   tokenCounts
	// Block and Delta have a Text only if they are for the person.
	Block struct{ Text string } `json:"content_block"`
	Delta struct {
		Text       string
		StopReason string `json:"stop_reason"`
	}
}

// anthropicStream adds up those events.
type anthropicStream struct {
	screen
	usage  tokenCounts // nil until the first event
	reason string
	ended  bool
}

func (s *anthropicStream) streamed() bool { return s.usage != nil }

func (s *anthropicStream) take(data []byte) (last bool, _ error) {
	if string(data) == "[DONE]" { // Some gateways add it.
		return true, nil
	}
	event, err := decode[anthropicEvent](data)
	if err != nil {
		return false, err
	}
	if s.usage == nil {
		s.usage = tokenCounts{}
	}
	maps.Copy(s.usage, event.Message.Usage)
	maps.Copy(s.usage, event.Usage) // Its counts are totals so far.
	s.reason = cmp.Or(event.Delta.StopReason, s.reason)
	last = event.Type == "message_stop"
	s.ended = last || s.reason != ""
	return last, s.add(event.Block.Text + event.Delta.Text)
}

// whole returns what the stream adds up to, or else what the body says.
func (s *anthropicStream) whole(body []byte) (anthropicResponse, error) {
	if !s.streamed() {
		return decodeWhole[anthropicResponse](body, "content")
	}
	whole := anthropicResponse{Content: new(answerText(s.all.String())), StopReason: s.reason, Usage: s.usage}
	if !s.ended {
		return whole, errBrokeOff
	}
	return whole, nil
}

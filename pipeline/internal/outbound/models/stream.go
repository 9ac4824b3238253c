package models

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

var (
	errTooLarge = responder.Permanent(fmt.Errorf("the model's answer is over %d bytes; ask it for less", limits.ModelResponse))
	errBrokeOff = errors.New("the model's stream broke off before the end of its answer")
	// errCrowdedOut brings another call, with no lines that are there only for the cache.
	errCrowdedOut = &journal.CallError{Cause: journal.TooLong, Err: errors.New("the model's context was full before the end of its answer")}
)

// These find the words in a piece of a stream that has nothing else to tell, as nearly all pieces do.
// Each names the other fields that its full decoding reads.
var (
	openAIWords = jsontext.Path{
		Steps:  []string{"choices", jsontext.OnlyItem, "delta", "content"},
		Unless: []string{"usage", "finish_reason", "message", "refusal", "tool_calls", "reasoning", "reasoning_content"},
	}
	anthropicWords = jsontext.Path{
		Steps:  []string{"delta", "text"},
		Unless: []string{"usage", "message", "content_block", "thinking", "stop_reason"},
	}
	agentWords = jsontext.Path{Steps: []string{"delta"}, Unless: []string{"text"}}
)

// linesOf takes lines as long as a whole answer.
func linesOf(body io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 0, 4096), limits.ModelResponse)
	return lines
}

func readError(err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return errTooLarge
	}
	return fmt.Errorf("read the model's answer: %w", err)
}

// chatStream is what a chat model's server-sent events have added up to.
type chatStream struct {
	screen
	words    jsontext.Series
	usage    tokenCounts
	unshown  tokens.Estimate // reasoning that came apart from the text
	reason   string
	streamed bool // an event has come
	ended    bool
	spare    bool // as in [responder.Turn]
}

// cost returns the usage that a provider has reported, if that is of the whole call. Otherwise it keeps
// what has been reported, which may be nil, and estimates the output from all that came. The worker estimates the input.
func (s *chatStream) cost(reported *responder.Usage) *responder.Usage {
	if !s.streamed || s.ended && reported != nil && reported.Total() > 0 {
		return reported
	}
	cost := *cmp.Or(reported, &responder.Usage{})
	cost.Output = max(cost.Output, (tokens.Of(s.all.String()) + s.unshown).Count())
	if cost.Total() == 0 {
		return reported
	}
	cost.Estimated = true
	return &cost
}

// conclude returns the answer to a call, given its response, and the completion or the error that was read from that.
func (s *chatStream) conclude(res response, c completion, err error, maxTokens int, key string) (responder.Answer, error) {
	if refused := res.refusal(); refused != nil {
		err = refused.asError(refused.ofModel(maxTokens), key)
	} else if s.streamed && !s.ended {
		err = errBrokeOff
	} else if s.spare && c.ending == outOfContext {
		err = errCrowdedOut
	}
	if err != nil {
		return responder.Answer{Usage: s.cost(c.usage)}, err
	}
	answer, err := c.answer()
	answer.Usage = s.cost(c.usage)
	s.finish(answer.Text)
	return answer, err
}

// eventTaker reads the data of one event, and reports whether that was the last.
type eventTaker func(data []byte) (last bool, err error)

// reader returns a reader that passes this stream's events to take.
func (s *chatStream) reader(ctx context.Context, words jsontext.Path, take eventTaker) reader {
	s.words = jsontext.Series{Path: words}
	return func(_ http.Header, body io.Reader) ([]byte, error) {
		return readEvents(paced(ctx, body, &s.screen, func() bool { return s.ended }), take)
	}
}

// readEvents passes on a stream's events, and returns nothing. It returns the error if the stream has one, and the
// whole body if that is no stream. The content type does not tell, since many servers have never had to get it right.
func readEvents(body io.Reader, take eventTaker) (other []byte, _ error) {
	lines, streamed := linesOf(body), false
	var name []byte // of the event that is being read
	for lines.Scan() {
		line := withoutBOM(lines.Bytes())
		if complaint, isError := bytes.CutPrefix(line, []byte("error:")); isError { // That is llama.cpp's own field.
			return errorBody(complaint), nil
		}
		if value, isName := bytes.CutPrefix(line, []byte("event:")); isName || len(line) == 0 {
			name = append(name[:0], bytes.TrimSpace(value)...)
		}
		data, isEvent := bytes.CutPrefix(line, []byte("data:"))
		if data = bytes.TrimSpace(data); isEvent && len(data) > 0 && string(name) != "ping" { // A ping's data need not be JSON.
			complaint, last, err := readEvent(name, data, take)
			if (complaint != nil || err != nil) && !json.Valid(data) {
				complaint, last, err = readEvent(name, withLaterLines(data, lines), take)
				name = name[:0]
			}
			if last || err != nil {
				return complaint, err
			}
			streamed, other = true, nil
		} else if !streamed {
			other = append(append(other, line...), '\n')
			if len(other) > limits.ModelResponse {
				return nil, errTooLarge
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, readError(err)
	}
	return other, nil
}

// readEvent returns the error that an event tells of, or else passes its data on.
func readEvent(name, data []byte, take eventTaker) (complaint []byte, last bool, err error) {
	switch {
	case embeddedError(data) != nil:
		return data, true, nil
	case string(name) == "error":
		return errorBody(data), true, nil
	}
	last, err = take(data)
	return nil, last, err
}

// withLaterLines adds the rest of an event's data to a first line that is no JSON by itself.
// Only such an event is read to its end, since some servers put no empty line between events.
func withLaterLines(first []byte, lines *bufio.Scanner) []byte {
	data := bytes.Clone(first)
	for len(data) <= limits.ModelResponse && lines.Scan() && len(lines.Bytes()) > 0 {
		if more, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(append(data, '\n'), more...)
		}
	}
	return data
}

// errorBody takes a complaint that may or may not be JSON.
func errorBody(complaint []byte) []byte {
	body, _ := json.Marshal(map[string]string{"error": string(bytes.TrimSpace(complaint))}) // A string cannot fail.
	return body
}

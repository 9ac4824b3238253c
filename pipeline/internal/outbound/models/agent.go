package models

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/responder"
)

// agentRequest and agentResponse are the protocol in docs/agents.md.
type agentRequest struct {
	ID           string              `json:"id"`
	Draft        string              `json:"draft"`
	Attempt      int                 `json:"attempt"`
	Discarded    int                 `json:"discarded"`
	Conversation string              `json:"conversation"`
	System       string              `json:"system,omitempty"`
	History      []responder.Message `json:"history"`
	Pending      []responder.Message `json:"pending"`
	MorePending  bool                `json:"more_pending"`
	Previous     *agentPrevious      `json:"previous,omitempty"`
	State        json.RawMessage     `json:"state,omitempty"`
	Wake         *agentWake          `json:"wake,omitempty"`
	Refusal      *agentRefusal       `json:"refusal,omitempty"`
	Text         string              `json:"text"`
}

type agentPrevious struct {
	*responder.Previous
	Refusal *agentRefusal `json:"refusal,omitempty"`
}

type agentWake struct {
	Note string `json:"note"`
}

// agentRefusal has the fields of the gate's answer to a commit that it refuses.
type agentRefusal struct {
	Detail string `json:"detail"`
	*gate.Refusal
	Refusals gate.Refusals `json:"refusals"`
}

func agentRefusalOf(refusals gate.Refusals) *agentRefusal {
	if len(refusals) == 0 {
		return nil
	}
	return &agentRefusal{Detail: refusals.Error(), Refusal: refusals[0], Refusals: refusals}
}

func agentRequestOf(t responder.Turn) agentRequest {
	request := agentRequest{
		ID: t.ID, Draft: t.Draft, Attempt: t.Attempt, Discarded: t.Discarded, Conversation: t.Conversation, System: t.System,
		History: append([]responder.Message{}, t.History...), Pending: append([]responder.Message{}, t.Pending...), MorePending: t.MorePending,
		State: t.State, Refusal: agentRefusalOf(t.Refusal), Text: t.Text(),
	}
	if t.Previous != nil {
		request.Previous = &agentPrevious{t.Previous, agentRefusalOf(t.Previous.Refusal)}
	}
	if t.Wake != nil {
		request.Wake = &agentWake{Note: t.Wake.Note}
	}
	return request
}

type agentResponse struct {
	Text      *string `json:"text"`
	Usage     tokenCounts
	Truncated bool            `json:"truncated"`
	Memory    json.RawMessage `json:"memory"`
	*responder.Extras
}

// expectedOfAgent ends each error about the shape of an agent's answer.
const expectedOfAgent = `send an object like {"text": "Hello"}, with "" to stay silent`

// agentAnswer reads the body of an agent's success. The agent has done its work by then, and another call would repeat
// that, so every error is permanent. Only an empty text counts as silence, or a bug would drop messages unseen.
func agentAnswer(data []byte, parseCommit CommitParser) (responder.Answer, error) {
	var body agentResponse
	err := json.Unmarshal(data, &body)
	answer := responder.Answer{Usage: body.Usage.usage("input", "output", "cached")}
	if err != nil || body.Text == nil {
		answer.Usage = cmp.Or(answer.Usage, &responder.Usage{Output: tokens.Of(data).Count(), Estimated: true})
		return answer, responder.Permanent(fmt.Errorf("%s; %s", agentFault(data, err), expectedOfAgent))
	}
	// An agent's text is its own choice, so only what is plainly a model's is taken out.
	answer.Text = unlessNoReply(withoutLeadingBlocks(*body.Text))
	answer.Truncated = answer.Text != "" && body.Truncated
	answer.Extras, answer.Memory = body.Extras, body.Memory
	if answer.Effects, err = effectsIn(data, parseCommit); err != nil {
		return answer, responder.Permanent(fmt.Errorf("the answer's effects cannot be read, so nothing was sent: %w", err))
	}
	return answer, nil
}

// agentFault says what has come in place of an answer, given the error of decoding it, which may be nil.
func agentFault(data []byte, decoding error) string {
	if complaint := embeddedError(data); complaint != nil {
		return "the agent's answer is an error: " + text.Line(complaintIn(complaint).message(), 2*outlineBytes)
	}
	if decoding != nil && json.Valid(data) && hasField(data, "text") {
		return fmt.Sprint("in the agent's answer, ", jsontext.Describe(decoding))
	}
	if err := jsontext.Check(data); err != nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return fmt.Sprintf("the agent's answer is %s (%v)", outline(data), err)
	}
	return `the agent's answer has no "text": it is ` + outline(data)
}

// streamError returns the error that ends a streamed answer, or nil. A stream has begun as a success before it fails, so this stands for a 500.
func streamError(last []byte) error {
	if complaint := embeddedError(last); complaint != nil && !hasField(last, "text") {
		return fmt.Errorf("the agent's stream ended in an error: %s", complaintIn(complaint).message())
	}
	return nil
}

// deltaIn returns the words of a piece of a streamed answer, and false for anything else.
func deltaIn(pieces *jsontext.Series, data []byte) (string, bool) {
	if words, found := pieces.Find(data); found {
		return words, true
	}
	var piece struct{ Delta, Text *string }
	if !bytes.Contains(data, []byte(`"delta"`)) || json.Unmarshal(data, &piece) != nil || piece.Delta == nil || piece.Text != nil {
		return "", false
	}
	return *piece.Delta, true
}

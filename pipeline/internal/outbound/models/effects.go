package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/responder"
)

// CommitParser reads a commit in the JSON of the gate's operation.
type CommitParser func(request []byte) (gate.Commit, error)

// effectNames are the fields of "effects", and commitNames those that make an object a commit.
var (
	effectNames = []string{"commit", "state", "pause", "wake"}
	commitNames = []string{"writes", "depends_on"}
)

// effectsIn reads the effects of an agent's whole answer. Whatever would be passed over is an error,
// since the reply may promise what it was to do.
func effectsIn(answer []byte, parseCommit CommitParser) (*responder.Effects, error) {
	raw, err := effectsField(answer)
	if err != nil || isNull(raw) {
		return nil, err
	}
	if err := checkFields("effects", raw, effectNames...); err != nil {
		return nil, err
	}
	var asked struct{ Commit, State, Pause, Wake json.RawMessage }
	_ = json.Unmarshal(raw, &asked) // It is an object, and any value fits these fields.
	commit, commitErr := commitIn(asked.Commit, parseCommit)
	pause, pauseErr := pauseIn(asked.Pause)
	wake, wakeErr := wakeIn(asked.Wake)
	if err := cmp.Or(commitErr, pauseErr, wakeErr); err != nil {
		return nil, err
	}
	return &responder.Effects{Commit: commit, State: asked.State, Pause: pause, Wake: wake}, nil
}

// effectsField returns the answer's "effects", or nil. It refuses an answer that has effects anywhere beside that.
func effectsField(answer []byte) (effects []byte, _ error) {
	for name, value := range jsontext.Members(answer) {
		switch field := strings.ToLower(name); {
		case field == "effects" && effects != nil:
			return nil, errors.New(`the answer has "effects" twice; send it once`)
		case field == "effects":
			effects = value
		case isMisplacedEffect(field, jsontext.Unquoted(value)):
			return nil, fmt.Errorf(`the answer has %.40q beside its text; put effects in the field "effects", and give a field of your own another name`, name)
		}
	}
	return effects, nil
}

// isMisplacedEffect reports whether a field of an answer has both the name and the form of an effect.
// So an agent's own "state": "done" or "commit": "3f2a" is none.
func isMisplacedEffect(name string, value []byte) bool {
	switch name {
	case "pause", "wake":
		return !isNull(value) && string(value) != "false"
	case "commit", "state", "writes", "depends_on":
		return (value[0] == '{' || value[0] == '[') && json.Valid(value)
	}
	return strings.Contains(name, "effect") && (hasField(value, effectNames...) || hasField(value, commitNames...))
}

func commitIn(raw []byte, parse CommitParser) (*gate.Commit, error) {
	if isNull(raw) {
		return nil, nil
	}
	if !hasField(raw, commitNames...) {
		return nil, fmt.Errorf(`the field "commit" is %s; send an object with "writes" or "depends_on"`, outline(raw))
	}
	commit, err := parse(raw)
	if err != nil {
		return nil, fmt.Errorf("the commit: %w", err)
	}
	return &commit, nil
}

func pauseIn(raw []byte) (*responder.Pause, error) {
	if isNull(raw) {
		return nil, nil
	}
	var asked struct {
		For string `json:"for"`
	}
	if err := cmp.Or(checkFields("pause", raw, "for"), jsontext.Describe(json.Unmarshal(raw, &asked))); err != nil {
		return nil, err
	}
	length, _ := time.ParseDuration(asked.For)
	if asked.For != "" && length <= 0 {
		return nil, fmt.Errorf(`the pause is "for" %.40q; give a duration in h, m or s, such as 2h, or leave it out`, asked.For)
	}
	return &responder.Pause{For: length}, nil
}

func wakeIn(raw []byte) (*responder.Wake, error) {
	if isNull(raw) {
		return nil, nil
	}
	var asked struct {
		After string `json:"after"`
		Note  string `json:"note"`
	}
	if err := cmp.Or(checkFields("wake", raw, "after", "note"), jsontext.Describe(json.Unmarshal(raw, &asked))); err != nil {
		return nil, err
	}
	after, err := time.ParseDuration(asked.After)
	if err != nil {
		return nil, fmt.Errorf(`the wake-up is "after" %.40q; give a duration in h, m or s, such as 24h`, asked.After)
	}
	return &responder.Wake{After: after, Note: asked.Note}, nil
}

// isNull reports whether a field is null or left out.
func isNull(raw []byte) bool { return raw == nil || string(raw) == "null" }

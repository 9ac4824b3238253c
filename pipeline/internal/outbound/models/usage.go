package models

import (
	"encoding/json"

	"github.com/turngate/turngate/responder"
)

// tokenCounts holds the whole numbers of a usage object, by name.
type tokenCounts map[string]int

// UnmarshalJSON skips what is no count, so that the usage can never fail a turn.
func (c *tokenCounts) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields) // Any other shape has no counts.
	*c = tokenCounts{}
	for name, value := range fields {
		var count *int
		if json.Unmarshal(value, &count) == nil && count != nil && *count >= 0 {
			(*c)[name] = *count
		}
	}
	return nil
}

// usage returns the two named counts. It is nil unless both were reported,
// because a missing count is unknown and not zero.
func (c tokenCounts) usage(inputName, outputName string) *responder.Usage {
	input, hasInput := c[inputName]
	output, hasOutput := c[outputName]
	if !hasInput || !hasOutput {
		return nil
	}
	return &responder.Usage{Input: input, Output: output}
}

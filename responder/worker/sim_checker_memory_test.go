package worker_test

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// remembered takes the memory that a model gave with the answer which an outcome commits.
func (k *checker) remembered(o journal.Outcome, memory json.RawMessage) {
	if k.memories == nil {
		k.memories = map[string]json.RawMessage{}
	}
	k.memories[o.ID] = memory
}

// expectMemories checks that each line of a call's history has the memory that was committed with it, but for
// the oldest that it says it left out, and that no memory comes from a reply which has not arrived.
func (k *checker) expectMemories(c *modelCall, leftOut int) {
	for _, line := range c.history {
		want := k.memories[line.ID]
		if want != nil && leftOut > 0 {
			want = nil
			leftOut--
		}
		switch {
		case !bytes.Equal(line.Memory, want):
			k.fail(promiseWhole, "a draft stands that was shown the memory %q with %s, and not %q", line.Memory, line.ID, want)
		case want == nil:
		case line.Text == "":
			k.saw("memory", "of a silence")
		case k.hasArrived(line):
			k.saw("memory", "of a reply")
		default:
			k.fail(promiseWhole, "a draft stands that was shown the memory of %s, which has not arrived", line.ID)
		}
	}
}

func (k *checker) hasArrived(line responder.Message) bool {
	return slices.ContainsFunc(k.replies, func(r *replyFacts) bool { return r.text == line.Text && len(r.arrived) > 0 })
}

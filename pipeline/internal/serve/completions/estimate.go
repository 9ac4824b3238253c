package completions

import (
	"cmp"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/tokens"
)

// withEstimate fills in the input of a usage that lacks it. The worker would go by the conversation, which is not the prompt that was sent.
func (r Request) withEstimate(usage *chat.Usage, system string) *chat.Usage {
	known := *cmp.Or(usage, &chat.Usage{})
	if known.Input > 0 || known.Output > 0 && !known.Estimated {
		return usage
	}
	sum := tokens.Of(system) + tokens.Of(r.others["tools"])
	for _, m := range r.Messages {
		sum += m.estimate()
	}
	return &chat.Usage{Input: sum.Count(), Output: known.Output, Estimated: true}
}

// estimate takes any part that is not text for an image. What a message has beside its content is mostly calls of tools.
func (m Message) estimate() tokens.Estimate {
	sum := tokens.OfSize(max(len(m.written)-len(m.Content), 0))
	parts, _ := m.parts() // It is for the model to refuse.
	for _, p := range parts {
		if p.Type == "text" {
			sum += tokens.Of(p.Text)
		} else {
			sum += tokens.Image
		}
	}
	return sum
}

package usage

import (
	"math"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
)

// Counts is what happened in some time. It names no conversation.
type Counts struct {
	// Turns counts those that ended, and Outcomes has them by their result.
	Turns    int            `json:"turns"`
	Outcomes map[string]int `json:"outcomes"`
	// OverBudget counts the failed turns that the budget had left no tokens for.
	OverBudget int `json:"over_budget"`
	// Messages counts those that the turns dealt with.
	Messages int `json:"messages"`
	// Joined counts the messages that shared a turn with an earlier one.
	Joined int `json:"joined"`
	// Handovers counts the turns in which the agent handed over to a person.
	Handovers int `json:"handovers"`
	// Discards counts discarded drafts, and DiscardReasons has them by their reason.
	Discards       int            `json:"discards"`
	DiscardReasons map[string]int `json:"discard_reasons"`
	// Tokens are those of all calls, and Wasted the part of them that went into discarded drafts.
	Tokens chat.Usage `json:"tokens"`
	Wasted chat.Usage `json:"wasted"`
	// EstimatedTokens is how many of Tokens are estimates.
	EstimatedTokens int `json:"estimated_tokens"`
	// Waits counts the delivered replies by the time since their last message.
	Waits Waits `json:"waits"`
}

func noCounts() Counts {
	return Counts{Outcomes: map[string]int{}, DiscardReasons: map[string]int{}, Waits: Waits{}}
}

func (c *Counts) add(other Counts) {
	c.Turns += other.Turns
	c.Outcomes = addEach(c.Outcomes, other.Outcomes)
	c.OverBudget += other.OverBudget
	c.Messages += other.Messages
	c.Joined += other.Joined
	c.Handovers += other.Handovers
	c.Discards += other.Discards
	c.DiscardReasons = addEach(c.DiscardReasons, other.DiscardReasons)
	c.Tokens.Add(other.Tokens)
	c.Wasted.Add(other.Wasted)
	c.EstimatedTokens += other.EstimatedTokens
	for bucket, count := range other.Waits {
		c.Waits.add(bucket, count)
	}
}

func addEach(sums, other map[string]int) map[string]int {
	if sums == nil {
		sums = map[string]int{}
	}
	for name, count := range other {
		sums[name] += count
	}
	return sums
}

// Waits is a histogram, without the empty buckets at its end. A bucket has the waits up to
// its bound in [Report.WaitBoundsMS] that no earlier one has, and the last also has all longer ones.
type Waits []int

// waitBounds are in milliseconds. There are ten to each power of ten, from 10 ms to over two hours. They are part of the stored format.
var waitBounds = func() (bounds [60]int) {
	for i := range bounds {
		bounds[i] = int(math.Round(10 * math.Pow(10, float64(i)/10)))
	}
	return bounds
}()

func (w *Waits) observe(wait time.Duration) {
	bucket, _ := slices.BinarySearch(waitBounds[:], int(wait.Milliseconds()))
	w.add(bucket, 1)
}

func (w *Waits) add(bucket, count int) {
	bucket = min(bucket, len(waitBounds)-1)
	for len(*w) <= bucket {
		*w = append(*w, 0)
	}
	(*w)[bucket] += count
}

// quantile returns the middle of the bucket that a share of the waits reaches into, or 0 if there are none.
func (w Waits) quantile(share float64) (milliseconds int) {
	total := 0
	for _, count := range w {
		total += count
	}
	left, from := int(math.Ceil(share*float64(total))), 0
	for bucket, count := range w {
		left -= count
		if left <= 0 {
			return (from + waitBounds[bucket]) / 2
		}
		from = waitBounds[bucket]
	}
	return 0
}

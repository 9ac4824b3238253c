package chat

// Usage counts tokens. A nil *Usage is unknown, which is not zero.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
	// Cached is the part of Input that the provider read from its cache.
	Cached int `json:"cached,omitempty"`
	// Estimated says that some of them were not reported, and were worked out from the length of the text.
	Estimated bool `json:"estimated,omitempty"`
}

// Total is the input and the output together.
func (u Usage) Total() int { return u.Input + u.Output }

// Add adds another count to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.Cached += other.Cached
	u.Estimated = u.Estimated || other.Estimated
}

// Plus returns the sum of two counts, either of which may be nil.
func (u *Usage) Plus(other *Usage) *Usage {
	switch {
	case u == nil:
		return other
	case other == nil:
		return u
	}
	sum := *u
	sum.Add(*other)
	return &sum
}

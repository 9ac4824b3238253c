package chat

// Usage counts tokens. A nil *Usage is unknown, which is not zero.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// Plus adds two counts, either of which may be nil.
func (u *Usage) Plus(other *Usage) *Usage {
	switch {
	case u == nil:
		return other
	case other == nil:
		return u
	}
	return &Usage{Input: u.Input + other.Input, Output: u.Output + other.Output}
}

package journal

// Cause is what kind of error a model call ended with. It decides how the turn
// is tried again. An error with no cause may pass by itself, or may be permanent.
type Cause string

// The causes that a turn acts on.
const (
	// TooLong means that the prompt does not fit the model. The next call has less.
	TooLong Cause = "too_long"
	// Rejected means that the model will not take something in the prompt. The
	// next call has no images, or less history.
	Rejected Cause = "rejected"
	// Limited means that the endpoint wants fewer calls. The turn waits, and loses no attempt.
	Limited Cause = "limited"
)

// CallError is a model's error together with its cause.
type CallError struct {
	Cause Cause
	Err   error
}

func (e *CallError) Error() string { return e.Err.Error() }
func (e *CallError) Unwrap() error { return e.Err }

// Package limits names and explains every fixed limit. docs/limits.md repeats
// them for users.
package limits

import "time"

// What a producer may send, in bytes.
const (
	// ConversationID leaves room in a subject for three bytes of escaping for each byte.
	ConversationID = 256
	// MessageID keeps small the outcomes and replies that list ids.
	MessageID = 256
	// MessageText is far more than anyone types, and enough for a pasted page.
	MessageText = 64 << 10
	// MessageBody fits the longest text with every byte escaped as JSON.
	MessageBody = 512 << 10
)

// What one turn holds. Together they keep an outcome within NATSPayload.
const (
	// PromptMessages is how many pending messages one turn takes.
	PromptMessages = 200
	// PromptText is how many bytes of pending text one turn takes.
	PromptText = 256 << 10
	// ReplyText is the longest answer that is committed, in bytes of JSON.
	ReplyText = 256 << 10
	// HistoryLines is how many earlier messages and replies a prompt holds.
	HistoryLines = 40
	// HistoryText is how many bytes of them it holds.
	HistoryText = 64 << 10
	// HistoryLineText keeps one long paste from pushing out the rest of the history.
	HistoryLineText = 16 << 10
	// DraftsKept is how many discarded drafts an outcome describes. It counts them all.
	DraftsKept = 20
	// ModelAttempts bounds the calls that one draft records.
	ModelAttempts = 10
	// ErrorText is how many bytes of an error from outside are recorded.
	ErrorText = 300
)

// What a worker takes on.
const (
	// Conversations is how many have work in one worker's memory. The rest wait on the consumer.
	Conversations = 20_000
	// ModelResponse is how many bytes of a model's HTTP response are read.
	ModelResponse = 4 << 20
	// ModelRetryAfter is the longest Retry-After that a turn waits out; a longer one fails it.
	ModelRetryAfter = 5 * time.Minute
	// LeaseTTL is the longest lease, and the age at which spent timers and leases are dropped.
	LeaseTTL = 10 * time.Minute
)

// What turngate expects of NATS.
const (
	// NATSPayload is the max_payload that a server must allow, which is its default.
	NATSPayload = 1 << 20
	// NATSTimeout bounds one operation, and so how long a producer waits for a refusal.
	NATSTimeout = 2 * time.Second
	// StoragePercent is how full storage gets before messages are refused.
	// The rest is room for the outcomes of those already accepted.
	StoragePercent = 90
)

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
	// MessageBody is a whole message as JSON, and leaves room in NATSPayload for its headers.
	MessageBody = NATSPayload - 8<<10
	// Attachments is how many one message has.
	Attachments = 10
	// AttachmentData is what a message's attachments may hold together. Larger ones go by URL.
	AttachmentData = 640 << 10
	// AttachmentURL is room for a signed one.
	AttachmentURL = 4 << 10
	// Label is an author, or an attachment's name or type.
	Label = 128
	// RateBurst is how many seconds' worth of its rate a conversation may send at once.
	RateBurst = 10 * time.Second
	// PendingSamples is how often a conversation's counter is read while it fills up.
	PendingSamples = 20
	// Metadata is the producer's own JSON, which is copied into an outcome and its reply.
	Metadata = 8 << 10
)

// What one turn holds. Together they keep an outcome within NATSPayload.
const (
	// PromptMessages is how many pending messages one turn takes.
	PromptMessages = 200
	// PromptText is how many bytes of pending text one turn takes.
	PromptText = 256 << 10
	// PromptAttachments is how many attachments one turn takes.
	PromptAttachments = 20
	// AgentRequest is how many bytes of JSON one turn takes to an agent on NATS. The rest of NATSPayload is for the history.
	AgentRequest = 768 << 10
	// EarlyCalls is how many times a model is started during one window, when speculating.
	EarlyCalls = 3
	// ReplyText is the longest answer that is committed, in bytes of JSON.
	ReplyText = 256 << 10
	// HistoryLines is the most that the setting of that name may be.
	HistoryLines = 1000
	// HistoryBytes is the most that the setting of that name may be.
	HistoryBytes = 256 << 10
	// HistoryJSON is how many bytes an outcome's history may have once it is escaped.
	HistoryJSON = 320 << 10
	// HistoryLineText keeps one long paste from pushing out the rest of the history.
	HistoryLineText = 16 << 10
	// DraftsKept is how many discarded drafts an outcome describes. It counts them all.
	DraftsKept = 20
	// ModelAttempts is the most that the setting may be, and how many calls a draft describes. It counts them all.
	ModelAttempts = 10
	// FitTime is how long a conversation keeps to a prompt size that its model took after refusing more.
	FitTime = time.Hour
	// ClaimNote is the length of a claim's note, in bytes.
	ClaimNote = 1 << 10
	// RecapItems is how many notes, and how many messages, the next turn is told of.
	RecapItems = 20
	// RecapText is how many bytes of each of those messages it is told.
	RecapText = 1 << 10
	// FailureText is the length of the setting of that name, in bytes.
	FailureText = 4 << 10
	// ErrorText is how many bytes of an error from outside are recorded.
	ErrorText = 300
)

// What a worker takes on.
const (
	// Conversations is how many have work in one worker's memory. The rest wait on the consumer.
	Conversations = 20_000
	// KnownRevisions is how many idle conversations a worker remembers the revisions of, at least, and half of at most.
	KnownRevisions = 10_000
	// ModelResponse is how many bytes of a model's HTTP response are read.
	ModelResponse = 4 << 20
	// ModelRetryAfter is the longest Retry-After that a turn waits out when MODEL_RETRY_FOR is 0; a longer one fails it.
	ModelRetryAfter = 5 * time.Minute
	// ModelPause is the longest that one Retry-After stops a worker's calls, in case it is a mistake.
	ModelPause = time.Hour
	// PassedOver is how often a turn must be limited while others are served, before that is put down to the turn.
	PassedOver = 10
	// LeaseTTL is the longest lease, and the age at which spent timers and leases are dropped.
	LeaseTTL = 10 * time.Minute
)

// What the chat services get, and may send.
const (
	// ChannelRequest is a webhook's body. WhatsApp's may have 3 MB.
	ChannelRequest = 4 << 20
	// ChannelResponse fits a poll's hundred updates.
	ChannelResponse = 16 << 20
	// Image, as base64, is within the 5 MB that model APIs have in common.
	Image = 3_750_000
	// PromptImages is how many bytes of images are downloaded for one model call.
	PromptImages = 16 << 20
	// ImageTime bounds the download of one.
	ImageTime = 20 * time.Second
	// PaceWait is the longest that a send waits for its chat's rate limit. It is retried otherwise.
	PaceWait = 4 * time.Second
	// LoopWindow is the time over which a conversation's turns are counted.
	LoopWindow = 5 * time.Minute
	// SlowLoopWindow may have SlowLoopFactor times as many, which catches a loop of 30 s a round.
	SlowLoopWindow = time.Hour
	// SlowLoopFactor goes with it.
	SlowLoopFactor = 4
	// LoopPause follows too many of them.
	LoopPause = 15 * time.Minute
	// BotTurns is how many turns in a row may answer only bots.
	BotTurns = 5
)

// What the gate takes, in bytes unless they count something.
const (
	// Document still fits NATSPayload as base64, in an answer of the NATS service.
	Document = 512 << 10
	// DocumentRequest fits the largest document with every byte escaped as JSON.
	DocumentRequest = 4 << 20
	// DocumentPath, escaped, leaves a subject well within NATS's control line.
	DocumentPath = 512
	// PathSegments keeps a subject's tokens few.
	PathSegments = 16
	// AgentName keeps a full queue of reservations within a header.
	AgentName = 128
	// IdempotencyKey is room for any UUID or digest.
	IdempotencyKey = 256
	// Edits is how many anchored edits one write has. Each searches the whole document.
	Edits = 100
	// PatchOperations is how many values one JSON patch sets or tests.
	PatchOperations = 1000
	// JSONDepth bounds the work of finding a value, which reads it once for each level.
	JSONDepth = 64
	// MergeLines bounds a merge, which compares each line up to about 100 times.
	MergeLines = 50_000
	// RefusalDiff is what a refusal may cost a model: about a thousand tokens.
	RefusalDiff = 4 << 10
	// Diff bounds one that was asked for.
	Diff = 128 << 10
	// Page is the most documents or audit entries in one answer.
	Page = 500
	// DefaultPage is how many there are if the caller does not say.
	DefaultPage = 100
	// Waiters is how many agents may queue for one document.
	Waiters = 100
	// ReservationTTL is the longest that a holder who has gone can block a document.
	ReservationTTL = time.Hour
	// WriteTime is how long a write keeps trying while others get in first.
	WriteTime = 10 * time.Second
	// UpdateAttempts is how many times Update computes.
	UpdateAttempts = 10
	// ServiceCalls is how many requests to the NATS service one worker has under way.
	ServiceCalls = 1024
)

// What turngate expects of NATS.
const (
	// NATSPayload is the max_payload that a server must allow, which is its default.
	NATSPayload = 1 << 20
	// NATSTimeout bounds one operation, and so how long a producer waits for a refusal.
	NATSTimeout = 2 * time.Second
	// StoragePercent is how full storage gets before input is refused, so that NATS's own limit is never met.
	StoragePercent = 90
	// OutcomeBytes is set aside for each pending message's outcome, beside a full history.
	OutcomeBytes = 8 << 10
)

// Package limits names and explains every fixed limit. docs/limits.md repeats
// those that users are likely to meet.
package limits

import "time"

// What a producer may send, in bytes.
const (
	// ConversationID is the longest id. It fits a subject even when fully escaped.
	ConversationID = 256
	// MessageID is the longest id. Outcomes and replies list many of them.
	MessageID = 256
	// MessageText is the longest text, enough for a pasted page.
	MessageText = 64 << 10
	// MessageBody is the largest message as JSON. The rest of NATSPayload is for headers.
	MessageBody = NATSPayload - 8<<10
	// Attachments is the most in one message.
	Attachments = 10
	// AttachmentData is how much data of attachments a message holds itself. More than that is stored apart, as an upload.
	AttachmentData = 640 << 10
	// Upload is what a message's attachments may hold together, which is the most that is transcribed.
	Upload = Audio
	// UploadRequest is the largest message as JSON over HTTP: its upload as base64, with room for escapes, and the rest of it.
	UploadRequest = 36 << 20
	// UploadTime bounds the storing of an upload and its message.
	UploadTime = 2 * time.Minute
	// AttachmentURL is the longest URL, enough for a signed one.
	AttachmentURL = 4 << 10
	// Label is the longest author, or attachment name or type.
	Label = 128
	// RateBurst is how many seconds' worth of its rate a conversation may send at once.
	RateBurst = 10 * time.Second
	// PendingSamples is how often a conversation's counter is read while it fills up.
	PendingSamples = 20
	// PendingBytes is how much a conversation's pending messages may have together, and likewise its says that wait.
	PendingBytes = 256 << 20
	// SmallInput is the size up to which a message or a say is kept whole in memory while it waits, and is not counted in PendingBytes.
	SmallInput = 1 << 10
	// TurnsSearched is how far back an edit looks for a message that is in neither the history nor the dedupe window.
	TurnsSearched = 100
	// Metadata is the largest metadata, which outcomes and replies copy.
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
	// Buttons is how many one reply has, and ButtonID is the length of an id. Each is the least that a channel with buttons allows.
	Buttons  = 10
	ButtonID = 64
	// ReplyData is the largest JSON that a reply has for the user's own receiver, and State the largest that a conversation keeps.
	ReplyData = 16 << 10
	State     = 16 << 10
	// Memory is the largest memory of one answer, as compact JSON.
	Memory = 256 << 10
	// PromptMemory is how many bytes of memories one call is shown. That is all of them, in a history that is cut to the default length.
	PromptMemory = 8 << 20
	// OutlinePaths is how many of a turn's written documents, and of those that it depends on, its log names.
	OutlinePaths = 50
	// Tokens is the most that a write may report, which keeps sums from overflowing.
	Tokens = 1_000_000_000
	// Refusals is how many drafts of one turn may have their commit refused before it fails.
	Refusals = 10
	// WakeAfter is the furthest that a wake-up may lie ahead.
	WakeAfter = 366 * 24 * time.Hour
	// RecentLines is how far back in a history a turn looks for images to show again, and for audio to transcribe.
	RecentLines = 20
	// RecentImages is how many of those images a prompt has. One that the model has cached may keep twice as many.
	RecentImages = 4
	// RecentFiles is how many text files and PDFs of its history a prompt has.
	RecentFiles = 8
	// NotableAge is the age from which a prompt says when a pending message was written.
	NotableAge = 5 * time.Minute
	// ClockSkew is how far ahead of NATS's clock that of a producer or a chat service may be.
	ClockSkew = 10 * time.Second
	// DefaultStaffPause is the default of STAFF_PAUSE.
	DefaultStaffPause = 30 * time.Minute
	// AgentRequest is the most pending JSON for an agent on NATS. The rest of NATSPayload is for history.
	AgentRequest = 768 << 10
	// EarlyCalls is how many times a model is started during one window, when speculating.
	EarlyCalls = 3
	// ReplyText is the longest answer that is committed, in bytes of JSON.
	ReplyText = 256 << 10
	// HistoryLines and HistoryBytes cap the settings of those names.
	HistoryLines = 1000
	HistoryBytes = 256 << 10
	// HistoryJSON is how many bytes an outcome's history may have once it is escaped.
	HistoryJSON = 320 << 10
	// HistoryLineText is the longest line, so that one paste cannot push out the rest.
	HistoryLineText = 16 << 10
	// CacheTime is how long a model's cache is counted on to keep a prompt. It is the shortest that providers have.
	CacheTime = 5 * time.Minute
	// AgentHistory is how many bytes of texts and memories a history may grow to for an agent on NATS.
	AgentHistory = NATSPayload * 3 / 4
	// DraftsKept is how many discarded drafts an outcome describes. It counts them all.
	DraftsKept = 20
	// ModelAttempts caps the setting, and the calls that a draft describes.
	ModelAttempts = 10
	// FitTime is how long a prompt stays shortened after the model refused a longer one.
	FitTime = time.Hour
	// ClaimNote is the length of a claim's note, in bytes.
	ClaimNote = 1 << 10
	// Asks is how many of a waiting person's messages are kept track of, and so how many a resume can give to the bot.
	Asks = 20
	// RecapItems is how many notes, and how many messages, the next turn is told of.
	RecapItems = 20
	// RecapText is how many bytes of each such message are kept.
	RecapText = 1 << 10
	// FailureText caps the bytes of that setting.
	FailureText = 4 << 10
	// ErrorText is how many bytes of an error from outside are recorded.
	ErrorText = 300
)

// What a worker takes on.
const (
	// Conversations is how many have work in one process's memory. The rest wait on the consumer.
	Conversations = 20_000
	// PacedPerCore is how many turns a second a bot opens for each core, while its process has more conversations than
	// that with work. A turn takes 1 to 2 ms of CPU. PacedWait is the longest that a message is held back, which is
	// well within the time that a chat service gives a webhook.
	PacedPerCore = 500
	PacedWait    = 500 * time.Millisecond
	// Starts is how many conversations of one process make their first write at once.
	// One that nobody waits for counts as BackgroundStart of them, since it need not hurry.
	Starts          = 256
	BackgroundStart = 16
	// KnownRevisions is how many idle conversations' revisions a worker remembers, up to twice over.
	KnownRevisions = 10_000
	// KnownHistories is how many bytes of idle conversations' histories a worker remembers, up to twice over.
	KnownHistories = 16 << 20
	// KnownMemories is how many bytes of agents' memories a worker keeps for later turns, up to twice over.
	KnownMemories = 32 << 20
	// Deliveries is how many sends to one receiver are under way at once, apart from those that hang.
	Deliveries = 128
	// HangingSends is how many of those one process has, so that they cannot use up the sockets. One receiver gets half.
	HangingSends = 4096
	// RetryRate is how many failed replies a second a worker tries again from memory, after QuickRetries of them at once. The rest
	// are parked. It is also how many parked replies a second a receiver is tried with, while it takes none of them.
	RetryRate    = 10
	QuickRetries = 100
	// Recalls is how many parked replies are being tried again with one receiver at once, over all workers.
	Recalls = 64
	// EventPosts is how many posts to the observer are under way at once, each for another conversation.
	EventPosts = 32
	// HangingEvents is the bytes of the posts that hang, which are beside those. Each counts as at least LeastEvent.
	HangingEvents = 32 << 20
	LeastEvent    = 32 << 10
	// ParkedEvents is how many conversations can be behind with their events, at no cost to the others. Each takes a goroutine.
	ParkedEvents = 10_000
	// EventRetryAfter is the longest Retry-After of the observer's that is honoured, so that a wrong one cannot stop events for good.
	EventRetryAfter = time.Hour
	// Bodies is how many bytes of requests over HTTP and NATS are in memory at once, beside the first SmallBody of each.
	Bodies = 64 << 20
	// Reads is how many bytes a process has asked NATS for and not yet received. NATS drops a connection that is 64 MiB behind.
	Reads = 32 << 20
	// Prompts is how many bytes of files and memories the model calls and transcriptions of a process have, beside those with under SmallPrompt.
	Prompts     = 64 << 20
	SmallPrompt = 128 << 10
	// Originals is how many bytes of images are in memory to be made smaller, and Pixels how many they take once decoded.
	Originals = 64 << 20
	Pixels    = 192 << 20
	// Caches is how many bytes of documents, histories, memories and images all bots of a process keep together.
	Caches = 96 << 20
	// SmallBody is always read, so that ordinary messages get through a flood of large ones.
	SmallBody = 16 << 10
	// Headers is the size of a request's headers.
	Headers = 64 << 10
	// Stall is how long a client may send none of a large body, or take none of its events.
	Stall = 5 * time.Second
	// WatcherBytes is how far a watcher may fall behind before it misses events. It fits the largest.
	WatcherBytes = 512 << 10
	// ModelResponse is how many bytes of a model's HTTP response are read.
	ModelResponse = 4 << 20
	// ModelPause is the longest that one Retry-After stops a worker's calls, in case it is a mistake.
	ModelPause = time.Hour
	// UsageRetention is how long the usage by the hour is kept. It names nobody, so RETENTION does not apply.
	UsageRetention = 35 * 24 * time.Hour
	// PassedOver is how often a turn may be rate-limited while others are served, before it is blamed.
	PassedOver = 10
	// LeaseTTL is the longest lease, and the age at which spent timers and leases are dropped.
	LeaseTTL = 10 * time.Minute
)

// What callers that wait for a reply, and browsers, may do.
const (
	// ReplyWait is the longest that a request waits for its turn. It is the timeout of OpenAI's clients.
	ReplyWait = 10 * time.Minute
	// WaitCheck is how often a request that waits looks at the log, in case a live event was lost. StreamCheck is the same for a page's stream.
	WaitCheck   = 3 * time.Second
	StreamCheck = 10 * time.Second
	// ChatRequest and ChatValues are the bytes and the JSON values of a request that has a client's whole history.
	ChatRequest = 4 << 20
	ChatValues  = 100_000
	// CompletionRequest takes the place of ChatRequest for an OpenAI client, whose images all come again each time.
	CompletionRequest = 16 << 20
	// RequestPiece is how much of such a request one worker sends to another at a time.
	RequestPiece = 512 << 10
	// RepeatEntries is the furthest back that a completion's earlier try is looked for.
	RepeatEntries = 100
	// RepeatTime is how long a client's automatic retry finds its earlier try, even if later turns have ended.
	RepeatTime = time.Minute
	// TokenTTL is the longest life of a conversation's token, which cannot be revoked.
	TokenTTL = 24 * time.Hour
	// SigningToken is the shortest TOKEN that signs one. Whoever holds a signature can try to guess its key.
	SigningToken = 16
	// PageRate is how many requests a second the tokens of one conversation may make, and PageBurst how many at once.
	PageRate  = 1
	PageBurst = 30
	// PageBytes is how much of a message counts as one more request.
	PageBytes = 32 << 10
	// PageUpload takes the place of Upload for a page, and PageUploadRequest that of UploadRequest.
	PageUpload        = 10 << 20
	PageUploadRequest = 15 << 20
	// PageUploadBurst is how many bytes a conversation's pages may upload at once. It is refilled by PageBytes a second.
	PageUploadBurst = 2 * PageUpload
	// PageRequests is how many of those requests may be open together.
	PageRequests = 20
	// PageEntries is how much of its conversation a new page is sent: about 40 turns.
	PageEntries = 200
)

// What the chat services get, and may send.
const (
	// ChannelRequest is the largest webhook body. A batch of a thousand events may have 3 MB.
	ChannelRequest = 4 << 20
	// SignatureLife is how long the signature of a webhook is valid, if it covers a time.
	SignatureLife = 5 * time.Minute
	// ChannelResponse is the largest response, enough for 100 updates.
	ChannelResponse = 16 << 20
	// Image is the largest image that a model is shown. As base64 it fits the 5 MB that model APIs allow.
	Image = 3_750_000
	// TextFile is the longest text file that a model is shown, as UTF-8. PromptTextFiles is for all those of one call.
	TextFile        = 128 << 10
	PromptTextFiles = 256 << 10
	// PDF is the largest PDF that a model is shown.
	PDF = 8 << 20
	// PromptImages is how many bytes of images and PDFs are downloaded for one model call.
	PromptImages = 16 << 20
	// ImageTime bounds the download of one image.
	ImageTime = 20 * time.Second
	// RecallTime bounds the download of all earlier images of one prompt, which the question may not even be about.
	RecallTime = 5 * time.Second
	// KnownImages is how many bytes of downloaded images a worker keeps for later drafts and turns, up to twice over.
	KnownImages = 16 << 20
	// Audio is the largest file that is transcribed. It is OpenAI's limit.
	Audio = 25 << 20
	// File is the largest file that a Go program is given whole. It is the most that a channel's document may have.
	File = 100 << 20
	// Transcriptions is how many a process has under way at once. Each holds its audio in memory.
	Transcriptions = 8
	// SmallestPart is the least size of the parts that a receiver may ask for.
	SmallestPart = 20
	// Parts is how many parts a reply may have for such a receiver. Each takes two entries, and all must be within EntriesSearched.
	Parts = 200
	// Renderings is how many bytes of long replies a channel keeps in its markup, while their messages are being sent.
	Renderings = 4 << 20
	// EntriesSearched is how far back a conversation is searched for a message that an event names: about 100 turns.
	EntriesSearched = 500
	// ExchangeEntries is how far back it is searched for what an unaddressed message may follow up.
	ExchangeEntries = 30
	// FollowUp is how long after a person's last message in a thread their next one needs no mention.
	FollowUp = 24 * time.Hour
	// CourtesyTime bounds a call that is made while a webhook waits. A service may allow only 3 s for the whole answer.
	CourtesyTime = 2 * time.Second
	// Quote is how many bytes of a quoted message go into the prompt.
	Quote = 2 << 10
	// PaceWait is the longest that a send waits for its chat's rate limit. It is retried otherwise.
	PaceWait = 4 * time.Second
	// LoopWindow is the time over which a conversation's turns are counted.
	LoopWindow = 5 * time.Minute
	// SlowLoopWindow allows SlowLoopFactor times as many turns, to catch a loop of 30 s a round.
	SlowLoopWindow = time.Hour
	SlowLoopFactor = 4
	// LoopPause is how long a loop is paused.
	LoopPause = 15 * time.Minute
	// BotTurns is how many turns in a row may answer only bots.
	BotTurns = 5
)

// What the gate takes, in bytes unless they count something.
const (
	// Document is the largest document.
	Document = 32 << 20
	// LargeDocument is the size above which a body is stored in pieces, and requests for a document take turns.
	LargeDocument = 512 << 10
	// DocumentRequest is the largest write as JSON over HTTP: a document, or a commit, as base64 or with every byte escaped to two.
	DocumentRequest = 2*Commit + 2<<20
	// CallRequest is the largest request for any other operation, and for all over MCP, whose library copies it several times.
	CallRequest = 4 << 20
	// Arrivals is how many bytes of large writes and messages over HTTP are taken as they come.
	Arrivals = 64 << 20
	// Uploads is how many more are set aside for whole requests, which wait for their turn. Pages have PageUploads for that.
	Uploads     = DocumentRequest
	PageUploads = 2 * PageUploadRequest
	// LargeRequests is how many at a time read or change large documents. The others wait.
	LargeRequests = 4
	// PatchedValues is the most keys and values in a JSON document that is patched, or in a patch. Each takes about 100 bytes.
	PatchedValues = 1_000_000
	// SlowestClient is the bytes a second at which a large body must be sent or taken.
	SlowestClient = 64 << 10
	// DocumentPath and PathSegments bound a path, so that its subject fits NATS's control line.
	DocumentPath = 512
	PathSegments = 16
	// AgentName is the longest name. A full queue of them must fit a header.
	AgentName = 128
	// IdempotencyKey is the longest key, enough for any digest.
	IdempotencyKey = 256
	// Edits is how many anchored edits one write has. Each searches the whole document.
	Edits = 100
	// PatchOperations is how many values one JSON patch sets or tests.
	PatchOperations = 1000
	// JSONDepth bounds the work of finding a value, which reads it once for each level.
	JSONDepth = 64
	// RefusalDiff is the longest diff in a refusal: about a thousand tokens.
	RefusalDiff = 4 << 10
	// CommitPaths is how many documents one commit, or one read of several, may name. NATS takes 1,000 entries in a batch.
	CommitPaths = 900
	// Commit is the size of all documents that one commit writes, or that one read returns. Their pieces must fit its batch too.
	Commit = 32 << 20
	// CommitDiffs is the length of all diffs in the answer to one commit.
	CommitDiffs = 32 << 10
	// StaleNamed is how many stale sources one answer names, over all of its documents.
	StaleNamed = 5000
	// SourceChanges is how many changed sources a read explains, and SourceDiffs is the length of all their diffs.
	SourceChanges = 10
	SourceDiffs   = 8 << 10
	// SourceCompared is the size of the largest source whose diff a read makes unasked.
	SourceCompared = 1 << 20
	// Moves is how many of a document's former paths its history reaches back through.
	Moves = 8
	// Diff is the longest requested diff.
	Diff = 128 << 10
	// Page is the most documents or audit entries in one answer.
	Page = 500
	// DefaultPage is the size of a page by default.
	DefaultPage = 100
	// Waiters is how many agents may queue for one document.
	Waiters = 100
	// ReservationTTL is the longest reservation, since its holder may be gone.
	ReservationTTL = time.Hour
	// WriteTime is how long a write keeps trying while others get in first.
	WriteTime = 10 * time.Second
	// UpdateAttempts is how many times Update computes.
	UpdateAttempts = 10
	// MCPBatch is how many JSON-RPC messages one HTTP request may have.
	MCPBatch = 100
	// MCPValues is how many JSON values one HTTP request may have. The MCP library takes about 100 bytes for each.
	MCPValues = 20_000
	// ServiceCalls is how many requests to the NATS service one worker has under way.
	ServiceCalls = 1024
	// LeanAnswer is the content, or the rows, of one lean answer, as JSON: about four thousand tokens of English.
	LeanAnswer = 16 << 10
	// LeanPage is how many matches a search returns by default, and how many entries a lean log does.
	LeanPage = 20
	// LeanStale is how many of a document's stale sources a lean answer names.
	LeanStale = 10
	// LeanStats is how many documents, and how many agents, lean statistics list.
	LeanStats = 10
	// ImageSide is the most pixels a side of an image that a model is shown. Model APIs refuse more.
	ImageSide = 8000
	// Pattern is the longest glob, or text to search for.
	Pattern = 256
	// PatternSteps is the size of a compiled regular expression. Each step may be tried on each byte of a line.
	PatternSteps = 300
	// MatchText is how much of a matching line is shown.
	MatchText = 120
	// SearchTime is when a search answers with what it has, which is before `nats request` gives up.
	SearchTime = 2 * time.Second
	// IgnoredNames is how many unknown fields, or parameters, an answer names, and IgnoredName how much of each.
	IgnoredNames = 20
	IgnoredName  = 64
)

// Traces.
const (
	// TraceState is how much of a tracestate is kept. It is the least that W3C asks to be passed on.
	TraceState = 512
	// TraceFlush is how long a shutdown waits for the collector to take the last spans.
	TraceFlush = 2 * time.Second
)

// What turngate expects of NATS.
const (
	// NATSPayload is the max_payload that a server must allow, which is its default.
	NATSPayload = 1 << 20
	// Piece is the most of a large body that one entry holds. As base64 it still fits NATSPayload.
	Piece = 704 << 10
	// NATSTimeout bounds one operation, and so how long a producer waits for a refusal.
	NATSTimeout = 2 * time.Second
	// BotStart bounds one attempt to start one of a host's bots, after which its status has the cause.
	BotStart = 10 * time.Second
	// BotsStarting is how many of a host's bots create their streams at once.
	BotsStarting = 4
	// BotFile is the size of a bot's file of settings, in bytes.
	BotFile = 256 << 10
	// StoragePercent is how full storage gets before input is refused, so that NATS's own limit is never met.
	StoragePercent = 90
	// OutcomeBytes is set aside for each pending message's outcome, besides its history.
	OutcomeBytes = 8 << 10
)

// TransferTime is how much longer an operation on NATS may take because it moves so many bytes.
func TransferTime(bytes int) time.Duration { return time.Duration(bytes>>20) * time.Second }

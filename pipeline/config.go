package pipeline

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/responder"
)

// Config is a pipeline's settings. Its zero value works: it keeps its data in
// ./turngate-data, echoes, and listens nowhere. docs/settings.md has the defaults.
//
// Where a [Host] has many bots, a field with the scope "host" is the same for all, and one with the scope
// "bot" is never inherited. The host's value of any other is the default of each bot's file.
type Config struct {
	// Bots is a folder with a file NAME.env for each bot. It is for [StartHost] and [Run].
	Bots string `envconfig:"TURNGATE_BOTS" scope:"host"`

	// HTTPAddr is where the HTTP API listens. Empty is nowhere; see also [Pipeline.Handler].
	HTTPAddr string `envconfig:"TURNGATE_HTTP_ADDR" scope:"host"`
	// Token guards the HTTP API and the embedded server. Listening beyond loopback requires one.
	Token string `envconfig:"TURNGATE_TOKEN" scope:"bot" secret:"true"`
	// StaffToken can read conversations and their files, and say, pause and resume, over HTTP. It needs a Token.
	StaffToken string `envconfig:"TURNGATE_STAFF_TOKEN" scope:"bot" secret:"true"`
	// AllowedOrigins lists the sites whose pages may use a conversation's token, such as https://shop.example. "*" is any.
	AllowedOrigins []string `envconfig:"TURNGATE_ALLOWED_ORIGINS"`

	// NATSURL is outside servers, separated by commas. Empty starts an embedded one.
	NATSURL string `envconfig:"TURNGATE_NATS_URL" scope:"host" secret:"path"`
	// NATSCreds is a .creds file, for servers that take a JWT.
	NATSCreds string `envconfig:"TURNGATE_NATS_CREDS" scope:"host"`
	// NATSCA is a PEM file of the authorities to trust in place of the system's. It turns TLS on.
	NATSCA string `envconfig:"TURNGATE_NATS_CA" scope:"host"`
	// NATSCert and NATSKey are PEM files, for servers that ask for a client's certificate.
	NATSCert string `envconfig:"TURNGATE_NATS_CERT" scope:"host"`
	NATSKey  string `envconfig:"TURNGATE_NATS_KEY" scope:"host"`
	// NATSDomain is the JetStream domain that has the streams, for a worker on a leaf node.
	NATSDomain string `envconfig:"TURNGATE_NATS_DOMAIN" scope:"host"`
	// NATSAddr is where the embedded server listens. Empty is nowhere.
	NATSAddr string `envconfig:"TURNGATE_NATS_ADDR" scope:"host"`
	// DataDir is the embedded server's folder.
	DataDir string `envconfig:"TURNGATE_DATA_DIR" scope:"host"`
	// Sync is when the embedded server syncs to disk: "always", or an interval such as "1s".
	Sync string `envconfig:"TURNGATE_SYNC" scope:"host"`
	// MaxStorageMB is the limit on storage, near which new messages are refused.
	MaxStorageMB int `envconfig:"TURNGATE_MAX_STORAGE_MB" scope:"host"`
	// Replicas is how many copies a cluster keeps of new streams and buckets.
	Replicas int `envconfig:"TURNGATE_REPLICAS" scope:"host"`
	// Namespace prefixes every subject, stream and bucket.
	Namespace string `envconfig:"TURNGATE_NAMESPACE" scope:"host"`
	// DedupeWindow is how long a message id is remembered.
	DedupeWindow time.Duration `envconfig:"TURNGATE_DEDUPE_WINDOW"`
	// Retention is how long finished turns, old versions and refusals are kept. Zero is for ever.
	Retention *time.Duration `envconfig:"TURNGATE_RETENTION"`

	// MaxPending is about how many messages of one conversation may wait before more are refused.
	MaxPending int `envconfig:"TURNGATE_MAX_PENDING"`
	// MaxRate is how many inputs a second one conversation may send through one worker.
	MaxRate int `envconfig:"TURNGATE_MAX_RATE"`
	// MaxConnections is how many HTTPAddr serves. For each of the three, -1 is no limit.
	MaxConnections int `envconfig:"TURNGATE_MAX_CONNECTIONS" scope:"host"`

	// Quiet is the pause that ends a burst. It is a pointer because zero is
	// allowed: write new(time.Second).
	Quiet *time.Duration `envconfig:"TURNGATE_QUIET"`
	// Adaptive learns each window from the traffic. Quiet is then the mean wait, and three times that the longest window.
	Adaptive bool `envconfig:"TURNGATE_ADAPTIVE"`
	// MaxWait is the hard cap on one window.
	MaxWait time.Duration `envconfig:"TURNGATE_MAX_WAIT"`
	// MaxDiscards is how many stale drafts in a row are discarded before one is
	// let through. With 0 a draft always finishes; with -1 none is let through.
	MaxDiscards *int `envconfig:"TURNGATE_MAX_DISCARDS"`
	// Speculate starts the model during the window, and holds its draft until that closes.
	Speculate bool `envconfig:"TURNGATE_SPECULATE"`
	// LeaseTTL bounds how long a dead worker's turns wait.
	LeaseTTL time.Duration `envconfig:"TURNGATE_LEASE_TTL"`
	// Concurrency is how many model calls run at once. The bots of a [Host] share the host's, and each keeps to its own too.
	Concurrency int `envconfig:"TURNGATE_CONCURRENCY"`
	// DrainTimeout is how long calls under way may finish after a stop.
	DrainTimeout time.Duration `envconfig:"TURNGATE_DRAIN_TIMEOUT"`

	// Model, if set, is used in place of ModelKind.
	Model responder.Model `ignored:"true"`
	// ModelKind is "echo", "openai", "anthropic", or for your own agent "http" or "nats".
	ModelKind string `envconfig:"TURNGATE_MODEL_KIND"`
	// ModelURL is the base URL of a model's API, which usually ends in /v1, or an agent's URL.
	ModelURL string `envconfig:"TURNGATE_MODEL_URL" secret:"url"`
	// ModelName is the model to ask for there.
	ModelName string `envconfig:"TURNGATE_MODEL_NAME"`
	// ModelAPIKey is not needed for a local server.
	ModelAPIKey string `envconfig:"TURNGATE_MODEL_API_KEY" secret:"true"`
	// ModelMaxTokens bounds an answer of the kinds "openai" and "anthropic".
	ModelMaxTokens int `envconfig:"TURNGATE_MODEL_MAX_TOKENS"`
	// ModelParams is a JSON object that is added to each request of those kinds, such as {"temperature": 0.2}.
	ModelParams string `envconfig:"TURNGATE_MODEL_PARAMS"`
	// ModelTextOnly keeps images and PDFs from a model that does not accept them.
	ModelTextOnly bool `envconfig:"TURNGATE_MODEL_TEXT_ONLY"`
	// ModelTimeout bounds one call.
	ModelTimeout time.Duration `envconfig:"TURNGATE_MODEL_TIMEOUT"`
	// ModelAttempts is how many of a turn's calls may fail while the model is up.
	ModelAttempts int `envconfig:"TURNGATE_MODEL_ATTEMPTS"`
	// ModelRetryFor is how long a turn waits for a model that serves nobody. Zero fails it at the first error.
	ModelRetryFor *time.Duration `envconfig:"TURNGATE_MODEL_RETRY_FOR"`
	// DailyTokens is how many tokens all workers together may use in a day. Zero is any number.
	DailyTokens int `envconfig:"TURNGATE_DAILY_TOKENS"`
	// TimeZone is the zone of that day and of the date that a model is told, such as Asia/Kolkata. Empty is the system's.
	TimeZone string `envconfig:"TURNGATE_TIME_ZONE"`
	// HistoryLines and HistoryBytes are how much of the earlier messages and replies a prompt has. Zero keeps none.
	// While turns follow closely, a history grows to twice that, so that the model's cache can serve it.
	HistoryLines *int `envconfig:"TURNGATE_HISTORY_LINES"`
	HistoryBytes *int `envconfig:"TURNGATE_HISTORY_BYTES"`
	// FailureText is sent to every receiver when a turn fails. If it is nil, only chat
	// services get a short apology, and if it is empty nobody gets anything.
	FailureText *string `envconfig:"TURNGATE_FAILURE_TEXT"`
	// SystemPrompt begins every prompt.
	SystemPrompt string `envconfig:"TURNGATE_SYSTEM_PROMPT"`
	// EchoDelay is how long the echo model pretends to think.
	EchoDelay time.Duration `envconfig:"TURNGATE_ECHO_DELAY"`

	// TranscribeURL is the base URL of an OpenAI-compatible API that turns audio into text, with the model TranscribeModel.
	TranscribeURL   string `envconfig:"TURNGATE_TRANSCRIBE_URL" secret:"url"`
	TranscribeModel string `envconfig:"TURNGATE_TRANSCRIBE_MODEL"`
	// TranscribeAPIKey defaults to ModelAPIKey if both URLs name the same server.
	TranscribeAPIKey string `envconfig:"TURNGATE_TRANSCRIBE_API_KEY" secret:"true"`

	// Receiver, if set, gets each reply, beside the reply stream and the webhook.
	Receiver responder.Receiver `ignored:"true"`
	// WebhookURL is where replies are posted.
	WebhookURL string `envconfig:"TURNGATE_WEBHOOK_URL" scope:"bot" secret:"path"`
	// EventsURL is where an observer is told of messages, replies, failures, pauses and erasures. No turn waits for it.
	EventsURL string `envconfig:"TURNGATE_EVENTS_URL" scope:"bot" secret:"path"`
	// WebhookSecret signs the posts to both as Standard Webhooks.
	WebhookSecret string `envconfig:"TURNGATE_WEBHOOK_SECRET" scope:"bot" secret:"true"`
	// DeliveryTimeout bounds one attempt at one receiver.
	DeliveryTimeout time.Duration `envconfig:"TURNGATE_DELIVERY_TIMEOUT"`
	// DeliveryRetryFor is how long after its commit a reply is still retried.
	DeliveryRetryFor time.Duration `envconfig:"TURNGATE_DELIVERY_RETRY_FOR"`

	// Channels has the settings of the chat services that have no fields here, by their names without TURNGATE_, such as
	// "CHATWOOT_TOKEN". A bot inherits no setting of a chat service, except the API URLs below.
	Channels map[string]string `ignored:"true"`

	// TelegramToken connects a Telegram bot. With TelegramWebhookSecret its
	// updates come to /channels/telegram, and without it by long polling.
	TelegramToken         string `channel:"TELEGRAM_TOKEN"`
	TelegramWebhookSecret string `channel:"TELEGRAM_WEBHOOK_SECRET"`
	TelegramAPIURL        string `channel:"TELEGRAM_API_URL"`
	// TelegramAllow has the ids of the chats and users that may write. Empty allows all.
	TelegramAllow []string `channel:"TELEGRAM_ALLOW"`
	// TelegramStaff has the ids of the users whose words in a group pause the bot.
	TelegramStaff []string `channel:"TELEGRAM_STAFF"`
	// TelegramPreviews shows words as they are written, in private chats. Telegram for Android may not let the person send meanwhile.
	TelegramPreviews bool `channel:"TELEGRAM_PREVIEWS"`

	// SlackToken connects a Slack app, whose events come to /channels/slack. The rest is as for Telegram.
	SlackToken         string   `channel:"SLACK_TOKEN"`
	SlackSigningSecret string   `channel:"SLACK_SIGNING_SECRET"`
	SlackAPIURL        string   `channel:"SLACK_API_URL"`
	SlackAllow         []string `channel:"SLACK_ALLOW"`
	SlackStaff         []string `channel:"SLACK_STAFF"`

	// WhatsAppToken connects a business's numbers, whose events come to /channels/whatsapp.
	WhatsAppToken       string   `channel:"WHATSAPP_TOKEN"`
	WhatsAppAppSecret   string   `channel:"WHATSAPP_APP_SECRET"`
	WhatsAppVerifyToken string   `channel:"WHATSAPP_VERIFY_TOKEN"`
	WhatsAppAPIURL      string   `channel:"WHATSAPP_API_URL"`
	WhatsAppAllow       []string `channel:"WHATSAPP_ALLOW"`
	// WhatsAppNumbers has the phone number ids to answer for. Empty is every one whose events arrive.
	WhatsAppNumbers []string `channel:"WHATSAPP_NUMBERS"`

	// ReplyFormat is what a channel makes of a reply's Markdown: "rich" for the service's own markup, "plain" for none, or "verbatim".
	ReplyFormat string `envconfig:"TURNGATE_REPLY_FORMAT"`
	// AddressedOnly makes context of what is said in a group and not addressed to the bot.
	AddressedOnly bool `envconfig:"TURNGATE_ADDRESSED_ONLY"`
	// StaffPause is how long the bot stays out after staff reply on a channel, or after a message with Pause.
	StaffPause time.Duration `envconfig:"TURNGATE_STAFF_PAUSE"`
	// ResendUnknown repeats a send of which a channel or a receiver does not know the result, at the risk of a copy.
	ResendUnknown bool `envconfig:"TURNGATE_RESEND_UNKNOWN"`
	// LoopLimit is how many turns in five minutes pause a conversation on a channel. With -1 none do.
	LoopLimit int `envconfig:"TURNGATE_LOOP_LIMIT"`
	// OwnChannel treats every conversation as a chat with a person: it gets the apology after a failure, and is held to LoopLimit.
	OwnChannel bool `envconfig:"TURNGATE_OWN_CHANNEL"`
	// LoopLimitAll holds every conversation to LoopLimit, as OwnChannel does, but sends no apology.
	LoopLimitAll bool `envconfig:"TURNGATE_LOOP_LIMIT_ALL"`

	// DocsUngated lists the path prefixes where a write to a document needs no base.
	DocsUngated []string `envconfig:"TURNGATE_DOCS_UNGATED"`

	// Logger defaults to [slog.Default].
	Logger *slog.Logger `ignored:"true"`
}

const syncAlways = "always"

func (c Config) withDefaults() Config {
	c.DataDir = cmp.Or(c.DataDir, "turngate-data")
	c.Sync = cmp.Or(c.Sync, syncAlways)
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.Namespace = cmp.Or(c.Namespace, names.Default)
	c.DedupeWindow = cmp.Or(c.DedupeWindow, max(24*time.Hour, c.longestRetries()))
	c.Retention = cmp.Or(c.Retention, new(720*time.Hour))
	c.MaxPending = cmp.Or(c.MaxPending, 1000)
	c.MaxRate = cmp.Or(c.MaxRate, 100)
	c.MaxConnections = cmp.Or(c.MaxConnections, 10_000)
	c.Quiet = cmp.Or(c.Quiet, new(2*time.Second))
	c.MaxWait = cmp.Or(c.MaxWait, 10*time.Second)
	c.MaxDiscards = cmp.Or(c.MaxDiscards, new(5))
	c.LeaseTTL = cmp.Or(c.LeaseTTL, 10*time.Second)
	c.Concurrency = cmp.Or(c.Concurrency, 64)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 5*time.Second)
	c.ModelKind = cmp.Or(c.ModelKind, echoKind)
	c.ModelTimeout = cmp.Or(c.ModelTimeout, 2*time.Minute)
	c.ModelRetryFor = cmp.Or(c.ModelRetryFor, new(5*time.Minute))
	c.ModelAttempts = cmp.Or(c.ModelAttempts, 4)
	c.HistoryLines = cmp.Or(c.HistoryLines, new(40))
	c.HistoryBytes = cmp.Or(c.HistoryBytes, new(64<<10))
	c.TranscribeModel = cmp.Or(c.TranscribeModel, "whisper-1")
	c.DeliveryTimeout = cmp.Or(c.DeliveryTimeout, 15*time.Second)
	c.DeliveryRetryFor = cmp.Or(c.DeliveryRetryFor, 24*time.Hour)
	c.setChannelDefaults()
	c.ReplyFormat = cmp.Or(c.ReplyFormat, string(channel.Rich))
	c.StaffPause = cmp.Or(c.StaffPause, limits.DefaultStaffPause)
	c.LoopLimit = cmp.Or(c.LoopLimit, 30)
	return c
}

package channel

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Policy is the settings of one channel.
type Policy struct {
	// Allow lists the chats and users that may write. Empty allows all.
	Allow []string
	// Accounts lists the accounts that are answered for. Empty is all.
	Accounts []string
	// Bot is the id of the bot that the token is for, on a service where two bots can have chats of the same id.
	Bot string
	// Staff lists the users whose messages in a group pause the bot.
	Staff         []string
	AddressedOnly bool
	ResendUnknown bool
	DedupeWindow  time.Duration
	Format        Format
	// Previews shows the words of a draft, on a service that can.
	Previews bool
	// ObeysNew makes /new in a private chat clear the history. It is otherwise a message like any other.
	ObeysNew bool
}

// Link joins a channel to the log, the model and the replies. It is safe for concurrent use.
type Link struct {
	channel Channel
	traits  Traits
	policy  Policy
	intake  *intake.Intake
	log     journal.Log
	metrics *metrics.Metrics
	logger  *slog.Logger

	sends    *rate.Limiter
	paces    *throttle.Keyed       // of messages, by chat, which its threads share
	typed    *throttle.Keyed       // of typing signs, by conversation
	holdOffs recent.Map[time.Time] // until when the service has asked to be left alone, by chat
	previews recent.Map[string]    // the words that are shown, by conversation
	albums   recent.Map[bool]      // whether each is addressed to the bot

	renderings *recent.Map[[]markup.Piece]
}

// NewLink returns a link. It starts no goroutine.
func NewLink(traits Traits, channel Channel, policy Policy, in *intake.Intake, log journal.Log, metrics *metrics.Metrics, logger *slog.Logger) *Link {
	traits = traits.withDefaults()
	logger = logger.With("channel", traits.Name)
	if policy.DedupeWindow < traits.Retries {
		logger.Warn("the service retries for longer than TURNGATE_DEDUPE_WINDOW, so a late retry may be answered again", "retries", traits.Retries)
	}
	return &Link{
		channel: channel, traits: traits, policy: policy, intake: in, log: log, metrics: metrics, logger: logger,
		sends:    rate.NewLimiter(rate.Limit(traits.Rate), 1),
		paces:    throttle.New(time.Minute, 1, func(chat string) rate.Limit { return rate.Every(traits.Pace(chat)) }),
		holdOffs: recent.Map[time.Time]{Keep: limits.LoopWindow},
		typed:    throttle.New(traits.TypingEvery, 1, func(string) rate.Limit { return rate.Every(traits.TypingEvery) }),
		previews: recent.Map[string]{Keep: previewLife},
		albums:   recent.Map[bool]{Keep: time.Minute},

		renderings: newRenderings(log),
	}
}

// Name returns the channel's name.
func (l *Link) Name() string { return l.traits.Name }

// Links are the channels of one bot.
type Links []*Link

// Of returns the link that a conversation belongs to, or nil.
func (links Links) Of(conversation string) *Link {
	for _, link := range links {
		if _, ours := link.traits.address(conversation); ours {
			return link
		}
	}
	return nil
}

package channel

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
)

// Policy is the settings of one channel.
type Policy struct {
	// Allow lists the chats and users that may write. Empty allows all.
	Allow []string
	// Staff lists the users whose messages in a group pause the bot for StaffPause.
	Staff         []string
	StaffPause    time.Duration
	AddressedOnly bool
	ResendUnknown bool
	// LoopLimit is how many replies a conversation gets in limits.LoopWindow. Negative is any number.
	LoopLimit    int
	DedupeWindow time.Duration
	// ImageBytes is how much is downloaded for one model call.
	ImageBytes int
}

// Link joins a channel to the log, the model and the replies. It is safe for concurrent use.
type Link struct {
	channel Channel
	traits  Traits
	policy  Policy
	intake  *intake.Intake
	metrics *metrics.Metrics
	logger  *slog.Logger

	sends   *rate.Limiter
	paces   recent.Map[pacing]    // by chat
	typed   recent.Map[time.Time] // by conversation
	streaks recent.Map[streak]    // by conversation
	albums  recent.Map[bool]      // whether each is addressed to the bot
}

// NewLink returns a link. It starts no goroutine.
func NewLink(channel Channel, policy Policy, in *intake.Intake, metrics *metrics.Metrics, logger *slog.Logger) *Link {
	traits := channel.Traits()
	logger = logger.With("channel", traits.Name)
	if policy.DedupeWindow < traits.Retries {
		logger.Warn("the service retries for longer than TURNGATE_DEDUPE_WINDOW, so a late retry may be answered again", "retries", traits.Retries)
	}
	return &Link{
		channel: channel, traits: traits, policy: policy, intake: in, metrics: metrics, logger: logger,
		sends:   rate.NewLimiter(rate.Limit(traits.Rate), 1),
		paces:   recent.Map[pacing]{Keep: limits.LoopWindow},
		typed:   recent.Map[time.Time]{Keep: traits.TypingEvery},
		streaks: recent.Map[streak]{Keep: limits.SlowLoopWindow},
		albums:  recent.Map[bool]{Keep: time.Minute},
	}
}

// Name returns the channel's name.
func (l *Link) Name() string { return l.traits.Name }

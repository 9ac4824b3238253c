package pipeline

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/channel/slack"
	"github.com/turngate/turngate/internal/channel/telegram"
	"github.com/turngate/turngate/internal/channel/whatsapp"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
)

// chatService is the settings of one channel, in the form that all three share.
type chatService struct {
	prefix, token, apiURL string
	secretName, secret    string
	secretIsOptional      bool
	allow, staff          []string
	connect               func(channel.API) channel.Channel
}

func (c Config) chatServices() []chatService {
	return []chatService{
		{
			prefix: "TELEGRAM", token: c.TelegramToken, apiURL: c.TelegramAPIURL, allow: c.TelegramAllow, staff: c.TelegramStaff,
			secretName: "WEBHOOK_SECRET", secret: c.TelegramWebhookSecret, secretIsOptional: true,
			connect: func(api channel.API) channel.Channel { return telegram.New(api, c.TelegramWebhookSecret) },
		},
		{
			prefix: "SLACK", token: c.SlackToken, apiURL: c.SlackAPIURL, allow: c.SlackAllow, staff: c.SlackStaff,
			secretName: "SIGNING_SECRET", secret: c.SlackSigningSecret,
			connect: func(api channel.API) channel.Channel { return slack.New(api, c.SlackSigningSecret) },
		},
		{
			prefix: "WHATSAPP", token: c.WhatsAppToken, apiURL: c.WhatsAppAPIURL, allow: phoneNumbers(c.WhatsAppAllow),
			secretName: "APP_SECRET", secret: c.WhatsAppAppSecret,
			connect: func(api channel.API) channel.Channel {
				return whatsapp.New(api, c.WhatsAppAppSecret, c.WhatsAppVerifyToken)
			},
		},
	}
}

var telegramSecret = regexp.MustCompile(`^[\w-]{0,256}$`)

func (c Config) validateChannels(check func(name string, err error)) {
	for _, s := range c.chatServices() {
		check(s.prefix+"_TOKEN", cmp.Or(checkSecret(s.token), want(s.token != "" || s.secret == "", "it is empty, and the secret is not; set both")))
		check(s.prefix+"_"+s.secretName, cmp.Or(checkSecret(s.secret),
			want(s.token == "" || s.secret != "" || s.secretIsOptional, "it is empty, so anyone could post as the service; set it")))
		check(s.prefix+"_API_URL", errorOf(parseWebURL(s.apiURL, "https://example.com/api")))
	}
	check("TELEGRAM_TOKEN", want(!strings.ContainsAny(c.TelegramToken, "/?#% "), "it is not a bot's token; copy it from BotFather, like 123456:ABC-DEF"))
	check("TELEGRAM_WEBHOOK_SECRET", want(telegramSecret.MatchString(c.TelegramWebhookSecret), "Telegram allows up to 256 letters, digits, '-' and '_'; make one with: openssl rand -hex 32"))
	check("WHATSAPP_VERIFY_TOKEN", checkSecret(c.WhatsAppVerifyToken))
	check("STAFF_PAUSE", atLeast(c.StaffPause, 1))
	check("LOOP_LIMIT", limit(c.LoopLimit))
}

func (c Config) links(client *http.Client, log channel.Log, metrics *metrics.Metrics) (links []*channel.Link) {
	for _, s := range c.chatServices() {
		if s.token == "" {
			continue
		}
		api := channel.API{Client: client, Token: s.token}
		api.URL, _ = url.Parse(s.apiURL) // It is validated.
		links = append(links, channel.NewLink(s.connect(api), channel.Policy{
			Allow: trimmed(s.allow), Staff: trimmed(s.staff), StaffPause: c.StaffPause, AddressedOnly: c.AddressedOnly,
			ResendUnknown: c.ResendUnknown, LoopLimit: c.LoopLimit, DedupeWindow: c.DedupeWindow, ImageBytes: c.imageBytes(),
		}, log, metrics, c.Logger))
	}
	return links
}

func (c Config) imageBytes() int {
	switch {
	case c.ModelTextOnly:
		return 0
	case c.agentOnNATS():
		return limits.AttachmentData
	default:
		return limits.PromptImages
	}
}

// phoneNumbers takes them as people write them: +1 555 010-0123.
func phoneNumbers(list []string) (numbers []string) {
	for _, number := range list {
		numbers = append(numbers, strings.NewReplacer("+", "", " ", "", "-", "", "(", "", ")", "").Replace(number))
	}
	return numbers
}

func (s *service) poll(ctx context.Context, link *channel.Link, c Config) {
	link.Poll(ctx, channel.Seat{Lease: s.storage.Buckets().Lease(names.Poller(link.Name())), Worker: names.NewWorker(), TTL: c.LeaseTTL, Now: s.storage.Now})
}

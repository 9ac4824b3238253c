package pipeline

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/slack"
	"github.com/turngate/turngate/pipeline/internal/channel/telegram"
	"github.com/turngate/turngate/pipeline/internal/channel/whatsapp"
	"github.com/turngate/turngate/responder"
)

// chatService is the settings of one channel, in the form that all three share.
type chatService struct {
	prefix, token, apiURL string
	secretName, secret    string
	secretIsOptional      bool
	previews              bool
	allow, staff, numbers []string
	connect               func(channel.API) channel.Channel
}

func (c Config) chatServices() []chatService {
	return []chatService{
		{
			prefix: "TELEGRAM", token: c.TelegramToken, apiURL: c.TelegramAPIURL, allow: c.TelegramAllow, staff: c.TelegramStaff,
			secretName: "WEBHOOK_SECRET", secret: c.TelegramWebhookSecret, secretIsOptional: true, previews: c.TelegramPreviews,
			connect: func(api channel.API) channel.Channel { return telegram.New(api, c.TelegramWebhookSecret) },
		},
		{
			prefix: "SLACK", token: c.SlackToken, apiURL: c.SlackAPIURL, allow: c.SlackAllow, staff: c.SlackStaff,
			secretName: "SIGNING_SECRET", secret: c.SlackSigningSecret,
			connect: func(api channel.API) channel.Channel { return slack.New(api, c.SlackSigningSecret) },
		},
		{
			prefix: "WHATSAPP", token: c.WhatsAppToken, apiURL: c.WhatsAppAPIURL, allow: phoneNumbers(c.WhatsAppAllow), numbers: c.WhatsAppNumbers,
			secretName: "APP_SECRET", secret: c.WhatsAppAppSecret,
			connect: func(api channel.API) channel.Channel {
				return whatsapp.New(api, c.WhatsAppAppSecret, c.WhatsAppVerifyToken)
			},
		},
	}
}

var (
	telegramSecret = regexp.MustCompile(`^[\w-]{0,256}$`)
	phoneNumberID  = regexp.MustCompile(`^[0-9]+$`)
)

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
	for _, number := range trimmed(c.WhatsAppNumbers) {
		check("WHATSAPP_NUMBERS", want(phoneNumberID.MatchString(number), fmt.Sprintf("%q is not a phone number id; copy the id, and not the number, from API Setup", number)))
	}
	check("REPLY_FORMAT", want(slices.Contains([]channel.Format{channel.Rich, channel.Plain, channel.Verbatim}, channel.Format(c.ReplyFormat)),
		fmt.Sprintf("it is %q; set it to rich, plain or verbatim", c.ReplyFormat)))
	check("STAFF_PAUSE", atLeast(c.StaffPause, 1))
	check("LOOP_LIMIT", limit(c.LoopLimit))
}

// connectChannels gives the worker each chat service as a receiver. One that it has no token for is left to other workers.
func (b *bot) connectChannels(p *process) {
	c, w := b.config, &b.worker
	w.Chats = map[string]func(responder.Reply, []journal.Part) []journal.Piece{}
	for _, s := range c.chatServices() {
		apiURL, _ := url.Parse(s.apiURL) // It is validated.
		service := s.connect(channel.API{URL: apiURL, Token: s.token, Client: p.client})
		if s.token == "" {
			w.Chats[service.Traits().Name] = channel.Absent(service.Traits(), channel.Format(c.ReplyFormat), b.Log, c.Logger)
			continue
		}
		link := channel.NewLink(service, c.channelPolicy(s), b.producer.Relaying(), b.Log, w.Metrics, c.Logger)
		w.Model = link.Typing(link.Previews(b.Feed, w.Model))
		w.Chats[link.Name()] = link.Pieces
		w.ChatTokens = append(w.ChatTokens, link.Name())
		b.Channels = append(b.Channels, link)
	}
	b.Files = channel.NewFiles(b.Log, b.Channels)
	w.ReadFile = b.Files.Read
	if c.LoopLimit > 0 {
		breaker := &channel.Breaker{Limit: c.LoopLimit, All: c.LoopLimitAll, Links: b.Channels, Intake: b.producer, Metrics: w.Metrics, Logger: c.Logger}
		w.Model = breaker.Around(w.Model)
	}
}

func (c Config) channelPolicy(s chatService) channel.Policy {
	return channel.Policy{
		Allow: trimmed(s.allow), Staff: trimmed(s.staff), Numbers: trimmed(s.numbers), Previews: s.previews,
		StaffPause: c.StaffPause, AddressedOnly: c.AddressedOnly, ResendUnknown: c.ResendUnknown, DedupeWindow: c.DedupeWindow,
		Format: channel.Format(c.ReplyFormat), ObeysNew: c.hasChatModel() || c.modelIs(echoKind),
	}
}

// phoneNumbers takes them as people write them: +1 555 010-0123.
func phoneNumbers(list []string) (numbers []string) {
	for _, number := range list {
		numbers = append(numbers, strings.NewReplacer("+", "", " ", "", "-", "", "(", "", ")", "").Replace(number))
	}
	return numbers
}

package telegram

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// Service describes Telegram.
var Service = channel.Service{
	Traits: channel.Traits{
		Name: "telegram", Markup: dialect, Pace: pace, Rate: 30, Retries: 24 * time.Hour,
		CountsByChat: true, ReactionsLackThread: true, KeepsID: isPrivate, Takes: takes, ButtonText: 4096,
	},
	Settings: []channel.Setting{
		{Name: channel.Token, Check: checkToken, Help: "the bot's token, from BotFather"},
		{Name: "WEBHOOK_SECRET", Kind: channel.WebhookSecret, Optional: true, Check: checkSecret, Help: "with it, updates come to `/channels/telegram`; without, by long polling"},
		{Name: "API_URL", Kind: channel.URL, Default: "https://api.telegram.org", Help: "where the Bot API is"},
		{Name: channel.Allow, Kind: channel.List, Help: "ids of the chats and users that may write; empty is all"},
		{Name: channel.Staff, Kind: channel.List, Help: "ids of the users whose words in a group pause the bot"},
		{Name: "PREVIEWS", Kind: channel.Switch, Default: "false", Help: "show [words as they are written](channels.md#previews-on-telegram), in private chats"},
	},
	Exclusive: "each would get some of the other's messages",
	Connect:   func(api channel.API, v channel.Values) channel.Channel { return New(api, v["WEBHOOK_SECRET"]) },
	Refine: func(p *channel.Policy, v channel.Values) {
		p.Bot = botOf(v[channel.Token])
		p.Previews = v.On("PREVIEWS")
	},
}

func checkToken(token string) error {
	if strings.ContainsAny(token, "/?#% ") {
		return errors.New("it is not a bot's token; copy it from BotFather, like 123456:ABC-DEF")
	}
	return nil
}

var allowedSecret = regexp.MustCompile(`^[\w-]{1,256}$`)

func checkSecret(secret string) error {
	if !allowedSecret.MatchString(secret) {
		return errors.New("Telegram allows up to 256 letters, digits, '-' and '_'; make one with: openssl rand -hex 32") //nolint:staticcheck // It begins with a name.
	}
	return nil
}

// botOf returns the id of the bot that a token is for.
func botOf(token string) string {
	id, _, _ := strings.Cut(token, ":")
	return id
}

package slack

import (
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Service describes Slack. Buttons get a message of their own, since a text in a block would lose its bare links or gain mentions.
var Service = channel.Service{
	Traits: channel.Traits{
		Name: "slack", Markup: markup.Slack, Takes: takes, ReactionsLackThread: true, KeepsID: channel.Always(true),
		Pace: channel.Always(time.Second), Rate: 10, TypingEvery: 90 * time.Second, Retries: 24 * time.Hour,
	},
	Settings: []channel.Setting{
		{Name: channel.Token, Help: "the bot token, `xoxb-…`"},
		{Name: "SIGNING_SECRET", Kind: channel.WebhookSecret, Help: "required with the token"},
		{Name: "API_URL", Kind: channel.URL, Default: "https://slack.com/api", Help: "where the Web API is"},
		{Name: channel.Allow, Kind: channel.List, Help: "ids of the channels and users that may write"},
		{Name: channel.Staff, Kind: channel.List, Help: "ids of the users whose words in a channel pause the bot"},
	},
	Connect: func(api channel.API, v channel.Values) channel.Channel { return New(api, v["SIGNING_SECRET"]) },
}

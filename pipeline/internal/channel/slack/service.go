package slack

import (
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Service describes Slack. Buttons get a message of their own, since a text in a block would lose its bare links or gain mentions.
var Service = channel.Service{
	Traits: channel.Traits{
		Name: "slack", Markup: dialect, Takes: takes, ReactionsLackThread: true, KeepsID: channel.Always(true),
		Pace: channel.Always(time.Second), Rate: 10, TypingEvery: 90 * time.Second, Retries: 24 * time.Hour,
	},
	Settings: []channel.Setting{
		{Name: channel.Token, Help: "the bot token, `xoxb-…`"},
		{Name: "SIGNING_SECRET", Kind: channel.WebhookSecret, Help: "required with the token"},
		{Name: "API_URL", Kind: channel.URL, Default: "https://slack.com/api", Help: "where the Web API is"},
		{Name: channel.Allow, Kind: channel.List, Help: "ids of the channels and users that may write; empty is all"},
		{Name: channel.Staff, Kind: channel.List, Help: "ids of the users whose words in a channel pause the bot"},
	},
	Connect: func(api channel.API, v channel.Values) channel.Channel { return New(api, v["SIGNING_SECRET"]) },
}

// dialect is Slack's mrkdwn. Three characters need an escape even where it is turned off.
var dialect = markup.Dialect{
	Limit:    4000,
	Escaping: map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"},
	Syntax: &markup.Syntax{
		Escape:    markup.EscapeHTML,
		Prose:     func(text string) string { return markup.Disarm(markup.EscapeHTML(text)) },
		Enclose:   markup.EncloseInSigns,
		CodeBlock: markup.Fence,
		Link:      func(url, label string) string { return "<" + markup.EscapeHTML(url) + "|" + label + ">" },
	},
}

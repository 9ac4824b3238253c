package whatsapp

import (
	"fmt"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// window is Meta's 24 hours, less a margin for clocks and for the send itself.
const window = 24*time.Hour - time.Minute

// Service describes WhatsApp. An account is a business's number, by its id. The pace relies on Meta's allowance for bursts.
var Service = channel.Service{
	Traits: channel.Traits{
		Name: "whatsapp", HasAccounts: true, Markup: dialect, Pace: channel.Always(time.Second), Rate: 80,
		TypingEvery: 20 * time.Second, Retries: 7 * 24 * time.Hour, Takes: takes, ButtonText: longestBody, Window: window,
	},
	Settings: []channel.Setting{
		{Name: channel.Token, Help: "an access token"},
		{Name: "APP_SECRET", Kind: channel.WebhookSecret, Help: "required with the token"},
		{Name: "VERIFY_TOKEN", Help: "a word of your own, for Meta's handshake"},
		{Name: "API_URL", Kind: channel.URL, Default: "https://graph.facebook.com/v25.0", Help: "where the Cloud API is"},
		{Name: channel.Allow, Kind: channel.List, Help: "the phone numbers that may write, with their country code, or user ids; empty is all"},
		{Name: "NUMBERS", Kind: channel.List, Check: checkNumberID, Help: "the phone number ids of the business that this bot answers for; empty is all"},
	},
	Connect: func(api channel.API, v channel.Values) channel.Channel {
		return New(api, v["APP_SECRET"], v["VERIFY_TOKEN"])
	},
	Refine: func(p *channel.Policy, v channel.Values) {
		p.Accounts = v.List("NUMBERS")
		for i, number := range p.Allow {
			p.Allow[i] = withoutPunctuation(number)
		}
	},
}

// dialect is WhatsApp's markup, which has no tags and no links with a label.
var dialect = markup.Dialect{
	Limit: 4096,
	Syntax: &markup.Syntax{
		Escape:    func(text string) string { return text },
		Prose:     markup.Disarm,
		Enclose:   markup.EncloseInSigns,
		CodeBlock: markup.Fence,
		Link:      func(_, _ string) string { return "" },
		AlwaysOn:  true,
	},
}

// withoutPunctuation takes a phone number as people write it: +1 555 010-0123.
var withoutPunctuation = strings.NewReplacer("+", "", " ", "", "-", "", "(", "", ")", "").Replace

func checkNumberID(id string) error {
	if !digits.MatchString(id) {
		return fmt.Errorf("%q is not a phone number id; copy the id, and not the number, from API Setup", id)
	}
	return nil
}

package chatwoot

import (
	"net/http"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// Service describes Chatwoot. It sends each message on to the person as a job of its own, so the pace is what keeps
// their order. Its widget shows the typing sign for 30 s.
var Service = channel.Service{
	Traits: channel.Traits{
		Name: "chatwoot", HasDesk: true, FileIDsAreURLs: true, LimitsAt: limitsAt, ButtonText: buttonText, KeepsID: channel.Always(true),
		Pace: channel.Always(time.Second), Rate: 20, TypingEvery: 20 * time.Second, RetriesOn: http.StatusInternalServerError,
	},
	Settings: []channel.Setting{
		{Name: "URL", Kind: channel.URL, Help: "where Chatwoot is, such as `https://app.chatwoot.com`; required with the token"},
		{Name: channel.Token, Help: "the agent bot's access token"},
		{Name: "WEBHOOK_SECRET", Kind: channel.WebhookSecret, Help: "the agent bot's webhook secret; required with the token"},
		{Name: channel.Allow, Kind: channel.List, Help: "the ids of the contacts that may write; empty is all"},
	},
	Connect: func(api channel.API, v channel.Values) channel.Channel { return newChatwoot(api, v["WEBHOOK_SECRET"]) },
}

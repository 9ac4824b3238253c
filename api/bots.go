package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/turngate/turngate/admin"
)

// BotList is the answer to GET /v1/bots, which a server has if it runs many bots.
type BotList struct {
	Bots []BotStatus `json:"bots"`
}

// BotStatus is how one of a host's bots is doing.
type BotStatus struct {
	Name  string   `json:"name"`
	State BotState `json:"state"`
	// Error is why the bot is not ready, or why it still runs with its earlier settings.
	Error string `json:"error,omitempty"`
	// Usage is set if the request asked for days, and the bot runs and could read them.
	Usage *BotUsage `json:"usage,omitempty"`
}

// BotUsage is a bot's usage in the last few days of its own time zone.
type BotUsage struct {
	admin.UsageSummary
	Today admin.Today `json:"today"`
	// Losses counts the times that its storage has lost entries in the last seven days. Its status describes them.
	Losses int `json:"losses"`
	// Waiting, Failures and Retrying are as in its [admin.Status], whatever the days.
	Waiting  uint64 `json:"waiting"`
	Failures uint64 `json:"failures"`
	Retrying uint64 `json:"retrying"`
}

// BotState says whether a bot can store and answer a message.
type BotState string

// The states of a bot.
const (
	BotReady    BotState = "ready"
	BotStarting BotState = "starting"
	BotUnready  BotState = "unready" // It runs, and its storage is away or full.
	BotFailed   BotState = "failed"  // It has never had valid settings, or it has stopped and will be tried again.
)

// Bots lists the bots of the host at the client's URL.
func (c Client) Bots(ctx context.Context) (BotList, error) {
	var list BotList
	c.Bot = ""
	res, err := c.do(ctx, http.MethodGet, "/v1/bots", nil)
	if err != nil {
		return list, err
	}
	defer res.Body.Close()
	err = json.NewDecoder(res.Body).Decode(&list)
	return list, err
}

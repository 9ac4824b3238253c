package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// exclusive is something that only one of a host's bots can have.
type exclusive struct {
	value string
	// problem is that of the second bot to ask for it. It has a %s for the name of the first.
	problem string
}

func (c Config) exclusives() []exclusive {
	all := []exclusive{{strings.ToUpper(c.Namespace), "its name differs only in case from that of the bot %s, so their streams would have the same names; rename it"}}
	if c.Token != "" {
		all = append(all, exclusive{c.Token, "TURNGATE_TOKEN is that of the bot %s, so it would open both; give each its own"})
	}
	if c.TelegramToken != "" {
		all = append(all, exclusive{strings.TrimSuffix(c.TelegramAPIURL, "/") + " " + c.TelegramToken, "TURNGATE_TELEGRAM_TOKEN is that of the bot %s, and Telegram gives each message to only one; give each its own"})
	}
	return all
}

// clashes returns the changes that must be refused, because a bot would have what is another's.
// A bot keeps what it has, and of two newcomers the first by name wins. The changes are judged together, so two bots can swap their tokens.
func clashes(current, changes map[string]Config) map[string]error {
	refused := map[string]error{}
	for {
		name, err := firstClash(current, changes, refused)
		if err == nil {
			return refused
		}
		refused[name] = err // That bot stays as it is, which may stand in the way of another change.
	}
}

func firstClash(current, changes map[string]Config, refused map[string]error) (string, error) {
	owners := map[exclusive]string{}
	for name, config := range current {
		change, changing := changes[name]
		for _, e := range config.exclusives() {
			if !changing || refused[name] != nil || slices.Contains(change.exclusives(), e) {
				owners[e] = name
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if refused[name] != nil {
			continue
		}
		for _, e := range changes[name].exclusives() {
			if owner, taken := owners[e]; taken && owner != name {
				return name, fmt.Errorf(e.problem, owner)
			}
			owners[e] = name
		}
	}
	return "", nil
}

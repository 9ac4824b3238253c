package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// exclusive is a setting's value that only one of a host's bots can have.
//
// Names that differ only in case need no rule here. Their streams have the same names,
// so the storage refuses the bot that did not create them, in whichever process it runs.
type exclusive struct {
	name string
	possession
}

// possession leaves the setting's name out, since one bot's TOKEN must not be another's STAFF_TOKEN either.
type possession struct{ value, harm string }

func (c Config) exclusives() (all []exclusive) {
	const opensBoth = "it would open both"
	if c.Token != "" {
		all = append(all, exclusive{"TOKEN", possession{c.Token, opensBoth}})
	}
	if c.StaffToken != "" {
		all = append(all, exclusive{"STAFF_TOKEN", possession{c.StaffToken, opensBoth}})
	}
	for _, s := range services {
		if token := s.Variable(channel.Token); s.Exclusive != "" && c.channelValue(token) != "" {
			location := strings.TrimSuffix(s.Location(c.valuesOf(s)), "/")
			all = append(all, exclusive{token, possession{location + " " + c.channelValue(token), s.Exclusive}})
		}
	}
	return all
}

// clashes returns the changes that must be refused, because two bots would have what only one can. A bot keeps what
// it has. Of two newcomers neither wins, since nothing says whose it is. The changes are judged together, so two bots can swap their tokens.
func clashes(current, changes map[string]Config) map[string]problem {
	refused := map[string]problem{}
	for before := -1; len(refused) > before; {
		before = len(refused) // A bot that is refused stays as it is, which may stand in the way of another change.
		next := maps.Clone(current)
		for name, config := range changes {
			if _, isRefused := refused[name]; !isRefused {
				next[name] = config
			}
		}
		owners := ownersIn(next)
		for name := range changes {
			for _, e := range next[name].exclusives() {
				others := slices.DeleteFunc(slices.Clone(owners[e.possession]), func(owner string) bool { return owner == name })
				if len(others) > 0 && !slices.Contains(current[name].exclusives(), e) {
					refused[name] = problem{e.name, fmt.Errorf("it is also that of the bot %s, so %s; give each its own", slices.Min(others), e.harm)}
				}
			}
		}
	}
	return refused
}

func ownersIn(bots map[string]Config) map[possession][]string {
	owners := map[possession][]string{}
	for name, config := range bots {
		for _, e := range config.exclusives() {
			owners[e.possession] = append(owners[e.possession], name)
		}
	}
	return owners
}

package pipeline

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/botfile"
)

// The functions in this file make a bot's settings from a host's.

// BotConfig returns the settings of the bot that has a file in the folder [Config.Bots], as a host would take them.
func (c Config) BotConfig(name string) (Config, error) {
	folder, err := c.readBots()
	if err != nil {
		return c, err
	}
	file, ok := folder[name]
	if !ok {
		return c, fmt.Errorf("there is no file %s", filepath.Join(c.Bots, name+botfile.Suffix))
	}
	return c.withDefaults().fromFile(name, file)
}

func (c Config) readBots() (botfile.Folder, error) {
	folder, err := botfile.Read(c.Bots)
	if err != nil {
		return nil, fmt.Errorf("TURNGATE_BOTS: %w; set it to a folder with a file NAME.env for each bot", err)
	}
	return folder, nil
}

// fromFile returns valid settings, or an error that names the file and each line that is wrong.
func (c Config) fromFile(name string, file botfile.File) (Config, error) {
	config, err := c.withFile(name, file)
	if err != nil {
		return config, inFile(name, err)
	}
	return config, nil
}

func inFile(bot string, err error) error { return fmt.Errorf("%s: %w", bot+botfile.Suffix, err) }

func (c Config) withFile(name string, file botfile.File) (Config, error) {
	if _, err := names.ParseNamespace(name); err != nil {
		return c, err
	}
	entries, err := file.Entries()
	if err != nil {
		return c, err
	}
	config := c.inherited()
	config.Namespace = name
	given := linesOf(entries)
	var problems []error
	for _, e := range entries {
		if err := config.setFromFile(e); err != nil {
			problems = append(problems, botfile.AtLine(e.Line, err))
		}
	}
	if len(problems) > 0 {
		return config, errors.Join(problems...)
	}
	config = config.withoutUnfitDefaults(c, given)
	for _, p := range config.botProblems(c) {
		problems = append(problems, given.locate(p))
	}
	return config, errors.Join(problems...)
}

// lines has the line of each variable that a file sets.
type lines map[string]int

func linesOf(entries []botfile.Entry) lines {
	all := lines{}
	for _, e := range entries {
		all[e.Name] = e.Line
	}
	return all
}

func (l lines) has(name string) bool { return l[envPrefix+name] > 0 }

func (l lines) locate(p problem) error {
	if !l.has(p.name) {
		return p
	}
	return botfile.AtLine(l[envPrefix+p.name], p)
}

// inherited returns a host's settings without its channels, receivers and tokens.
func (c Config) inherited() Config {
	for v := range c.variables() {
		if v.scope == botOnly && !v.field.IsZero() {
			v.store(reflect.Zero(v.field.Type()))
		}
	}
	c.setChannelDefaults()
	c.Receiver = nil
	return c
}

func (c *Config) setFromFile(e botfile.Entry) error {
	v, known := c.variable(e.Name)
	switch {
	case e.Name == envPrefix+"NAMESPACE":
		return fmt.Errorf("%s cannot be set here, since a bot's namespace is the name of its file; remove the line", e.Name)
	case v.scope == hostOnly, e.Name == envPrefix+"LOG_LEVEL":
		return fmt.Errorf("%s is for the whole process; set it in the environment", e.Name)
	case !known && !strings.HasPrefix(e.Name, envPrefix):
		return fmt.Errorf("it sets no setting; their names begin with %s", envPrefix) // The name may be part of a secret.
	case !known:
		return fmt.Errorf("%s is not a setting of a bot; `turngate config` lists them", e.Name)
	}
	return v.set(e.Value)
}

// withoutUnfitDefaults undoes what a bot has inherited and its file has made wrong.
// Above all, a key of the host's goes only to the URL that the host names.
func (c Config) withoutUnfitDefaults(host Config, given lines) Config {
	if !given.has("MODEL_API_KEY") && !sameURL(c.ModelURL, host.ModelURL) {
		c.ModelAPIKey = ""
	}
	if !given.has("TRANSCRIBE_API_KEY") && !sameURL(c.TranscribeURL, host.TranscribeURL) {
		c.TranscribeAPIKey = ""
	}
	if given.has("MODEL_KIND") {
		c.Model = nil
	}
	if !given.has("DEDUPE_WINDOW") {
		c.DedupeWindow = max(c.DedupeWindow, c.longestRetries())
	}
	return c
}

func sameURL(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// fromProgram returns valid settings for a bot that a Go program has described whole.
func (c Config) fromProgram(name string, config Config) (Config, error) {
	var problems []error
	for v := range config.variables() {
		if v.scope != hostOnly {
			continue
		}
		ofHost, _ := c.variable(v.name)
		if !v.field.IsZero() && !v.field.Equal(ofHost.field) {
			problems = append(problems, fmt.Errorf("%s is the host's to set; leave it out", v.name))
		}
		v.field.Set(ofHost.field)
	}
	if _, err := names.ParseNamespace(name); err != nil {
		return config, err
	}
	config.Namespace = name
	config = config.withDefaults()
	for _, p := range config.botProblems(c) {
		problems = append(problems, p)
	}
	return config, errors.Join(problems...)
}

// botProblems checks the settings of one of a host's bots.
func (c Config) botProblems(host Config) []problem {
	if c.StaffToken != "" && c.StaffToken == host.Token {
		return []problem{{"STAFF_TOKEN", errors.New("it is the host's token, which opens every bot; give staff another")}}
	}
	switch c.Token {
	case "":
		c.Token = host.Token
	case host.Token:
		return []problem{{"TOKEN", errors.New("it is the host's token, which opens every bot; remove it, or give this bot another")}}
	}
	return c.problems()
}

// validateHost checks only what a host uses itself. The rest are defaults, which a bot's file may complete.
func (c Config) validateHost() error {
	var problems []error
	for _, p := range c.problems() {
		if v, _ := c.variable(envPrefix + p.name); v.scope == hostOnly || p.name == "TOKEN" || p.name == "CONCURRENCY" {
			problems = append(problems, p)
		}
	}
	if c.Bots != "" {
		problems = append(problems, errorOf(c.readBots()))
	}
	return errors.Join(problems...)
}

// unusedByHost names the channels and receivers that a host has been given, and that no bot inherits.
func (c Config) unusedByHost() (unused []string) {
	inherited := c.inherited()
	for v := range c.variables() {
		kept, _ := inherited.variable(v.name)
		if !v.field.IsZero() && !v.equals(kept) && v.name != envPrefix+"TOKEN" {
			unused = append(unused, v.name)
		}
	}
	if c.Receiver != nil {
		unused = append(unused, "Config.Receiver")
	}
	return unused
}

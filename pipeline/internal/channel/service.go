package channel

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Service is all that turngate knows of a chat service before it connects. Its route is /channels/ and its name.
type Service struct {
	Traits
	// Settings must have one named [Token], which turns the channel on, and one of the kind [URL].
	Settings []Setting
	// Exclusive says what would go wrong if two bots of a host had the same token. It is empty if they may.
	Exclusive string
	// Connect returns the channel, given valid settings. It makes no call.
	Connect func(API, Values) Channel
	// Refine, if it is set, adds to the policy what only this service's settings say.
	Refine func(*Policy, Values)
}

// Setting is the variable TURNGATE_SERVICE_NAME. A bot does not inherit it from its host, unless it is a URL with a default.
type Setting struct {
	Name string
	Kind SettingKind
	// Help says what to set it to. It is Markdown, for the manual's table of settings.
	Help    string
	Default string
	// Optional is for a [WebhookSecret] that a channel can do without.
	Optional bool
	// Check, if it is set, is given a value that is not empty, or each item of a list. Its error must not quote a secret.
	Check func(value string) error
}

// SettingKind says how a setting is read, checked and shown.
type SettingKind int

// The kinds of setting. The zero value is the one that cannot leak.
const (
	// Secret is never shown.
	Secret SettingKind = iota
	// WebhookSecret is the secret that guards the webhook. It and the token must be set together.
	WebhookSecret
	// URL is where the service's API is, and so the one place that gets the token.
	URL
	// List has items between commas.
	List
	// Switch is true or false.
	Switch
	// Text is any other value.
	Text
)

// The settings that mean the same for every service that has them.
const (
	Token = "TOKEN"
	// Allow and Staff are the lists of a [Policy].
	Allow = "ALLOW"
	Staff = "STAFF"
)

// Variable returns the name of a setting, as it follows TURNGATE_.
func (s Service) Variable(setting string) string { return strings.ToUpper(s.Name) + "_" + setting }

// Location returns the value of the service's [URL].
func (s Service) Location(v Values) string {
	for _, setting := range s.Settings {
		if setting.Kind == URL {
			return v[setting.Name]
		}
	}
	return ""
}

// Open returns the channel for valid settings, and the policy with what they add to it.
func (s Service) Open(v Values, client *http.Client, p Policy) (Channel, Policy) {
	p.Allow = v.List(Allow)
	p.Staff = v.List(Staff)
	if s.Refine != nil {
		s.Refine(&p, v)
	}
	location, _ := url.Parse(s.Location(v))
	return s.Connect(API{Client: client, URL: location, Token: v[Token]}, v), p
}

// Values are a service's settings, by [Setting.Name].
type Values map[string]string

// List returns a list's items. It forgives the space that people put after a comma.
func (v Values) List(name string) (items []string) {
	if v[name] == "" {
		return nil
	}
	for item := range strings.SplitSeq(v[name], ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

// On reports whether a switch is on.
func (v Values) On(name string) bool {
	on, _ := strconv.ParseBool(v[name]) // An empty one is off.
	return on
}

// Package settings shows what a struct with envconfig tags holds, and finds
// variables that none of them reads.
package settings

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/turngate/turngate/pipeline"
)

const (
	prefix = "TURNGATE_"
	hidden = "(hidden)"
)

// Setting is a variable and its value, as it may be shown.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Of lists the settings of a struct. It hides a field tagged secret:"true", the
// user and the query of one tagged secret:"url", and with secret:"path" its path too.
func Of[T any](config T) (all []Setting) {
	for field, value := range reflect.ValueOf(config).Fields() {
		name := field.Tag.Get("envconfig")
		if name == "" {
			continue
		}
		all = append(all, shown(name, format(reflect.Indirect(value)), field.Tag.Get("secret")))
	}
	return all
}

// OfChannels lists the settings of the chat services, and hides what they call secret.
func OfChannels(config pipeline.Config) (all []Setting) {
	for _, s := range config.ChannelSettings() {
		secret := ""
		if s.Secret {
			secret = "true"
		} else if s.URL {
			secret = "url"
		}
		all = append(all, shown(s.Name, s.Value, secret))
	}
	return all
}

// shown hides of a value what its secret tag asks for.
func shown(name, value, secret string) Setting {
	switch {
	case value == "" || secret == "":
	case secret == "url" || secret == "path":
		value = redact(value, secret == "path")
	default:
		value = hidden
	}
	return Setting{Name: name, Value: value}
}

func format(value reflect.Value) string {
	if !value.IsValid() {
		return ""
	}
	if list, ok := reflect.TypeAssert[[]string](value); ok {
		return strings.Join(list, ",")
	}
	return fmt.Sprint(value)
}

func redact(list string, secretPath bool) string {
	var shown []string
	for item := range strings.SplitSeq(list, ",") {
		scheme, rest, ok := strings.Cut(strings.TrimSpace(item), "://")
		if scheme += "://"; !ok {
			scheme, rest = "", strings.TrimSpace(item)
		}
		u, err := url.Parse("//" + rest)
		if err != nil || u.User == nil && strings.Contains(list, "@") {
			return hidden // A password with a comma or a slash in it could pass for a host.
		}
		if u.User != nil {
			u.Host = hidden + "@" + u.Host
		}
		if secretPath && len(u.Path) > 1 {
			u.Path = "/" + hidden
		}
		if u.RawQuery != "" {
			u.Path += "?" + hidden
		}
		shown = append(shown, scheme+u.Host+u.Path)
	}
	return strings.Join(shown, ",")
}

// Unknown returns a remark for each variable with the prefix that is not a known setting.
func Unknown(environ []string, known []Setting) (remarks []string) {
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(strings.ToUpper(name), prefix) || slices.ContainsFunc(known, func(s Setting) bool { return s.Name == name }) {
			continue
		}
		distance := func(s Setting) int { return levenshtein.ComputeDistance(strings.ToUpper(name), s.Name) }
		nearest := slices.MinFunc(known, func(a, b Setting) int { return cmp.Compare(distance(a), distance(b)) })
		hint := "`turngate config` lists them"
		if distance(nearest) <= max(2, (len(name)-len(prefix))/3) {
			hint = "did you mean " + nearest.Name + "?"
		}
		remarks = append(remarks, name+" is not a setting, and is ignored; "+hint)
	}
	return remarks
}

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
		s := Setting{Name: name, Value: format(reflect.Indirect(value))}
		switch secret := field.Tag.Get("secret"); {
		case s.Value == "" || secret == "":
		case secret == "url" || secret == "path":
			s.Value = redact(s.Value, secret == "path")
		default:
			s.Value = hidden
		}
		all = append(all, s)
	}
	return all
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

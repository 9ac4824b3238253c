package pipeline

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"
)

const envPrefix = "TURNGATE_"

// ConfigFromEnv returns the settings of `turngate serve`: the TURNGATE_
// variables, over defaults that listen on loopback.
func ConfigFromEnv() (Config, error) {
	config := Config{HTTPAddr: "127.0.0.1:8080", NATSAddr: "127.0.0.1:4222", EchoDelay: time.Second}
	config = config.withDefaults()
	for v := range config.variables() {
		if text, isSet := os.LookupEnv(v.name); isSet {
			if err := v.set(text); err != nil {
				return config, err
			}
		}
	}
	if _, isSet := os.LookupEnv(envPrefix + "DEDUPE_WINDOW"); !isSet {
		config.DedupeWindow = max(config.DedupeWindow, config.longestRetries())
	}
	// Checked now, since Start would take an explicit zero for the default.
	if config.Bots != "" {
		return config, config.validateHost()
	}
	return config, config.validate()
}

// variable is a setting of a [Config], by the name that it has in the environment and in a bot's file.
type variable struct {
	name  string
	scope scope
	field reflect.Value
	// changed is set if field is only a copy of the value. It stores that copy.
	changed func()
}

// scope says whose a setting is, where a host has many bots. Without one, the host's value is each bot's default.
type scope string

const (
	hostOnly scope = "host"
	botOnly  scope = "bot"
)

func (c *Config) variables() iter.Seq[variable] {
	return func(yield func(variable) bool) {
		for field, value := range reflect.ValueOf(c).Elem().Fields() {
			name := field.Tag.Get("envconfig")
			if name != "" && !yield(variable{name: name, scope: scope(field.Tag.Get("scope")), field: value}) {
				return
			}
		}
		for name, setting := range declaredSettings() {
			if !yield(c.channelVariable(name, setting)) {
				return
			}
		}
	}
}

// variable finds a setting by its full name.
func (c *Config) variable(name string) (variable, bool) {
	for v := range c.variables() {
		if v.name == name {
			return v, true
		}
	}
	return variable{}, false
}

// set never writes through a pointer, which other copies of the Config share.
func (v variable) set(text string) error {
	field := v.field
	if field.Kind() == reflect.Pointer {
		field = reflect.New(field.Type().Elem()).Elem()
	}
	if err := parseInto(field, text); err != nil {
		return fmt.Errorf("%s is %q; set it to %w", v.name, text, err)
	}
	if v.field.Kind() == reflect.Pointer {
		field = field.Addr()
	}
	v.store(field)
	return nil
}

func (v variable) store(value reflect.Value) {
	v.field.Set(value)
	if v.changed != nil {
		v.changed()
	}
}

func (v variable) equals(other variable) bool {
	return reflect.DeepEqual(v.field.Interface(), other.field.Interface())
}

// parseInto returns an error that says what the field takes.
func parseInto(field reflect.Value, text string) error {
	switch field.Interface().(type) {
	case string:
		field.SetString(text)
	case []string:
		field.SetZero()
		if strings.TrimSpace(text) != "" {
			field.Set(reflect.ValueOf(strings.Split(text, ",")))
		}
	case bool:
		value, err := strconv.ParseBool(text)
		field.SetBool(value)
		return want(err == nil, "true or false")
	case time.Duration:
		value, err := time.ParseDuration(text)
		field.SetInt(int64(value))
		return want(err == nil, "a duration with its unit, such as 500ms, 2s or 24h")
	case int, int64:
		value, err := strconv.ParseInt(text, 0, field.Type().Bits())
		field.SetInt(value)
		return want(err == nil, "a whole number")
	default:
		return errors.New("nothing, since only a Go program can set it")
	}
	return nil
}

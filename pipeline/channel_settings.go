package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// The functions in this file keep, check and list the settings that the services declare.

// ChannelSetting is a setting of a chat service, and its value in a [Config].
type ChannelSetting struct {
	// Name is that of its variable, such as TURNGATE_SLACK_TOKEN.
	Name, Value string
	// Secret says that the value must not be shown, and URL that its user and query must not.
	Secret, URL bool
}

// ChannelSettings lists the settings of every chat service, whether they are set or not.
func (c Config) ChannelSettings() (all []ChannelSetting) {
	for name, setting := range declaredSettings() {
		all = append(all, ChannelSetting{
			Name: envPrefix + name, Value: c.channelValue(name),
			Secret: isSecret(setting), URL: setting.Kind == channel.URL,
		})
	}
	return all
}

func isSecret(s channel.Setting) bool {
	return s.Kind == channel.Secret || s.Kind == channel.WebhookSecret
}

// declaredSettings yields the settings of all services, by their names without the prefix.
func declaredSettings() iter.Seq2[string, channel.Setting] {
	return func(yield func(string, channel.Setting) bool) {
		for _, s := range services {
			for _, setting := range s.Settings {
				if !yield(s.Variable(setting.Name), setting) {
					return
				}
			}
		}
	}
}

// channelFields has the field of each setting that has one. All others are kept in [Config.Channels].
var channelFields = func() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range reflect.TypeFor[Config]().Fields() {
		if name := field.Tag.Get("channel"); name != "" {
			fields[name] = field
		}
	}
	return fields
}()

// channelVariable returns the variable for a service's setting. A bot inherits only the URL of a public API, which names no account.
func (c *Config) channelVariable(name string, setting channel.Setting) variable {
	v := variable{name: envPrefix + name, scope: botOnly}
	if setting.Kind == channel.URL && setting.Default != "" {
		v.scope = ""
	}
	if field, has := channelFields[name]; has {
		v.field = reflect.ValueOf(c).Elem().FieldByIndex(field.Index)
		return v
	}
	value := c.Channels[name]
	v.field = reflect.ValueOf(&value).Elem()
	v.changed = func() { c.Channels = with(c.Channels, name, value) }
	return v
}

// with returns a changed copy of the settings, since other copies of the Config share the map.
func with(settings map[string]string, name, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, settings)
	changed[name] = value
	return changed
}

// channelValue returns a service's setting as its variable would have it.
func (c *Config) channelValue(name string) string {
	field, has := channelFields[name]
	if !has {
		return c.Channels[name]
	}
	value := reflect.ValueOf(c).Elem().FieldByIndex(field.Index)
	list, isList := reflect.TypeAssert[[]string](value)
	switch {
	case !isList:
		return fmt.Sprint(value)
	case slices.Equal(list, []string{""}): // This allows nobody, so it must not read as the empty list, which allows all.
		return " "
	default:
		return strings.Join(list, ",")
	}
}

func (c *Config) valuesOf(s channel.Service) channel.Values {
	values := channel.Values{}
	for _, setting := range s.Settings {
		values[setting.Name] = c.channelValue(s.Variable(setting.Name))
	}
	return values
}

func (c *Config) setChannelDefaults() {
	for name, setting := range declaredSettings() {
		if setting.Default != "" && c.channelValue(name) == "" {
			_ = c.channelVariable(name, setting).set(setting.Default) // An empty setting is a text or a list, and takes any value.
		}
	}
}

// longestRetries returns how long the services that are turned on may repeat a webhook.
func (c *Config) longestRetries() (longest time.Duration) {
	for _, s := range services {
		if c.channelValue(s.Variable(channel.Token)) != "" {
			longest = max(longest, s.Retries)
		}
	}
	return longest
}

func (c *Config) validateServices(check func(name string, err error)) {
	declared := maps.Collect(declaredSettings())
	for _, name := range slices.Sorted(maps.Keys(c.Channels)) {
		if field, has := channelFields[name]; has {
			check(name, fmt.Errorf("it is in Config.Channels; set Config.%s in its place", field.Name))
		} else if _, known := declared[name]; !known {
			check(name, errors.New("it is in Config.Channels, and no channel has it; name a setting without "+envPrefix))
		}
	}
	for _, s := range services {
		values := c.valuesOf(s)
		for _, setting := range s.Settings {
			check(s.Variable(setting.Name), cmp.Or(checkKind(setting, values), checkDeclared(setting, values)))
			if setting.Kind == channel.WebhookSecret && values[setting.Name] != "" {
				check(s.Variable(channel.Token), want(values[channel.Token] != "", "it is empty, and the secret is not; set both"))
			}
		}
	}
}

// checkKind holds a setting to the rules of its kind.
func checkKind(setting channel.Setting, values channel.Values) error {
	value := values[setting.Name]
	isOn := values[channel.Token] != ""
	switch {
	case setting.Kind == channel.WebhookSecret && value == "":
		return want(!isOn || setting.Optional, "it is empty, so anyone could post as the service; set it")
	case isSecret(setting):
		return checkSecret(value)
	case setting.Kind == channel.URL && (isOn || value != ""):
		return errorOf(parseWebURL(value, cmp.Or(setting.Default, "https://chat.example.com")))
	case setting.Kind == channel.Switch && value != "":
		return want(errorOf(strconv.ParseBool(value)) == nil, fmt.Sprintf("it is %q; set it to true or false", value))
	default:
		return nil
	}
}

// checkDeclared runs the service's own check of a setting.
func checkDeclared(setting channel.Setting, values channel.Values) error {
	if setting.Check == nil || values[setting.Name] == "" {
		return nil
	}
	if setting.Kind != channel.List {
		return setting.Check(values[setting.Name])
	}
	for _, item := range values.List(setting.Name) {
		if err := setting.Check(item); err != nil {
			return err
		}
	}
	return nil
}

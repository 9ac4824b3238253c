package pipeline

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

var update = flag.Bool("update", false, "write the channels' settings into the manual and compose.yaml")

func manualRow(name string, s channel.Setting) string {
	usual := "none"
	if s.Default != "" {
		usual = "`" + s.Default + "`"
	} else if s.Kind == channel.List {
		usual = "empty"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, usual, s.Help)
}

func composeRow(name string, _ channel.Setting) string { return "    " + envPrefix + name + ":\n" }

// withChannelRows replaces the services' rows in a file, where each row has start before its setting's name. They stand before REPLY_FORMAT.
func withChannelRows(file, start string, row func(string, channel.Setting) string) string {
	var lines []string
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, start+"REPLY_FORMAT") {
			for name, setting := range declaredSettings() {
				lines = append(lines, row(name, setting))
			}
		}
		if !slices.ContainsFunc(services, func(s channel.Service) bool { return strings.HasPrefix(line, start+s.Variable("")) }) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

func TestChannelSettingsAreListed(t *testing.T) {
	t.Parallel()
	for _, list := range []struct {
		path, start string
		row         func(string, channel.Setting) string
	}{{"../docs/settings.md", "| `", manualRow}, {"../compose.yaml", "    " + envPrefix, composeRow}} {
		file, err := os.ReadFile(list.path)
		testkit.OK(t, err)
		want := withChannelRows(string(file), list.start, list.row)
		if *update {
			testkit.OK(t, os.WriteFile(list.path, []byte(want), 0o600))
		} else if string(file) != want {
			t.Errorf("%s is out of date; run: go test ./pipeline -run ChannelSettingsAreListed -update", list.path)
		}
	}
}

func TestEveryServiceIsDeclaredWhole(t *testing.T) {
	t.Parallel()
	for _, s := range services {
		hasToken := slices.ContainsFunc(s.Settings, func(s channel.Setting) bool { return s.Name == channel.Token && isSecret(s) })
		hasURL := slices.ContainsFunc(s.Settings, func(s channel.Setting) bool { return s.Kind == channel.URL })
		lacksHelp := slices.ContainsFunc(s.Settings, func(s channel.Setting) bool { return s.Help == "" })
		if !hasToken || !hasURL || lacksHelp {
			t.Errorf("%s needs a secret token, a URL, and help for each setting", s.Name)
		}
	}
}

package main

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/cmd/turngate/internal/settings"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/pipeline"
)

func configCommand() *cobra.Command {
	return asLocal(withBotFlag(&cobra.Command{
		Use:   "config",
		Short: "Show every setting as `serve` would take it here, with secrets hidden",
		Long:  "Show every setting as `serve` would take it here, with secrets hidden. It fails if one is wrong.",
		Example: `  turngate config
  TURNGATE_QUIET=500ms turngate config --json
  TURNGATE_BOTS=bots turngate config --bot acme`,
		Args: cobra.NoArgs,
	}), func(r remote) error {
		client, _ := clientOf(r.cmd) // allSettings reports the same error.
		all, wrong := allSettings(client.Bot)
		return cmp.Or(show(r, all, nil, func(all []settings.Setting) error {
			return r.print(table("SETTING\tVALUE", all, func(s settings.Setting) string { return s.Name + "\t" + cell(s.Value) }))
		}), wrong)
	})
}

// allSettings lists every setting, even if it also returns an error. Under BOTS they are those of a bot, if one is named.
func allSettings(bot string) ([]settings.Setting, error) {
	config, configErr := pipeline.ConfigFromEnv()
	if configErr == nil && config.Bots != "" && bot != "" {
		config, configErr = config.BotConfig(bot)
	}
	server, serverErr := api.ClientFromEnv()
	logs, logsErr := loggingFromEnv()
	all := slices.Concat(settings.Of(config), settings.OfChannels(config), settings.Of(server), settings.Of(logs))
	slices.SortStableFunc(all, func(a, b settings.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b settings.Setting) bool { return a.Name == b.Name }), cmp.Or(configErr, serverErr, logsErr)
}

// misspelt describes unknown variables. They are no error, since Kubernetes sets some for a service named turngate.
func misspelt() []string {
	known, _ := allSettings("")
	return settings.Unknown(os.Environ(), known)
}

func warnOfMisspelt(cmd *cobra.Command, _ []string) {
	for _, remark := range misspelt() {
		cmd.PrintErrln("turngate:", text.Printable(remark))
	}
}

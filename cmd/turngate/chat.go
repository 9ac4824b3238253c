package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/cmd/turngate/internal/terminal"
)

func chatCommand() *cobra.Command {
	return withBotFlag(&cobra.Command{
		Use:   "chat [conversation]",
		Short: "Type a burst, and watch the bot wait, discard a draft and answer once",
		Long: `Type a burst, and watch the bot wait, discard a draft and answer once.

Each line is a message to the conversation, which is "me" unless named. The
server is at TURNGATE_URL, by default http://127.0.0.1:8080.`,
		Example: `  turngate chat
  printf 'hi\nI need a table\nfor four\n' | turngate chat ann`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			conversation := "me"
			if len(args) > 0 {
				conversation = args[0]
			}
			server, err := clientOf(cmd)
			if err != nil {
				return err
			}
			screen, err := terminal.Open(cmd.InOrStdin(), cmd.OutOrStdout())
			if err != nil {
				return err
			}
			return errors.Join(terminal.Run(cmd.Context(), server, conversation, screen), screen.Close())
		},
	})
}

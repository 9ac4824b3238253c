package main

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api/mcpapi"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the documents to a model as MCP tools, on standard input and output",
		Long: `Offer the documents to a model as MCP tools, on standard input and output.

The tools call the server at TURNGATE_URL, as TURNGATE_AGENT. That server also
speaks MCP over HTTP, at /mcp.`,
		Example: `  {"mcpServers": {"turngate": {"command": "turngate", "args": ["mcp"], "env": {"TURNGATE_AGENT": "planner"}}}}`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			remote, err := clientOf(cmd)
			if err != nil {
				return err
			}
			if err := mcpapi.NewServer(remote.Call).Run(cmd.Context(), &mcp.StdioTransport{}); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().Bool("lean", true, "changes nothing: answers always fit a model's context")
	return withBotFlag(cmd)
}

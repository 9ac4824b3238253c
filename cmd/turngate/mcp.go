package main

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/api/mcpapi"
)

func mcpCommand() *cobra.Command {
	var lean bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the documents to a model as MCP tools, on standard input and output",
		Long: `Offer the documents to a model as MCP tools, on standard input and output.

The tools call the server at TURNGATE_URL, as TURNGATE_AGENT. That server also
speaks MCP over HTTP, at /mcp?lean and /mcp.`,
		Example: `  {"mcpServers": {"turngate": {"command": "turngate", "args": ["mcp", "--lean"], "env": {"TURNGATE_AGENT": "planner"}}}}`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			remote, err := api.ClientFromEnv()
			if err != nil {
				return err
			}
			answers := mcpapi.Whole
			if lean {
				answers = mcpapi.Lean
			}
			server, err := mcpapi.NewServer(remote.Call, answers)
			if err != nil {
				return err
			}
			if err := server.Run(cmd.Context(), &mcp.StdioTransport{}); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&lean, "lean", false, "give answers that fit a model's context, instead of whole documents")
	return cmd
}

package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/origin/mcp"
)

const mcpName = "mcp"

func (a *app) mcpCommand() *ffcli.Command {
	return a.define(spec{
		name: mcpName, summary: "Let an AI assistant read the fleet, over MCP",
		details: `Serve the Model Context Protocol on standard input and output. An assistant starts
this command itself, and gets tools for the fleet, status, logs, doctor, history
and backups.

It only reads. It asks no question, accepts no host key and uploads no agent, and
results name the commands that you might run.`,
		examples: []string{"mcp"},
		flags:    a.flagSet().ssh(),
		run: func(ctx context.Context, _ []string) error {
			if inForeground(a.Stdin) {
				a.errf("%s: waiting for an MCP client on standard input; Ctrl+C ends it", a.name)
			}
			return mcp.Serve(ctx, mcp.Options{
				Origin: a.origin, FormatCommands: a.commandFormatter(), Version: a.Build.Version, In: a.Stdin, Out: a.Stdout,
			})
		},
	})
}

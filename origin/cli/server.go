package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin/op"
)

// serverPort is the port that the server commands always pin unless they are given another.
const serverPort = 47331

// serverCommand is OpenAlice's older surface, kept for the scripts that use it.
func (a *app) serverCommand() *ffcli.Command {
	var params api.StartParams
	var wait time.Duration
	flags := func() flagSet {
		return a.flagSet().machine().text(&a.flags.home, "home", "the home `DIRECTORY` (default OPENALICE_HOME, or ~/.openalice)")
	}
	starter := func(name, summary string, start func(context.Context, api.StartParams) error) *ffcli.Command {
		return a.define(spec{
			name: name, arguments: "[DIRECTORY]", summary: summary,
			flags: flags().start(&params).log(&params).toggle(new(bool), "no-open", ""),
			run: func(ctx context.Context, arguments []string) error {
				params.Overrides.Port = cmp.Or(params.Overrides.Port, serverPort)
				if err := a.completeStart(&params, arguments); err != nil {
					return err
				}
				return a.onHome(ctx, func() error { return start(ctx, params) })
			},
		})
	}
	reader := func(name, summary string, fallback time.Duration, do func(context.Context, time.Duration) error) *ffcli.Command {
		return a.define(spec{
			name: name, summary: summary,
			flags: flags().json().wait(&wait, fallback, "for the Runtime").port(new(int), "port", ""),
			run: func(ctx context.Context, _ []string) error {
				return a.onHome(ctx, func() error { return do(ctx, wait) })
			},
		})
	}
	var server *ffcli.Command
	server = a.define(spec{
		name: "server", summary: "OpenAlice's older commands, for existing scripts",
		details: `OpenAlice's older commands. They act on a home and never on the Default, always
pin the port (47331 unless given), and print JSON with no envelope.
New scripts should use up, run, status and down.`,
		examples: []string{"server start --home /srv/alice --port 47400", "server status --json"},
		run:      func(context.Context, []string) error { a.help(server); return nil },
		subcommands: []*ffcli.Command{
			starter("start", "Start a Runtime in the background", a.up),
			starter("run", "Run a Runtime in the foreground", a.runInForeground),
			reader("status", "Show a Runtime", api.DefaultStatusWait, a.serverStatus),
			reader("stop", "Stop a Runtime", api.DefaultStopWait, a.serverStop),
		},
	})
	return server
}

// onHome is onTarget for a command that knows only homes.
func (a *app) onHome(ctx context.Context, do func() error) error {
	machine, err := a.resolveMachine(ctx)
	if err != nil {
		return err
	}
	if a.target, err = a.origin.HomeTarget(machine, a.flags.home); err != nil {
		return err
	}
	return do()
}

func (a *app) serverStatus(ctx context.Context, wait time.Duration) error {
	result, err := a.origin.Status(ctx, a.target, wait, a.watch)
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return emitBare(a, result.Status)
	}
	a.drawStatus("OpenAlice Server", result)
	return nil
}

func (a *app) serverStop(ctx context.Context, wait time.Duration) error {
	stopped, err := perform(ctx, a, op.Stop{Params: api.StopParams{Wait: wait}})
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return emitBare(a, stopped)
	}
	a.drawStopped(stopped)
	return nil
}

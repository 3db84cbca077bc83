package cli

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"
	"golang.org/x/term"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/relay"
	"alicectl/origin/tunnel"
)

// relayGCPercent trades a few MiB for speed. SSH allocates each packet, and so
// small a heap would otherwise be collected every few milliseconds of a download.
const relayGCPercent = 300

const plainHostUsage = "serve the Web UI at 127.0.0.1, which is less safe than its own name"

type relayFlags struct {
	relay.Options
	noOpen, dashboard bool
}

func (a *app) relayCommand() *ffcli.Command {
	var flags relayFlags
	return a.define(spec{
		name: "relay", summary: "Put a project's Web UI in the browser, and serve the dashboard",
		details: `Put a running project's Web UI in this computer's browser, and keep it there
through sleep, bad networks and restarts, until interrupted. Also serve a
dashboard of every machine, which can open, start, stop and restart projects.

The relay starts nothing by itself, and leaving it stops nothing. If the Default
is not running, it opens the dashboard. A project that is named by a flag must be
running, and does not become the Default; one opened from the dashboard does.`,
		examples: []string{"relay", "relay --machine box --project lab", "relay --port 4700 --no-open"},
		flags: a.flagSet().selectors().json().
			port(&flags.Port, "port", "serve the dashboard and /relay/v1 on this `PORT`").
			toggle(&flags.noOpen, "no-open", "do not open a browser").
			toggle(&flags.dashboard, "dashboard", "open the dashboard, and not the Web UI").
			toggle(&flags.PlainHost, "plain-host", plainHostUsage),
		run: func(ctx context.Context, _ []string) error { return a.runRelay(ctx, flags) },
	})
}

func (a *app) runRelay(ctx context.Context, flags relayFlags) error {
	if a.getenv("GOGC") == "" {
		debug.SetGCPercent(relayGCPercent)
	}
	flags.FormatCommands = a.commandFormatter()
	running, err := relay.Start(ctx, a.origin, flags.Options)
	if err != nil {
		return err
	}
	defer running.Close()
	if flags.PlainHost {
		a.warnOfPlainHost()
	}
	target, err := a.resolve(ctx)
	if err == nil {
		err = running.Controller.Connect(ctx, tunnel.Request{Target: target}, a.watch)
	}
	switch {
	case ctx.Err() != nil:
		return nil // an interruption is how a relay ends
	case errors.Is(err, context.Canceled), err != nil && a.flags.selectors() != (origin.Selectors{}):
		return err
	case err != nil:
		a.warn(a.describeError(fault.Wrap(err, "no project is selected"), a.target).warning)
	}
	state := running.Controller.State().Get()
	if err := a.announceRelay(running, state); err != nil {
		return err
	}
	if !flags.noOpen {
		if state.Attachment != nil && !flags.dashboard {
			err = running.OpenProject(ctx, a.Environ)
		} else {
			err = running.OpenDashboard(ctx, a.Environ)
		}
		if err != nil {
			a.warn(a.describeError(fault.AsError(err), a.target).warning)
		}
	}
	a.printEvents(ctx, running.Controller, len(state.Events), flags.FormatCommands)
	return nil
}

func (a *app) warnOfPlainHost() {
	a.warn(warning{
		Message: "with --plain-host, a project's page can use any Runtime on this computer as if it were you, " +
			"and only the port keeps projects apart",
		Hint: "use it only with machines that you trust as much as this one",
	})
}

func (a *app) announceRelay(running *relay.Relay, state tunnel.State) error {
	for _, event := range state.Events {
		if event.Kind == tunnel.EventNotice {
			a.warn(a.describe(event.Target.Name()+": "+event.Text, event.Advice, event.Target))
		}
	}
	signIn := a.signInAddress(running, state)
	if a.flags.json {
		return emit(a, struct {
			URL       string       `json:"url"`
			Dashboard string       `json:"dashboard"`
			SignIn    string       `json:"signIn,omitempty"`
			TokenFile string       `json:"tokenFile"`
			Status    relay.Status `json:"status"`
		}{running.URL, running.Access.LauncherURL(), signIn, running.Access.File, relay.StatusOf(state)})
	}
	a.field("OpenAlice relay", running.URL)
	if now := state.Attachment; now != nil {
		a.field("Project", now.Target.Name())
		a.field("Web UI", now.Address.URL())
		a.field("Sign-in link", signIn)
	}
	a.field("Dashboard", running.Access.LauncherURL())
	a.field("Token file", running.Access.File)
	a.errf("Ctrl+C closes the relay, and leaves every Runtime as it is.")
	return nil
}

// signInAddress is the link itself only on a terminal. Other output may be a log that other accounts can read.
func (a *app) signInAddress(running *relay.Relay, state tunnel.State) string {
	if state.Attachment == nil {
		return ""
	}
	find := running.SignInLauncher
	if !a.flags.json && term.IsTerminal(int(a.stdout.Fd())) {
		find = running.SignInLink
	}
	address, err := find()
	if err != nil {
		a.warn(a.describeError(fault.AsError(err), a.target).warning)
	}
	return address
}

// printEvents prints each event after the one numbered printed, until ctx ends.
func (a *app) printEvents(ctx context.Context, controller *tunnel.Controller, printed int, commandsFor fleet.CommandFormatter) {
	for state := range controller.State().Values(ctx) {
		a.flushWarnings()
		for _, event := range state.Events {
			if event.Number > printed {
				printed = event.Number
				a.explain(event.At.Format(time.TimeOnly)+" "+event.Target.Name()+": ",
					warning{Message: event.Text, Hint: event.Hint, NextActions: commandsFor(event.Next, event.Target)}, nil)
			}
		}
	}
}

package cli

import (
	"context"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/probe/notify"
)

func (a *app) alertsCommand() *ffcli.Command {
	flags := func() flagSet {
		return a.flagSet().machine().toggle(&a.flags.all, "all", "every enabled machine").json()
	}
	list := func(ctx context.Context, _ []string) error { return a.listAlerts(ctx) }
	return a.define(spec{
		name: "alerts", summary: "Have a machine tell you of incidents while you are away",
		details: `A machine's supervisors send its alerts, with no alicectl running here. These
commands act on the Default's machine, on --machine, or on all.`,
		flags: flags(), run: list,
		subcommands: []*ffcli.Command{
			a.addAlertCommand(flags().operation()),
			a.define(spec{
				name: "list", summary: "List a machine's destinations, and how delivery to each stands",
				examples: []string{"alerts list --all"}, flags: flags(), run: list,
			}),
			a.define(spec{
				name: "test", arguments: "[NAME]", summary: "Send a test from the machine to one destination, or to all",
				examples: []string{"alerts test", "alerts test phone --all"}, flags: flags().operation(),
				run: func(ctx context.Context, arguments []string) error {
					return a.changeAlerts(ctx, op.TestAlerts{Name: strings.Join(arguments, "")})
				},
			}),
			a.define(spec{
				name: "remove", arguments: "NAME", summary: "Forget a destination, and the messages that wait for it",
				examples: []string{"alerts remove phone --machine box"}, flags: flags().operation(),
				run: func(ctx context.Context, arguments []string) error {
					return a.changeAlerts(ctx, op.RemoveAlert{Name: arguments[0]})
				},
			}),
		},
	})
}

func (a *app) addAlertCommand(flags flagSet) *ffcli.Command {
	var source string
	var format api.AlertFormat
	flags.text(&source, "url", "the `URL`, @FILE to read it from a file, or - for standard input")
	choice(flags, &format, "format", "what the URL expects, if that cannot be told from it", api.AlertFormats()...)
	return a.define(spec{
		name: "add", arguments: "NAME", summary: "Add a chat, push or heartbeat URL, and test it from the machine",
		details: `Send a test from the machine to the URL, and save it there if the test arrives.
A NAME that exists takes the new URL.

Slack, Discord, Telegram, ntfy, Gotify, Google Chat and Teams get messages in
their own form, and any other URL gets JSON. A heartbeat, as of healthchecks.io
or Uptime Kuma, is pinged each minute while all is well.

The URL is a secret, and other users can see a command line, so prefer @FILE or -.`,
		examples: []string{
			"alerts add phone --url - --all", "alerts add team --url @slack.txt --machine box",
			"alerts add pulse --url @ping.txt --format heartbeat --machine box",
		},
		flags: flags,
		run: func(ctx context.Context, arguments []string) error {
			if err := api.CheckAlertName(arguments[0]); err != nil {
				return err
			}
			if source == "" {
				return a.usage("%s needs --url", a.command)
			}
			machines, err := a.alertMachines(ctx)
			if err != nil {
				return err
			}
			add := op.AddAlert{Name: arguments[0], Format: format}
			if add.URL, err = a.readURL(ctx, source); err != nil {
				return err
			}
			if err := add.Check(machines); err != nil {
				return err
			}
			return a.changeAlerts(ctx, add)
		},
	})
}

// readURL takes a URL, @FILE or -. On a terminal, - asks for it without showing it.
func (a *app) readURL(ctx context.Context, source string) (string, error) {
	path, inFile := strings.CutPrefix(source, "@")
	var content string
	var err error
	switch {
	case !inFile && source != "-":
		return source, nil
	case strings.Contains(path, "://"):
		return "", a.usage("@ goes before the name of a file that holds the URL, and not before the URL")
	case path == "-" && inForeground(a.Stdin):
		content, err = terminal{a.console}.Ask(ctx, "URL (not shown): ", false)
	default:
		content, err = a.readValue(ctx, path, notify.MaxURL)
	}
	if err != nil && fault.CodeOf(err) != fault.CodeCancelled {
		return "", a.usage("cannot read the webhook's URL: %w", err).WithHint("%s", fault.AsError(err).Hint)
	}
	return strings.TrimSpace(content), err
}

// alertMachines are those of --all, or else the one that --machine or the Default names.
func (a *app) alertMachines(ctx context.Context) ([]origin.Machine, error) {
	switch {
	case a.flags.all:
		return a.fleet(ctx)
	case a.flags.machine != "":
		machine, err := a.resolveMachine(ctx)
		return []origin.Machine{machine}, err
	default:
		target, err := a.resolve(ctx)
		return []origin.Machine{target.Machine}, err
	}
}

func (a *app) listAlerts(ctx context.Context) error {
	machines, err := a.alertMachines(ctx)
	if err != nil {
		return err
	}
	if !a.flags.all {
		answer := origin.AlertRequest(a.origin.ListAlerts).Of(ctx, machines[0], a.watch)
		return a.reportAlerts([]origin.MachineAlerts{answer}, origin.OperationID{}, a.drawAlertList)
	}
	answers, err := a.origin.FleetAlerts(ctx, machines, a.origin.ListAlerts)
	if err != nil {
		return err
	}
	return a.reportAlerts(answers, origin.OperationID{}, a.drawAlertList)
}

func (a *app) changeAlerts(ctx context.Context, operation op.Operation[api.AlertSetup]) error {
	machines, err := a.alertMachines(ctx)
	if err != nil {
		return err
	}
	if a.flags.all {
		answers, err := a.runner().ChangeFleetAlerts(ctx, operation, machines, a.operation)
		if err != nil {
			return err
		}
		return a.reportAlerts(answers, a.operation, a.drawAlertOutcomes)
	}
	var request origin.AlertRequest = func(ctx context.Context, machine origin.Machine, watch api.Watcher) (api.AlertSetup, error) {
		result, err := op.Run(ctx, a.runner(), operation, op.Request{Target: origin.Target{Machine: machine}, ID: a.operation, Watch: watch})
		return result.Value, err
	}
	return a.reportAlerts([]origin.MachineAlerts{request.Of(ctx, machines[0], a.watch)}, a.operation, a.drawAlertOutcomes)
}

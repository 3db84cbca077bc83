package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

func (a *app) statusCommand() *ffcli.Command {
	var wait time.Duration
	return a.define(spec{
		name: "status", summary: "Show whether a project is running, and whether it trades",
		details: `Show what a project's Runtime is doing. The exit status is 0 whatever that is:
a script reads result.status.class, which is "running" only if the Runtime has
just answered a health check, and result.status.trading.state. The exceptions
are a Runtime whose orders could reach another project and, with --all, two
projects in pro on one account: the status is shown, and the command fails.`,
		examples: []string{"status", "status --machine box --project lab --json", "status --all"},
		flags:    a.flagSet().selectors().all().json().wait(&wait, api.DefaultStatusWait, "for the Runtime to answer"),
		run: func(ctx context.Context, _ []string) error {
			if a.flags.all {
				return a.statusOfAll(ctx, wait)
			}
			return a.onTarget(ctx, func() error {
				_, err := a.statusOfTarget(ctx, wait)
				return err
			})
		},
	})
}

func (a *app) statusOfTarget(ctx context.Context, wait time.Duration) (health.State, error) {
	result, err := a.origin.Status(ctx, a.target, wait, a.watch)
	if err == nil && result.Status.Class == api.ClassAbsent {
		err = a.warnIfUnusedDefault(ctx, "status")
	}
	switch {
	case err != nil:
	case a.flags.json:
		next := slices.Concat(result.Advice.Next, standingOf(result).GuardActions())
		subject := a.about(result.Status.AliceProject.Key, next...)
		err = emit(a, struct {
			Status  api.Status       `json:"status"`
			Service *api.Supervision `json:"service,omitempty"`
			Fault   *jsonError       `json:"fault,omitempty"`
			about
		}{result.Status, result.Service, a.describeError(result.Fault, a.target), subject})
	default:
		a.drawStatus("OpenAlice Runtime", result)
	}
	if err == nil && result.Fault != nil {
		err = result.Fault
	}
	return standingOf(result).State, err
}

// drawStatus keeps OpenAlice's labels and its word for the class, such as "absent", which scripts match.
func (a *app) drawStatus(title string, result api.StatusResult) {
	status, standing := result.Status, standingOf(result)
	a.field(title, string(status.Class))
	if status.Crash != nil {
		a.field("Crashed", status.Crash.Text(time.Local))
		status.Detail = "" // it says the same, in UTC
	}
	a.field("Home", status.Home)
	a.drawTarget(status)
	a.drawTrading(status)
	a.drawTradingWork(standing.Trading)
	a.drawGuard(standing)
	a.field("Version", status.ProductVersion)
	a.field("Release", fleet.ReleaseText(status.Release))
	a.field("Owner", ownerText(status.Owner))
	a.field("Supervised by", supervisionText(result.Service))
	a.field("Web", status.Endpoints.Web)
	a.field("Provider", providerText(status.Provider))
	a.field("Uptime", standing.Uptime)
	a.field("Alice", status.Components.Alice)
	a.field("UTA", status.Components.UTA)
	a.field("Connector", status.Components.Connector)
	a.field("Pending activation", activationText(status.PendingActivation))
	a.field("Runtime source", status.Provider.Root)
	a.field("Detail", status.Detail)
	a.field("Hint", result.Advice.Hint)
	for _, command := range a.commandsFor(result.Advice.Next, a.target) {
		a.field("Try", command)
	}
}

func (a *app) drawGuard(standing fleet.Standing) {
	draw := func(label string, concern fleet.Concern) {
		a.field(label, concern.Text)
		for _, command := range a.commandsFor(concern.Next, a.target) {
			a.field("  try", command)
		}
	}
	for _, incident := range standing.Incidents() {
		draw("Incident", incident)
	}
	draw("Guard", standing.GuardLine())
	if standing.Backup.Known {
		draw("Last backup", standing.BackupLine())
	}
}

func (a *app) drawTarget(status api.Status) {
	a.field("Project", status.AliceProject.Key)
	switch machine := a.target.Machine; {
	case machine.IsLocal():
	case status.Endpoints.Web == "":
		a.field("Machine", machine.Name())
	default:
		a.field("Machine", machine.Name()+" (the Web address is on its loopback, not ours)")
		if status.Class == api.ClassRunning {
			for _, command := range a.commandsFor([]fault.Action{fault.OnProject("relay")}, a.target) {
				a.field("Open it here", command)
			}
		}
	}
}

func ownerText(owner *api.Owner) string {
	if owner == nil {
		return ""
	}
	return fmt.Sprintf("%s (pid %d)", owner.Surface, owner.PID)
}

func providerText(provider api.Provider) string {
	if provider.ContentIdentity == "" {
		return string(provider.Kind)
	}
	return fmt.Sprintf("%s (%s)", provider.Kind, provider.ContentIdentity)
}

func activationText(pending *api.PendingActivation) string {
	switch {
	case pending == nil:
		return ""
	case pending.RestartRequired:
		return pending.ProductVersion + " (restart required)"
	default:
		return pending.ProductVersion
	}
}

// standingOf is the standing of a project whose status has just been read.
func standingOf(result api.StatusResult) fleet.Standing {
	return fleet.StandingNow(api.ProjectStatus{StatusResult: result})
}

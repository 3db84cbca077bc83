package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
)

func (a *app) serviceCommand() *ffcli.Command {
	return a.define(spec{
		name: "service", summary: "Keep a project running through crashes and reboots",
		details: "Write, audit and install the service that keeps a project running through a\n" +
			"crash, a logout and a reboot. It is a systemd unit or a launchd job or, where\n" +
			"there is neither, a detached process that cron starts at boot.",
		examples: []string{"--machine box service install --project lab", "service doctor --all"},
		subcommands: []*ffcli.Command{
			a.servicePrintCommand(), a.serviceDoctorCommand(), a.serviceInstallCommand(), a.serviceUninstallCommand(),
		},
	})
}

func (s flagSet) service(params *api.ServiceParams) flagSet {
	return s.port(&params.Port, "port", "pin the Web UI to this `PORT`").
		text(&params.Log, "log", "write the service's own messages to this `FILE`").
		toggle(&params.Detached, "detached", "use neither systemd nor launchd, even where there is one")
}

func (a *app) servicePrintCommand() *ffcli.Command {
	var params api.ServiceParams
	flags := a.flagSet().selectors().json().service(&params).
		text(&params.User, "user", "run a system service as this `ACCOUNT`").
		text(&params.Platform, "platform", "write for another platform than the machine's: `linux|darwin`")
	return a.define(spec{
		name: "print", summary: "Write a service's definition, such as a systemd unit",
		details: `Write a project's service definition to standard output, and how to install it
to standard error. The program that it runs is copied to a path that no upgrade
removes. Nothing is enabled or started.`,
		examples: []string{"service print", "--machine box service print --project lab --scope system"},
		flags: choice(flags, &params.Scope, "scope", "whose manager runs it, by default the first of",
			api.UserService, api.SystemService),
		run: func(ctx context.Context, _ []string) error {
			return a.onTarget(ctx, func() error { return a.printService(ctx, params) })
		},
	})
}

func (a *app) printService(ctx context.Context, params api.ServiceParams) error {
	file, err := a.origin.PrintService(ctx, a.target, params, a.watch)
	if err != nil {
		return err
	}
	about := a.about(a.target.Selection.Project, fault.OnProject("service", "doctor"))
	if a.flags.json {
		return emit(a, servicePrintResult{file, about})
	}
	a.printLines(strings.TrimSuffix(file.Content, "\n"))
	owner := ""
	if file.Service.Scope == api.SystemService {
		owner = ", owned by root and with mode 644"
	}
	a.errf("On %s, save this as %s%s, and run:", a.target.Machine.Name(), file.Service.Path, owner)
	for _, command := range file.Commands {
		a.errf("  %s", command)
	}
	for _, command := range about.NextActions {
		a.errf("Then check it with: %s", command)
	}
	return nil
}

type servicePrintResult struct {
	api.ServiceFile
	about
}

func (a *app) serviceInstallCommand() *ffcli.Command {
	var params api.ServiceParams
	var planOnly bool
	return a.define(spec{
		name: "install", summary: "Put a project under a user service",
		details: `Show the plan, then install and enable a user service, and start the project
under it. A running Runtime is restarted, on the same port. From then on up and
restart go through the service, and down keeps it down until the next up.

Where the account has no systemd or launchd, as in a container, the service is
a detached process, and is added to the account's crontab if there is a cron.

sudo is never run: where more rights are needed, the command is printed.`,
		examples: []string{"service install", "--machine box service install --project lab --yes"},
		flags: a.flagSet().selectors().yes().idle().operation().json().service(&params).
			toggle(&planOnly, "plan", "show the plan, and change nothing").
			wait(&params.Wait, api.DefaultStartWait, "for the Runtime to be ready"),
		run: func(ctx context.Context, _ []string) error {
			return a.changeService(ctx, op.InstallService(params), planOnly)
		},
	})
}

func (a *app) serviceUninstallCommand() *ffcli.Command {
	var planOnly bool
	return a.define(spec{
		name: "uninstall", summary: "Remove a project's user service",
		details: `Show the plan, then stop the project's user service with its Runtime, and remove
it. A definition that was written or edited by someone else is left alone.`,
		examples: []string{"service uninstall --project lab"},
		flags: a.flagSet().selectors().yes().idle().operation().json().
			toggle(&planOnly, "plan", "show the plan, and change nothing"),
		run: func(ctx context.Context, _ []string) error {
			return a.changeService(ctx, op.UninstallService(), planOnly)
		},
	})
}

func (a *app) changeService(ctx context.Context, operation op.ChangeService, planOnly bool) error {
	target, err := a.resolve(ctx)
	if err != nil {
		return err
	}
	request := a.request()
	if !planOnly {
		request.Watch = nil // the change gives the same notices again
	}
	plan, err := operation.Plan(ctx, a.origin, request)
	switch {
	case err != nil:
		return err
	case planOnly && a.flags.json:
		return emit(a, servicePlanResult{*plan.Service, a.about(target.Selection.Project)})
	case planOnly:
		a.drawServicePlan(a.printf, *plan.Service)
		return nil
	case plan.Question != "" && a.showsPlan():
		a.drawServicePlan(a.errf, *plan.Service)
	}
	changed, err := performPlanned(ctx, a, operation, plan)
	if err != nil {
		return err
	}
	return a.reportServiceChange(changed)
}

type servicePlanResult struct {
	Plan api.ServicePlan `json:"plan"`
	about
}

func (a *app) drawServicePlan(write func(string, ...any), plan api.ServicePlan) {
	if len(plan.Actions) == 0 {
		write("There is nothing to do.")
		return
	}
	write("On %s, this will:", a.target.Machine.Name())
	for _, action := range plan.Actions {
		write("  %s", action)
	}
}

func (a *app) reportServiceChange(changed api.ServiceChanged) error {
	next := fault.OnProject("up")
	if changed.Audit != nil {
		next = fault.OnProject("service", "doctor")
	}
	about := a.aboutChange(a.target.Selection.Project, next)
	if a.flags.json {
		return emit(a, serviceChangeResult{changed, about})
	}
	a.field("Service", fmt.Sprintf("%s (%s)", changed.Outcome, changed.Service))
	if changed.Runtime != nil {
		a.drawStarted(*changed.Runtime)
	}
	if changed.Audit == nil {
		for _, command := range about.NextActions {
			a.printf("To run the project without a service: %s", command)
		}
		return nil
	}
	a.printf("")
	a.drawFindings(*changed.Audit, a.target, func(f api.Finding) bool { return f.Severity != api.SeverityOK })
	a.drawSurvival(changed.Audit.Survives)
	return nil
}

type serviceChangeResult struct {
	api.ServiceChanged
	about
}

func supervisionText(s *api.Supervision) string {
	switch {
	case s == nil:
		return ""
	case s.HeldDown:
		return s.String() + ", which stays down until up"
	case s.Failure != "":
		return s.String() + ", whose last start failed: " + s.Failure
	case s.PID == 0:
		return "nothing: " + s.String() + " is not running"
	default:
		return fmt.Sprintf("%s (pid %d)", s, s.PID)
	}
}

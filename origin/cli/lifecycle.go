package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
)

// start declares the flags of every command that starts a Runtime.
func (s flagSet) start(params *api.StartParams) flagSet {
	return s.overrides(&params.Overrides).
		wait(&params.Wait, api.DefaultStartWait, "for the Runtime to be ready").
		toggle(&params.Rebuild, "rebuild", "run the prepare setting even if the checkout is built").
		toggle(&params.SkipPrepare, "skip-prepare", "fail rather than run the prepare setting").
		toggle(&params.Takeover, "takeover", "end whatever else holds the home, orphans included")
}

func (s flagSet) log(params *api.StartParams) flagSet {
	return s.text(&params.Log, "log", "write the Runtime's output to this `FILE`")
}

// completeStart adds the optional path to params, and refuses flags that contradict each other.
func (a *app) completeStart(params *api.StartParams, arguments []string) error {
	if len(arguments) > 0 {
		if params.Overrides.AppDir != "" {
			return a.usage("the checkout is named twice, as an argument and by --app-dir")
		}
		params.Overrides.AppDir = arguments[0]
	}
	if params.Rebuild && params.SkipPrepare {
		return a.usage("--rebuild and --skip-prepare contradict each other")
	}
	overrides := params.Overrides
	forOneProject := overrides.Port != 0 || overrides.AppDir != "" || overrides.Provider != "" || params.Log != "" || params.Takeover
	if a.flags.all && forOneProject {
		return a.usage("a checkout, --port, --provider, --log and --takeover are for one project, not --all")
	}
	return nil
}

func (a *app) upCommand() *ffcli.Command {
	var params api.StartParams
	return a.define(spec{
		name: "up", arguments: targetOrCheckout, summary: "Start a project in the background",
		details: `Start a project's Runtime, unless it is running, and return when it is ready.
It outlives this shell and the SSH link.

It runs the OpenAlice checkout in DIRECTORY, or else the one in the settings,
the project's command, what the project last ran, or the installed release.
With none of these, a new home gets the built-in Runtime, which does not trade.`,
		examples: []string{"up", "up ~/src/OpenAlice --port 48100", "up box/lab", "up --all --yes"},
		flags:    a.flagSet().selectors().start(&params).log(&params).all().yes().operation().json(),
		run: func(ctx context.Context, arguments []string) error {
			if err := a.completeStart(&params, arguments); err != nil {
				return err
			}
			if a.flags.all {
				return rollOut(ctx, a, op.Start{Params: params}, 0)
			}
			return a.onTarget(ctx, func() error { return a.up(ctx, params) })
		},
	})
}

func (a *app) up(ctx context.Context, params api.StartParams) error {
	if err := a.warnIfUnusedDefault(ctx, "up"); err != nil {
		return err
	}
	started, err := perform(ctx, a, op.Start{Params: params})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			Runtime api.Started `json:"runtime"`
			about
		}{started, a.aboutChange(started.Status.AliceProject.Key)})
	}
	a.drawStarted(started)
	return nil
}

func (a *app) runCommand() *ffcli.Command {
	var params api.StartParams
	return a.define(spec{
		name: "run", arguments: targetOrCheckout, summary: "Run a project in the foreground",
		details: `Run a project's Runtime as up would, with its redacted output shown here, until
Ctrl+C or the end of this terminal or SSH link. The exit status is the
Guardian's, or 0 after Ctrl+C or if the project was already running.`,
		examples: []string{"run", "run box/lab"},
		flags:    a.flagSet().selectors().start(&params),
		run: func(ctx context.Context, arguments []string) error {
			if err := a.completeStart(&params, arguments); err != nil {
				return err
			}
			return a.onTarget(ctx, func() error { return a.runInForeground(ctx, params) })
		},
	})
}

func (a *app) runInForeground(ctx context.Context, params api.StartParams) error {
	request := a.request()
	request.Watch = func(event api.Event) {
		switch {
		case event.Kind == api.EventOutput:
			a.printf("%s", event.Text)
		case event.Ready != nil:
			a.drawStarted(*event.Ready)
		default:
			a.watch(event)
		}
	}
	ran, err := op.Run(ctx, op.Runner{Origin: a.origin}, op.RunForeground{Params: params}, request)
	if status := ran.Value.ExitStatus; err == nil && status != 0 {
		a.errf("%s: the Runtime ended with status %d", a.name, status)
		return exitStatus(min(max(status, 1), 255))
	}
	return err
}

func (a *app) downCommand() *ffcli.Command {
	var params api.StopParams
	return a.define(spec{
		name: "down", summary: "Stop a project",
		details: `Ask a project's Guardian to stop, and return when none of its processes or locks
is left. If the Guardian is dead, end what it left running. A development server
or the desktop app is never stopped.

If no project is named and that leads to a default project that was never used,
the exit status is 1 while another project of that machine is running.`,
		examples: []string{"down", "down box/lab --force", "--machine box down --all"},
		flags: a.flagSet().selectors().all().yes().operation().json().
			wait(&params.Wait, api.DefaultStopWait, "for the Runtime to stop").
			toggle(&params.Force, "force", "end a Runtime that is frozen or does not stop in time"),
		run: func(ctx context.Context, _ []string) error {
			if a.flags.all {
				return rollOut(ctx, a, op.Stop{Params: params}, 0)
			}
			return a.onTarget(ctx, func() error { return a.downTarget(ctx, params) })
		},
	})
}

func (a *app) downTarget(ctx context.Context, params api.StopParams) error {
	stopped, err := perform(ctx, a, op.Stop{Params: params})
	if err != nil {
		return err
	}
	// Asked afterwards, so that nothing delays a stop.
	if !stopped.Stopped {
		unused, err := a.origin.FindUnusedDefault(ctx, a.target, a.watch)
		if err != nil {
			return err
		}
		if err := unused.StopFailure(); err != nil {
			return err
		}
		a.warnOfUnusedDefault(unused, "down")
	}
	if a.flags.json {
		return emit(a, struct {
			api.Stopped
			about
		}{stopped, a.aboutChange(stopped.Status.AliceProject.Key)})
	}
	a.drawStopped(stopped)
	return nil
}

func (a *app) restartCommand() *ffcli.Command {
	var params api.StartParams
	var batch int
	return a.define(spec{
		name: "restart", arguments: targetOrCheckout, summary: "Stop a project and start it again",
		details: `Check that a project can be started, stop it, and start it on the same port.
Once it has been stopped, not even Ctrl+C or a lost link keeps it from starting.
It first waits for staged and pending orders and running tasks to clear.

With --all, the running projects restart a batch at a time, each ready before
the next, until one fails.`,
		examples: []string{"restart", "restart --app-dir /srv/OpenAlice-next", "restart --all --batch 2"},
		flags: a.flagSet().selectors().start(&params).log(&params).all().yes().idle().operation().json().
			toggle(&params.Force, "force", "end a Runtime that is frozen or does not stop in time").
			number(&batch, "batch", 1000, "with --all, restart this `NUMBER` of projects at a time (default 1)"),
		run: func(ctx context.Context, arguments []string) error {
			switch err := a.completeStart(&params, arguments); {
			case err != nil:
				return err
			case a.flags.all:
				return rollOut(ctx, a, op.Restart{Params: params}, max(batch, 1))
			case batch != 0:
				return a.usage("--batch goes with --all")
			}
			return a.onTarget(ctx, func() error { return a.restart(ctx, params) })
		},
	})
}

func (a *app) restart(ctx context.Context, params api.StartParams) error {
	if err := a.warnIfUnusedDefault(ctx, "restart"); err != nil {
		return err
	}
	restarted, err := perform(ctx, a, op.Restart{Params: params})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			api.Restarted
			about
		}{restarted, a.aboutChange(restarted.Runtime.Status.AliceProject.Key)})
	}
	if restarted.Stopped {
		a.drawStopped(api.Stopped{Stopped: true, Status: restarted.Runtime.Status})
	}
	a.drawStarted(restarted.Runtime)
	return nil
}

func (a *app) drawStarted(started api.Started) {
	status := started.Status
	if started.Outcome == api.OutcomeAlreadyRunning {
		a.printf("OpenAlice Runtime is already running at %s", status.Endpoints.Web)
		a.field("Home", status.Home)
		a.field("Owner", ownerText(status.Owner))
	} else {
		if started.AppDir != nil {
			a.field("OpenAlice source", *started.AppDir)
		}
		a.field("OpenAlice home", started.HomeRoot)
		a.field("OpenAlice Runtime", status.Endpoints.Web)
		if started.LogPath != nil {
			a.field("OpenAlice Runtime log", *started.LogPath)
		}
	}
	a.drawTarget(status)
	a.drawTrading(status)
	a.field("Provider", providerText(status.Provider))
	a.field("Pending activation", activationText(status.PendingActivation))
	if status.Provider.Kind == api.ProviderBuiltin {
		a.printf("This is the built-in Runtime: it has no agents and does not trade.")
		for _, command := range a.commandsFor([]fault.Action{fault.OnMachine(installName)}, a.target) {
			a.printf("To get OpenAlice: %s", command)
		}
	}
	if started.Outcome != api.OutcomeStarted {
		return
	}
	if started.Mode == api.ModeForeground {
		a.printf("Ctrl+C stops it.")
	} else if stop := a.commandsFor([]fault.Action{fault.OnProject("down")}, a.target); len(stop) > 0 {
		a.printf("It runs until you stop it with: %s", stop[0])
	}
}

func (a *app) drawStopped(stopped api.Stopped) {
	where := stopped.Status.Home
	if !a.target.Machine.IsLocal() {
		where += " on " + a.target.Machine.Name()
	}
	if stopped.Stopped {
		a.printf("OpenAlice Runtime stopped (%s)", where)
	} else {
		a.printf("OpenAlice Runtime is not running (%s)", where)
	}
}

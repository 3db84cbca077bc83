package workbench

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

// Launch is what the command line asked for.
type Launch struct {
	Selectors origin.Selectors
	// Overrides are for the project that the selectors, or else the Default, name, and for no other.
	Overrides api.Overrides
}

// Check fails if a project is named and cannot be used, so that the command can report it. It reaches no other machine.
func (l Launch) Check(ctx context.Context, o *origin.Origin) error {
	if !l.named(o) {
		return nil
	}
	if err := o.CheckConfig(ctx); err != nil {
		return err
	}
	target, err := o.Resolve(ctx, l.Selectors)
	if err == nil && target.Machine.IsLocal() {
		_, err = o.Status(ctx, target, 0, nil)
	}
	return err
}

func (l Launch) named(o *origin.Origin) bool {
	return l.Selectors.Machine != "" || o.HasExplicitTarget(l.Selectors)
}

// launchState is the project that the workbench was opened on. pinned is zero until its machine has answered.
type launchState struct {
	// given is as the flags and the environment name it, so that they still override its settings. pinned is its resolved home.
	given, pinned origin.Target
}

func (l launchState) is(target origin.Target) bool {
	byKey := l.given.Selection.Home == "" && l.given.Selection.Implied && l.given.Pair() == target.Pair()
	return byKey || sameHome(target, l.pinned)
}

// open shows the first page, and looks for the project to open on. It reads only files of this machine.
func (u *ui) open() {
	if err := u.Origin.CheckConfig(u.workers.ctx); err != nil {
		u.recovery = &recoveryPage{cause: fault.AsError(err), formatCommands: u.FormatCommands, retry: u.reopen}
		u.page = u.recovery
		return
	}
	u.recovery, u.page = nil, u.fleet
	u.draw() // before the SSH logins take the CPU
	u.followFleet(u.Relay.Monitor, u.setFleet)
	target, err := u.Origin.Resolve(u.workers.ctx, u.Launch.Selectors)
	if err != nil {
		u.showError(err)
		return
	}
	u.launch.given = target
	_, hasDefault, _ := u.Origin.Default(u.workers.ctx) // Resolve has reported any error that matters
	named := u.Launch.named(u.Origin)
	if hasDefault || named {
		u.fleet.highlight(target)
	}
	if !named {
		u.connectToDefault(target)
		return
	}
	u.runTask(task{
		title: "Opening " + target.Name(), target: target, done: u.goHome,
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			if running, err := u.locate(ctx, target, watch); !running {
				return target.Name() + " is not running", err
			}
			return "Connected to " + target.Name(), u.Relay.Controller.Connect(ctx, tunnel.Request{Target: target}, watch)
		},
	})
}

func (u *ui) reopen() {
	u.open()
	if u.recovery != nil {
		u.notify(canvas.Warn, "The configuration still cannot be used")
	}
}

// connectToDefault connects in the background if the Default is running.
// The user did not ask for it, so SSH asks no questions, and it does nothing once the user has begun a task.
func (u *ui) connectToDefault(target origin.Target) {
	unattended := target
	unattended.Machine = target.Machine.Unattended()
	u.workers.spawn(func() {
		running, err := u.locate(u.workers.ctx, unattended, nil)
		u.workers.post(func() {
			switch {
			case u.conn.lastTask != nil || u.project != nil:
			case err != nil:
				u.notify(canvas.Warn, "The Default, "+target.Name()+", is not available: "+fault.AsError(err).Message)
			case running:
				u.workers.perform(func(ctx context.Context) error {
					return u.Relay.Controller.Connect(ctx, tunnel.Request{Target: unattended}, nil)
				}, func(err error) {
					u.showError(err)
					if err == nil && u.term.startAtHome && len(u.dialogs) == 0 {
						u.goHome()
					}
				})
			}
		})
	})
}

// locate learns which home the launch names. It runs in a worker.
func (u *ui) locate(ctx context.Context, target origin.Target, watch api.Watcher) (running bool, err error) {
	result, err := u.Origin.Status(ctx, target, 0, watch)
	if err != nil {
		return false, err
	}
	u.workers.post(func() {
		first := u.launch.pinned == origin.Target{}
		u.launch.pinned = target.Pinned(result.Status)
		pinned := u.launch.pinned
		if first && u.Origin.HasExplicitTarget(u.Launch.Selectors) {
			// Its home need not be a registered one, so the fleet's own readings may lack it.
			u.fleet.highlight(pinned)
			monitor := fleet.NewMonitor(u.Origin, fleet.Options{Target: &pinned, Interval: FleetInterval})
			u.followFleet(monitor, u.fleet.setNamed)
		}
	})
	return fleet.StandingNow(api.ProjectStatus{StatusResult: result}).Allows(fleet.ActionOpen), nil
}

// overridesFor is the launch's flags if target is the launch's project.
func (u *ui) overridesFor(target origin.Target) api.Overrides {
	if u.launch.is(target) {
		return u.Launch.Overrides
	}
	return api.Overrides{}
}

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

// Check fails where opening the workbench would hide that a named project cannot be had. It reaches no other machine.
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
	// given is as the flags and the environment name it, so that they keep their say. pinned is what that came to.
	given, pinned origin.Target
}

func (l launchState) is(target origin.Target) bool {
	byKey := l.given.Selection.Home == "" && l.given.Selection.Implied && l.given.Pair() == target.Pair()
	return byKey || sameHome(target, l.pinned)
}

// open shows the first page, and looks for the project to open on. It reads only files of this machine.
func (b *ui) open() {
	if err := b.Origin.CheckConfig(b.life); err != nil {
		b.recovery = &recoveryPage{ui: b, cause: fault.AsError(err)}
		b.page = b.recovery
		return
	}
	b.recovery, b.page = nil, b.fleet
	b.draw() // before the logins compete with it
	b.fleet.follow(b.Relay.Monitor, b.fleet.adopt)
	target, err := b.Origin.Resolve(b.life, b.Launch.Selectors)
	if err != nil {
		b.fail(err)
		return
	}
	b.launch.given = target
	if _, saved, _ := b.Origin.Default(b.life); saved || b.Launch.named(b.Origin) { // Resolve has reported a fault that matters
		b.fleet.highlight(target)
	}
	if b.Launch.named(b.Origin) {
		b.runTask(task{title: "Opening " + nameOf(target), target: target, done: b.goHome, work: func(ctx context.Context, watch api.Watcher) (string, error) {
			if running, err := b.locate(ctx, target, watch); !running {
				return nameOf(target) + " is not running", err
			}
			return "Connected to " + nameOf(target), b.Relay.Controller.Connect(ctx, tunnel.Request{Target: target}, watch)
		}})
		return
	}
	b.restore(target)
}

// restore attaches the Default if it is running. Nobody asked, so it asks nothing, and gives way to any choice.
func (b *ui) restore(target origin.Target) {
	quiet := target
	quiet.Machine = target.Machine.Unattended()
	b.spawn(func() {
		running, err := b.locate(b.life, quiet, nil)
		b.post(func() {
			switch {
			case b.lastFlight != nil || b.session != nil:
			case err != nil:
				b.tell(canvas.Warn, "The Default, "+nameOf(target)+", is not available: "+fault.AsError(err).Message)
			case running:
				b.perform(func(ctx context.Context) error {
					return b.Relay.Controller.Connect(ctx, tunnel.Request{Target: quiet}, nil)
				}, func(err error) {
					if b.fail(err); err == nil && b.manners.startAtHome && len(b.overlays) == 0 {
						b.goHome()
					}
				})
			}
		})
	})
}

// locate learns which home the launch names. It is for a worker.
func (b *ui) locate(ctx context.Context, target origin.Target, watch api.Watcher) (running bool, err error) {
	result, err := b.Origin.Status(ctx, target, 0, watch)
	if err != nil {
		return false, err
	}
	b.post(func() {
		first := b.launch.pinned == origin.Target{}
		b.launch.pinned = target.Pinned(result.Status)
		if pinned := b.launch.pinned; first && b.Origin.HasExplicitTarget(b.Launch.Selectors) {
			// Its home need not be a registered one, so the fleet's own readings may lack it.
			b.fleet.highlight(pinned)
			b.fleet.follow(fleet.NewMonitor(b.Origin, fleet.Options{Target: &pinned, Interval: FleetInterval}), b.fleet.adoptNamed)
		}
	})
	return result.Status.Class == api.ClassRunning, nil
}

// overridesFor is the launch's flags if target is the launch's project.
func (b *ui) overridesFor(target origin.Target) api.Overrides {
	if b.launch.is(target) {
		return b.Launch.Overrides
	}
	return api.Overrides{}
}

func (b *ui) goHome() {
	if b.catchUp(); b.session != nil {
		b.show(b.session.home)
	}
}

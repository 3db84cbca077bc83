package workbench

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/probe/health"
)

// enterBinding is what Enter does on a project: the first of go Home, start, connect and refresh that applies.
func (u *ui) enterBinding(s subject) binding {
	machine := s.target.Machine
	switch {
	case s.connected && s.whyNoMachine() == "":
		return bind("Enter", "go Home", "Go to the Home of "+s.name(), u.goHome)
	case s.standing.Allows(fleet.ActionStart):
		return bind("Enter", "start", "Start "+s.name()+" and connect to it", func() { u.startAndConnect(s) })
	case s.standing.Allows(fleet.ActionOpen):
		return bind("Enter", "connect", "Connect to "+s.name(), func() { u.runTask(u.connectTask(s)) })
	default:
		return bind("Enter", "refresh", "Refresh "+machine.Name(), func() { u.refresh(machine) }).
			disabledIf(machine.Key == "" || s.machineState == health.Removed, s.whyNoMachine())
	}
}

func (u *ui) connectTask(s subject) task {
	request := tunnel.Request{Target: attended(s.target), Remember: s.registered && !u.Origin.HasExplicitTarget(u.Launch.Selectors)}
	return task{
		title: "Connecting to " + s.name(), target: request.Target, done: u.goHome,
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			return "Connected to " + s.name(), u.Relay.Controller.Connect(ctx, request, watch)
		},
	}
}

func (u *ui) startAndConnect(s subject) {
	start := u.operationTask(offeredOperation(fleet.ActionStart, u.overridesFor(s.target)), attended(s.target))
	connect := u.connectTask(s)
	both := start
	both.done = connect.done
	both.work = func(ctx context.Context, watch api.Watcher) (string, error) {
		if _, err := start.work(ctx, watch); err != nil {
			return "", err
		}
		return connect.work(ctx, watch)
	}
	u.runTask(both)
}

// refresh reaches a machine because the user asked, so SSH may ask its questions.
func (u *ui) refresh(machine origin.Machine) {
	u.runTask(task{
		title: "Refreshing " + machine.Name(), target: origin.Target{Machine: machine}, onEsc: abandon,
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			watch.Stage("asking %s", machine.Name())
			_, err := u.Origin.Greet(ctx, machine.Attended(), watch)
			return "Refreshed " + machine.Name(), err
		},
	})
}

func (u *ui) reconnect() {
	target := u.project.target
	u.runTask(task{
		title: "Checking " + target.Name(), target: target, onEsc: abandon,
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			return target.Name() + " answers", u.Relay.Controller.Reconnect(ctx, true, watch)
		},
	})
}

func (u *ui) startUTA(s subject) {
	u.confirmOperation(offeredOperation(fleet.ActionStartUTA, api.Overrides{}), s)
}

func (u *ui) disconnect() {
	u.workers.perform(func(context.Context) error {
		u.Relay.Controller.Disconnect()
		return nil
	}, func(error) { u.syncTunnel() })
}

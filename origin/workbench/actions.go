package workbench

import (
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

// opener is the binding of Enter on a project, which does the one right thing.
func (b *ui) opener(s subject) binding {
	machine := s.target.Machine
	switch {
	case s.attached && s.machineIssue == "":
		return bind("Enter", "go Home", "Go to the Home of "+s.name(), b.goHome)
	case s.intent == fleet.IntentStart:
		return bind("Enter", "start", "Start "+s.name()+" and connect to it", func() { b.connect(s) })
	case s.intent == fleet.IntentConnect:
		return bind("Enter", "connect", "Connect to "+s.name(), func() { b.connect(s) })
	default:
		return bind("Enter", "refresh", "Refresh "+machine.Name(), func() { b.refresh(machine) }).
			unless(when(machine.Key == "", "no machine is highlighted"), when(s.state == string(fleet.StateRemoved), s.machineIssue))
	}
}

// connect makes a project the active one, starting it first if that is its intent.
func (b *ui) connect(s subject) {
	target, starts := s.attended(), s.intent == fleet.IntentStart
	attach := tunnel.Request{Target: target, Remember: s.registered && !b.Origin.HasExplicitTarget(b.Launch.Selectors)}
	title, start := "Connecting to ", b.control(tunnel.ActionStart, target)
	if starts {
		title = "Starting "
	}
	b.runTask(task{title: title + s.name(), target: target, changes: starts, done: b.goHome, work: func(ctx context.Context, watch api.Watcher) (string, error) {
		if starts {
			if _, err := start(ctx, watch); err != nil {
				return "", err
			}
		}
		return "Connected to " + s.name(), b.Relay.Controller.Connect(ctx, attach, watch)
	}})
}

// control is the work of one change. Tried again after its outcome was lost, it keeps its id, and so cannot happen twice.
func (b *ui) control(action tunnel.Action, target origin.Target) work {
	return b.controlWith(tunnel.Change{Action: action, Target: target, Overrides: b.overridesFor(target)})
}

func (b *ui) controlWith(change tunnel.Change) work {
	lost := ""
	return func(ctx context.Context, watch api.Watcher) (outcome string, err error) {
		if change.Operation, err = origin.NewOperation(lost); err != nil {
			return "", err
		}
		outcome, err = b.Relay.Controller.Control(ctx, change, watch)
		lost = when(fault.CodeOf(err) == fault.CodeOutcomeUnknown || (lost != "" && origin.IsOutage(err)), change.Operation.ID)
		return nameOf(change.Target) + ": " + strings.ReplaceAll(outcome, "-", " "), err
	}
}

// wording is an action as a command, and as what goes on meanwhile.
func wording(action tunnel.Action) (verb, doing string) {
	switch action {
	case tunnel.ActionStop:
		return "Stop", "Stopping"
	case tunnel.ActionRestart:
		return "Restart", "Restarting"
	default:
		return "Start", "Starting"
	}
}

func (b *ui) change(action tunnel.Action, s subject) {
	_, doing := wording(action)
	b.runTask(task{title: doing + " " + s.name(), target: s.target, changes: true, disturbs: strings.ToLower(doing), work: b.control(action, s.attended())})
}

func (b *ui) confirmChange(action tunnel.Action, s subject) {
	verb, _ := wording(action)
	effect := "Its agents and schedules stop until it is started again."
	if action == tunnel.ActionRestart {
		effect = "Whatever it is doing is interrupted."
	}
	b.push(&confirmDialog{ui: b, title: verb + " " + s.name() + "?", verb: strings.ToLower(verb), agreed: func() { b.change(action, s) }, describe: func(text *sheet) {
		text.fact("Machine", machineText(s.target.Machine))
		text.fact("Project", s.target.Selection.Project)
		text.fact("Home", s.target.Selection.Home)
		text.fact("Provider", providerText(s.status))
		text.gap()
		text.say(canvas.Warn.Say(effect))
	}})
}

// refresh reaches a machine at the user's wish, so SSH may ask its questions.
func (b *ui) refresh(machine origin.Machine) {
	b.runTask(task{title: "Refreshing " + machine.Name(), target: origin.Target{Machine: machine}, optional: true, work: func(ctx context.Context, watch api.Watcher) (string, error) {
		watch.Stage("asking %s", machine.Name())
		_, err := b.Origin.Greet(ctx, machine.Attended(), watch)
		return "Refreshed " + machine.Name(), err
	}})
}

func (b *ui) reconnect() {
	target := b.session.target
	b.runTask(task{title: "Checking " + nameOf(target), target: target, optional: true, work: func(ctx context.Context, watch api.Watcher) (string, error) {
		return nameOf(target) + " answers", b.Relay.Controller.Reconnect(ctx, true, watch)
	}})
}

func (b *ui) disconnect() {
	b.perform(func(context.Context) error {
		b.Relay.Controller.Disconnect()
		return nil
	}, func(error) { b.catchUp() })
}

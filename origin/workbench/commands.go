package workbench

import (
	"cmp"
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/health"
)

// menuBinding is a command that has no key. Help shows the word that finds it in the command menu.
func menuBinding(word, label, help string, run func()) binding {
	return binding{keys: []string{"/ " + word}, label: label, help: help, placement: inMenu, run: func(string) { run() }}
}

// projectCommands are the less frequent commands on the subject.
func (u *ui) projectCommands(s subject) []binding {
	name, unavailable := s.name(), cmp.Or(s.whyNoProject(), s.whyNoMachine())
	// These go by the project's key, which a home that is named by a flag may share with another project.
	byKey := func(b binding) binding {
		return b.disabledBy(unavailable).disabledIf(!s.registered, "highlight a registered project in the list of projects")
	}
	stopped := func(b binding) binding { return byKey(b.disabledIf(s.standing.HasRuntime, "stop it first")) }
	return []binding{
		bind("M", "set the mode", "Mode: set how much "+name+" may trade", func() { u.chooseMode(s) }).
			disabledBy(s.refusal(fleet.ActionBrake)).placed(inMenu),
		menuBinding("brake", "brake", "Brake all projects of all machines", u.confirmBrakeAll),
		menuBinding("promote", "promote", "Promote "+name+" to the copy that trades", func() { u.promote(s) }).
			disabledBy(unavailable).disabledIf(s.standing.Trading.Role == "", "it is not a standby"),
		menuBinding("rollback", "roll back", "Roll back "+name+" to the release before its last update", func() { u.rollBack(s) }).
			disabledBy(unavailable),
		menuBinding("restic", "back up with restic", "Restic backup: store a snapshot of "+name, func() { u.openRepositoryBackup(s) }).
			disabledBy(unavailable),
		menuBinding("schedule", "schedule backups", "Schedule backups of "+name+", or turn them off", func() { u.openSchedule(s) }).
			disabledBy(unavailable),
		menuBinding("replace", "put back", "Replace the home of "+name+": restore one of its own backups", func() { u.openPutBack(s) }).
			disabledBy(unavailable).disabledIf(s.standing.HasRuntime, "stop it first"),
		menuBinding("service", "install a service", "Service install: guard "+name+" through crashes and reboots",
			func() { u.changeService(op.InstallService(api.ServiceParams{}), s) }).disabledBy(unavailable),
		menuBinding("service", "uninstall the service", "Service uninstall: stop "+name+" and remove its service",
			func() { u.changeService(op.UninstallService(), s) }).disabledBy(unavailable),
		menuBinding("token", "show the token", "Token: show the admin token of "+name, func() { u.showToken(s) }).disabledBy(unavailable),
		menuBinding("token", "make a new token", "Token: replace the admin token of "+name, func() { u.replaceToken(s) }).disabledBy(unavailable),
		byKey(menuBinding("use", "choose the Default", "Use "+name+" as the Default",
			func() { u.confirmOperation(op.AsAny(op.UseProject{}), s) })),
		stopped(menuBinding("remove", "remove", "Remove "+name+" from the list, and keep its home", func() { u.removeProject(s) })),
		stopped(menuBinding("purge", "purge", "Purge "+name+": remove it, and delete its home", func() { u.purgeProject(s) })),
	}
}

// machineCommands act on the subject's machine.
func (u *ui) machineCommands(s subject) []binding {
	machine := s.target.Machine.Attended()
	name := machine.Selector()
	remote := func(b binding) binding {
		return b.disabledIf(machine.Key == "" || s.machineState == health.Removed, s.whyNoMachine()).
			disabledIf(machine.IsLocal(), "it is this computer")
	}
	toggle := menuBinding("machine", "disable the machine", "Disable "+name+": stop reaching it", func() { u.disableMachine(machine) })
	if !machine.Enabled {
		toggle = menuBinding("machine", "enable the machine", "Enable "+name+": reach it again",
			func() { u.runTask(u.operationTask(op.AsAny(op.EnableMachine()), origin.Target{Machine: machine})) })
	}
	return []binding{
		bind("A", "show the alerts", "Alerts: list, add, test or remove those of "+name, func() { u.openAlerts(machine) }).
			disabledBy(s.whyNoMachine()).placed(inMenu),
		menuBinding("install", "install OpenAlice", "Install a release of OpenAlice on "+name, func() { u.installRelease(machine) }).
			disabledBy(s.whyNoMachine()),
		menuBinding("restic", "restore with restic", "Restic restore: make a new project on "+name+" from a snapshot",
			func() { u.openRepositoryRestore(s) }).disabledBy(s.whyNoMachine()),
		remote(menuBinding("machine", "rename the machine", "Rename "+name, func() { u.renameMachine(machine) })),
		remote(toggle),
		remote(menuBinding("machine", "remove the machine", "Forget "+name+", and leave it as it is",
			func() { u.removeMachine(op.RemoveMachine{}, machine) })),
		remote(menuBinding("machine", "clean and remove the machine", "Clean alicectl off "+name+", and forget it",
			func() { u.removeMachine(op.RemoveMachine{Clean: true}, machine) })).disabledBy(s.whyNoMachine()),
	}
}

// planner is an operation of any kind, before it is run.
type planner interface {
	Plan(ctx context.Context, o *origin.Origin, request op.Request) (op.Plan, error)
}

// withPlan asks an operation what it would do, as a task, and passes the plan to review.
func (u *ui) withPlan(operation planner, target origin.Target, review func(op.Plan)) {
	u.runTask(u.planTask(operation, target, func(plan op.Plan, _ []string) { review(plan) }))
}

func (u *ui) planTask(operation planner, target origin.Target, review func(plan op.Plan, notices []string)) task {
	var plan op.Plan
	return task{
		title: "Planning for " + target.Name(), target: target, onEsc: abandon,
		work: func(ctx context.Context, watch api.Watcher) (_ string, err error) {
			plan, err = operation.Plan(ctx, u.Origin, op.Request{Target: target, Watch: watch})
			return "", err
		},
		showResult: func(notices []string) { review(plan, notices) },
	}
}

// confirmQuestion asks the question of an operation's plan, and then runs the operation. done may be nil.
func (u *ui) confirmQuestion(operation op.Any, target origin.Target, verb string, done func()) {
	u.withPlan(operation, target, func(plan op.Plan) {
		change := u.operationTask(operation, target)
		change.done = done
		u.openDialog(&confirmDialog{
			title: operation.Describe().Verb + " " + target.Name() + "?", verb: verb, confirmed: func() { u.runTask(change) },
			describe: func(text *textBlock) { text.add(canvas.Warn.Text(plan.Question)) },
		})
	})
}

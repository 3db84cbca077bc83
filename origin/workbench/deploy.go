package workbench

import (
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/deploy"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/health"
)

// offerDeploy asks for a first project on a machine that has just been added, unless it has one.
func (u *ui) offerDeploy(machine origin.Machine) {
	isBare := func(m fleet.Machine) bool {
		inUse := slices.ContainsFunc(m.Projects, func(p fleet.Project) bool { return !p.Project.Unused })
		return m.Machine.SameHost(machine) && m.Issue == nil && !inUse
	}
	if slices.ContainsFunc(u.fleet.snapshot.Machines, isBare) {
		u.deploy(machine)
	}
}

func (u *ui) deploy(machine origin.Machine) {
	key, _ := newProjectFields()
	archive := newField("Archive", "a file here; if empty, a release is downloaded")
	alerts := newField("Alert URL", "a chat, push or heartbeat URL, or nothing")
	alerts.Secret = true
	f := &form{
		title: "Deploy a project on " + machine.Name(), verb: "show the plan", fields: []*formField{key, archive, alerts},
		intro: "This creates the project, installs OpenAlice if the machine has none, and starts the project under a service.",
	}
	f.submit = func() {
		wanted := deploy.Wanted{Key: key.trimmed(), AlertURL: alerts.trimmed()}
		wanted.Release.Archive = archive.trimmed()
		u.planDeploy(wanted, wanted.On(machine.Attended()), func() { f.reopen(u) })
	}
	u.openDialog(f)
}

func (u *ui) planDeploy(wanted deploy.Wanted, target origin.Target, back func()) {
	var plan op.Plan
	u.runTask(task{
		title: "Planning " + target.Name(), target: target, onEsc: abandon, back: back,
		work: func(ctx context.Context, watch api.Watcher) (_ string, err error) {
			plan, err = op.Deploy{Wanted: wanted}.Plan(ctx, u.Origin, op.Request{Target: target, Watch: watch})
			return "", err
		},
		showResult: func([]string) {
			run := func() { u.runDeploy(op.Deploy{Wanted: wanted, Source: plan.Deployment.Source}, target, back) }
			if plan.Question == "" {
				run()
				return
			}
			u.openDialog(&confirmDialog{
				title: "Deploy " + target.Name() + "?", verb: "deploy", confirmed: run,
				describe: func(text *textBlock) {
					for _, planned := range plan.Deployment.Steps {
						text.add(canvas.Plain.Text("- " + planned.Text))
					}
					for _, note := range plan.Deployment.Notes {
						text.add(canvas.Muted.Text(note))
					}
				},
			})
		},
	})
}

func (u *ui) runDeploy(operation op.Deploy, target origin.Target, back func()) {
	result := &deployedDialog{formatCommands: u.FormatCommands, closed: func() { u.showInFleet(target) }}
	u.runTask(task{
		title: "Deploying " + target.Name(), target: target, changes: []origin.Machine{target.Machine}, onEsc: interrupt, back: back,
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			done, err := op.Run(ctx, u.Runner, operation, op.Request{Target: target, Watch: watch})
			result.deployed = done.Value
			return done.Outcome, err
		},
		showResult: func(notices []string) {
			result.notices = notices
			u.openDialog(result)
		},
	})
}

// deployedDialog is the account of a deployment.
type deployedDialog struct {
	baseView
	deployed       op.Deployed
	notices        []string
	formatCommands fleet.CommandFormatter
	closed         func()
	scroll         widget.Scroll
}

func (d *deployedDialog) bindings() []binding {
	return []binding{closeThen("Esc Enter", "close", d.closed), moveBinding(d.scroll.Move).placed(inFooter)}
}

func (d *deployedDialog) draw(area canvas.Area) {
	deployed := d.deployed
	text := dialogText(area, wideDialogWidth)
	standing := fleet.StandingNow(api.ProjectStatus{StatusResult: deployed.StatusResult})
	text.styledField("State", badge(standing.Tone(), standing.State.Word()))
	text.field("Provider", providerText(deployed.Status))
	text.field("Guard", health.GuardOf(deployed.Status).String())
	text.styledField("Survives", survivalText(deployed.Survives))
	text.field("Note", strings.Join(slices.Concat(deployed.Notes, d.notices), "\n"))
	for _, task := range deployed.ToDo {
		text.blank()
		text.styledField("To do", canvas.Warn.Text(task.Text))
		text.advice(task.Advice, deployed.Target, d.formatCommands)
	}
	title := "Deployed " + deployed.Target.Name()
	if len(deployed.Done) == 0 {
		title = "Nothing was changed on " + deployed.Target.Machine.Name()
	}
	drawTextDialog(area, title, text, &d.scroll, d.bindings()[:1])
}

func survivalText(survives api.Survival) canvas.Span {
	crash, logout, reboot := survives.Crash.Answer, survives.Logout.Answer, survives.Reboot.Answer
	style := canvas.Warn
	if crash == api.Yes && logout == api.Yes && reboot == api.Yes {
		style = canvas.Good
	}
	return style.Text("a crash: " + crash + "; a logout: " + logout + "; a reboot: " + reboot)
}

package workbench

import (
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
)

func (u *ui) removeProject(s subject) {
	u.confirmQuestion(op.AsAny(op.RemoveProject{}), attended(s.target), "unregister", nil)
}

func (u *ui) purgeProject(s subject) {
	target := attended(s.target)
	u.withPlan(op.PurgeProject{}, target, func(plan op.Plan) {
		d := &typedDialog{
			title: "Delete " + s.name() + "?", verb: "delete", answer: s.name(),
			describe: func(text *textBlock) { text.purge(*plan.Purge) },
		}
		d.confirmed = func() {
			u.runTask(u.operationTask(op.AsAny(op.PurgeProject{Reviewed: plan.Purge, Typed: d.typed()}), target))
		}
		u.openDialog(d)
	})
}

func (t *textBlock) purge(plan api.PurgePlan) {
	t.add(canvas.Bad.Bold("Its home, its settings and its records are deleted. This cannot be undone."))
	t.styledField("Last backup", canvas.Warn.Text(op.LastBackupText(plan)))
	if plan.Accounts > 0 {
		t.styledField("Accounts", canvas.Warn.Text(fmt.Sprintf("%d, with keys and ledgers; positions and resting orders stay at the broker", plan.Accounts)))
	}
	t.field("Home", plan.Project.Home)
	t.field("Size", format.Files(plan.Files, plan.Bytes))
	t.field("Role", plan.Role.Text())
	entries := strings.Join(plan.Entries, ", ")
	if plan.MoreEntries > 0 {
		entries += fmt.Sprintf(" and %d more", plan.MoreEntries)
	}
	t.field("Holds", entries)
	for _, service := range plan.Services {
		t.field("Service", service.String())
	}
	t.field("Stays", strings.Join(slices.Concat(plan.Outside, plan.SetAside), "\n"))
}

func (u *ui) removeMachine(operation op.RemoveMachine, machine origin.Machine) {
	target := origin.Target{Machine: machine}
	u.withPlan(operation, target, func(plan op.Plan) {
		u.openDialog(&confirmDialog{
			title: plan.Question, verb: "remove", confirmed: func() { u.runTask(u.operationTask(op.AsAny(operation), target)) },
			describe: func(text *textBlock) {
				if plan.Clean != nil {
					text.cleaning(*plan.Clean)
				} else {
					text.leftRunning(*plan.Reading)
				}
			},
		})
	})
}

// leftRunning adds what goes on out of sight once a machine is forgotten.
func (t *textBlock) leftRunning(reading origin.Reading) {
	t.add(canvas.Warn.Text("What runs there goes on, out of sight and out of the brake's reach."))
	if reading.Issue != nil {
		t.add(canvas.Bad.Text("What that is is not known, and it may still trade: " + reading.Issue.Message))
	}
	for _, project := range reading.Inventory.Projects {
		standing := fleet.StandingNow(project)
		if standing.IsStopped() && project.Service == nil {
			continue
		}
		text := project.Project.Key + " is " + standing.State.Word()
		if standing.HasRuntime {
			text += ", with trading " + standing.Trading.String()
		}
		if project.Service != nil {
			text += ", and has a service"
		}
		t.add(canvas.Warn.Bold(text))
	}
}

func (t *textBlock) cleaning(plan api.CleanPlan) {
	t.add(canvas.Warn.Text("alicectl's services, history, saved orders and alert destinations there are deleted. No home is."))
	t.blank()
	for _, service := range plan.Services {
		t.field("Service", service.String())
	}
	t.field("Alerts", strings.Join(plan.Alerts, ", "))
	t.field("Schedules", strings.Join(plan.Schedules, ", "))
	t.field("Records", plan.Records)
	t.field("Agents", plan.Agents)
	t.field("Stays", join("\n", strings.Join(plan.Homes, "\n"), plan.Config))
	for _, saved := range plan.Modes {
		t.field("Mode", fmt.Sprintf("%s is saved in %s, so that OpenAlice's own CLI keeps to it too", saved.Mode, saved.Home))
	}
	for _, kept := range plan.Kept {
		t.field("Kept", kept.Path+": "+kept.Reason)
	}
}

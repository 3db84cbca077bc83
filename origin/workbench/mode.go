package workbench

import (
	"context"
	"fmt"
	"slices"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

func (u *ui) chooseMode(s subject) {
	choice := func(mode api.TradingMode, meaning string) option {
		line := canvas.Line{canvas.Plain.Bold(string(mode)).Fit(labelWidth), canvas.Muted.Text(meaning)}
		return option{line: line, chosen: func() { u.confirmMode(s, mode) }}
	}
	u.openDialog(&choiceDialog{
		title: "The mode of " + s.name(), question: "It is " + s.standing.Trading.ModeText() + " now.",
		options: []option{
			choice(api.TradingReadonly, "reads accounts, and places no order"),
			choice(api.TradingLite, "connects to no broker"),
			choice(api.TradingPro, "can place real orders"),
		},
	})
}

func (u *ui) confirmMode(s subject, mode api.TradingMode) {
	operation := op.AsAny(op.SetMode{Mode: mode})
	warning := operation.Describe().Warning
	if mode == api.TradingReadonly && s.standing.Trading.Mode == api.TradingLite {
		warning = "OpenAlice then connects to its brokers, and places no order."
	}
	u.openDialog(&confirmDialog{
		title: fmt.Sprintf("Set %s to %s?", s.name(), mode), verb: "set " + string(mode),
		confirmed: func() { u.runTask(u.operationTask(operation, attended(s.target))) },
		describe: func(text *textBlock) {
			text.add(canvas.Warn.Text(warning))
			text.blank()
			text.stakes(s)
			text.field("Machine", machineText(s.target.Machine))
			text.field("Home", s.target.Selection.Home)
		},
	})
}

func (u *ui) confirmBrakeAll() {
	u.openDialog(&confirmDialog{
		title: "Brake all projects of all machines?", verb: "brake", confirmed: u.brakeAll,
		describe: func(text *textBlock) {
			text.add(canvas.Warn.Bold("This applies to each project that is in pro, running or stopped."))
			text.add(canvas.Warn.Text(op.SetMode{Mode: api.TradingReadonly}.Describe().Warning))
		},
	})
}

func (u *ui) brakeAll() {
	var steps []op.Step
	brake := task{title: "Braking all projects", showResult: func([]string) { u.showBraked(steps) }}
	for _, machine := range u.fleet.snapshot.Machines {
		brake.changes = append(brake.changes, machine.Machine)
	}
	brake.work = func(ctx context.Context, watch api.Watcher) (string, error) {
		watch.Stage("lowering the projects of every machine")
		rollout, err := u.Runner.Brake(ctx, api.TradingReadonly, "", origin.NewOperationID(), func(*op.Rollout) {})
		if err == nil {
			steps = rollout.Steps
		}
		return "", err
	}
	u.runTask(brake)
}

// showBraked names first what may still trade.
func (u *ui) showBraked(steps []op.Step) {
	title := "No project can trade"
	if slices.ContainsFunc(steps, func(step op.Step) bool { return step.Error != nil }) {
		title = "Some projects may still trade"
	}
	u.openDialog(&reportDialog{title: title, describe: func(text *textBlock) {
		for _, step := range steps {
			if step.Error != nil {
				text.add(canvas.Bad.Text("× " + step.Target.Name() + ": " + step.Error.Message))
			}
		}
		for _, step := range steps {
			for _, notice := range step.Notices {
				text.add(canvas.Warn.Text("▲ " + step.Target.Name() + ": " + join("; ", notice.Text, notice.Hint)))
			}
		}
		for _, step := range steps {
			if step.Error == nil && !step.Hidden {
				text.add(canvas.Plain.Text("✓ " + step.Target.Name() + ": " + step.Note))
			}
		}
	}})
}

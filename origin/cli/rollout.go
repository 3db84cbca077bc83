package cli

import (
	"cmp"
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/format"
)

// rollOut makes one change to the whole fleet: it shows the plan, asks, and reports on each target.
func (a *app) rollOut(ctx context.Context, rollout *origin.Rollout) error {
	op, err := origin.NewOperation(a.flags.operationID)
	if err != nil {
		return err
	}
	machines, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	readings, err := a.readFleet(ctx, machines, api.DefaultStatusWait, statusRows)
	if err != nil {
		return err
	}
	rollout.Plan(readings)
	if planned := rollout.Count(origin.StepPlanned); planned > 0 {
		if !a.flags.json || (!a.flags.yes && a.interactive()) {
			for _, line := range append(align(stepRows(rollout, "PLAN")), "") {
				a.errf("%s", line)
			}
		}
		verb := map[origin.Verb]string{origin.VerbUp: "Start", origin.VerbDown: "Stop", origin.VerbRestart: "Restart"}[rollout.Verb]
		if agreed, err := a.confirm(ctx, fmt.Sprintf("%s %s?", verb, format.Count(planned, "project")), false); !agreed {
			return err
		}
		a.origin.Apply(ctx, rollout, op, func(r *origin.Rollout) {
			if a.live && !a.flags.json {
				a.showProgress(align(stepRows(r, "RESULT"))...)
			}
		})
	}
	return a.reportRollout(rollout, op)
}

func stepRows(rollout *origin.Rollout, heading string) [][]string {
	rows := [][]string{{"MACHINE", "PROJECT", heading}}
	for _, step := range rollout.Steps {
		if step.Hidden {
			continue
		}
		text := string(step.State) + ": " + step.Note
		switch step.State {
		case origin.StepPlanned:
			text = fmt.Sprintf("%s (now %s)", rollout.Verb, step.Status.Class)
		case origin.StepRunning:
			text = cmp.Or(step.Note, string(rollout.Verb)) + "..."
		case origin.StepDone:
			text = step.Note
			if web := step.Status.Endpoints.Web; web != "" {
				text += fmt.Sprintf(", provider %s, %s", step.Status.Provider.Kind, web)
			}
		case origin.StepFailed:
			text = "failed: " + string(step.Error.Code)
		}
		rows = append(rows, []string{step.Target.Machine.Selector(), cmp.Or(step.Target.Selection.Project, "-"), text})
	}
	return rows
}

type jsonStep struct {
	jsonTarget
	State       origin.StepState `json:"state"`
	Note        string           `json:"note,omitempty"`
	OperationID string           `json:"operationId,omitempty"`
	Status      *api.Status      `json:"status"`
	Error       *jsonError       `json:"error,omitempty"`
	Warnings    []warning        `json:"warnings,omitempty"`
}

type jsonRollout struct {
	Targets     []jsonStep `json:"targets"`
	OperationID string     `json:"operationId"`
	NextActions []string   `json:"nextActions"`
}

func (a *app) reportRollout(rollout *origin.Rollout, op origin.Operation) error {
	result := jsonRollout{Targets: []jsonStep{}, OperationID: op.ID, NextActions: []string{}}
	for _, step := range rollout.Steps {
		row := jsonStep{
			jsonTarget: targetJSON(step.Target),
			State:      step.State, Note: step.Note, OperationID: step.OperationID, Status: step.Status, Error: a.describeError(step.Error, step.Target),
		}
		for _, notice := range step.Notices {
			row.Warnings = append(row.Warnings, a.describe(notice.Text, notice.Advice, step.Target))
		}
		if result.Targets = append(result.Targets, row); row.Error != nil {
			result.NextActions = append(result.NextActions, row.Error.NextActions...)
		}
	}
	var failure *fault.Error
	if failed, held := rollout.Count(origin.StepFailed), rollout.Count(origin.StepHeld); failed+held > 0 {
		failure = fault.Errorf(fault.CodeFleet, "%s --all: %d done, %d failed, %d not attempted", rollout.Verb, rollout.Count(origin.StepDone), failed, held)
	}

	switch {
	case a.flags.json && failure == nil:
		return emit(a, result)
	case a.flags.json:
		// A failure is an envelope on standard error; this one also says how each target fared.
		return cmp.Or[error](writeJSON(a, a.stderr, envelope[jsonRollout]{
			SchemaVersion: 1, Command: a.command, Result: &result, Error: a.describeError(failure, a.target), Warnings: a.takeWarnings(),
		}), exitStatus(1))
	}
	a.table(stepRows(rollout, "RESULT"))
	for i, step := range rollout.Steps {
		for _, w := range result.Targets[i].Warnings {
			a.explain("warning: "+targetText(step.Target)+": ", w, nil)
		}
		if step.Error != nil {
			a.explainAbout(step.Target, step.Error)
		}
	}
	if failure != nil {
		return failure
	}
	return nil
}

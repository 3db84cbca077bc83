package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

// rollOut makes one change to the whole fleet: it shows the plan, asks, and reports on each target.
func rollOut[R any](ctx context.Context, a *app, operation op.FleetOperation[R], batch int) error {
	readings, err := a.readForRollout(ctx, true)
	if err != nil {
		return err
	}
	rollout := op.PlanRollout(operation, readings)
	rollout.Batch = batch
	if err := a.confirmRollout(ctx, rollout); err != nil {
		return err
	}
	return a.runRollout(ctx, rollout)
}

// readForRollout reads the fleet. A machine whose logins keep being refused is tried again only for a change.
func (a *app) readForRollout(ctx context.Context, changes bool) ([]origin.Reading, error) {
	machines, err := a.fleet(ctx)
	if err != nil {
		return nil, err
	}
	if changes {
		machines = origin.Urgent(machines)
	}
	return a.readFleet(ctx, machines, api.DefaultStatusWait, statusRows)
}

func (a *app) confirmRollout(ctx context.Context, rollout *op.Rollout) error {
	planned := rollout.Count(op.StepPlanned)
	if planned == 0 {
		return nil
	}
	if a.showsPlan() {
		for _, line := range append(align(stepRows(rollout, "PLAN")), "") {
			a.errf("%s", line)
		}
	}
	return a.require(ctx, fmt.Sprintf("%s %s?", rollout.Operation.Describe().Verb, format.Count(planned, "project")), false)
}

func (a *app) runRollout(ctx context.Context, rollout *op.Rollout) error {
	rollout.Idle = a.flags.idle
	a.runner().RollOut(ctx, rollout, a.operation, func() { a.showRollout(rollout) })
	return a.reportRollout(rollout)
}

func (a *app) showRollout(rollout *op.Rollout) {
	if a.live && !a.flags.json {
		a.showProgress(align(stepRows(rollout, "RESULT"))...)
	}
}

func stepRows(rollout *op.Rollout, heading string) [][]string {
	command := rollout.Operation.Describe().Command
	rows := [][]string{{"MACHINE", "PROJECT", heading}}
	for _, step := range rollout.Steps {
		if step.Hidden {
			continue
		}
		text := string(step.State) + ": " + step.Note
		switch step.State {
		case op.StepPlanned:
			text = fmt.Sprintf("%s (now %s)", strings.TrimSpace(command+" "+step.Note), fleet.RuntimeState(*step.Status).Word())
		case op.StepRunning:
			text = cmp.Or(step.Note, command) + "..."
		case op.StepDone:
			text = step.Note
			if status := step.Status; status != nil && status.Endpoints.Web != "" {
				text += fmt.Sprintf(", provider %s, %s, trading %s", status.Provider.Kind, status.Endpoints.Web, health.TradingOf(*status))
			}
		case op.StepFailed:
			text = "failed: " + string(step.Error.Code)
		}
		rows = append(rows, []string{step.Target.Machine.Selector(), cmp.Or(step.Target.Selection.Project, "-"), text})
	}
	return rows
}

type jsonStep struct {
	jsonTarget
	State       op.StepState `json:"state"`
	Note        string       `json:"note,omitempty"`
	OperationID string       `json:"operationId,omitempty"`
	File        string       `json:"file,omitempty"`
	Status      *api.Status  `json:"status"`
	Error       *jsonError   `json:"error,omitempty"`
	Warnings    []warning    `json:"warnings,omitempty"`
}

type jsonRollout struct {
	Targets     []jsonStep `json:"targets"`
	OperationID string     `json:"operationId"`
	NextActions []string   `json:"nextActions"`
}

func (a *app) reportRollout(rollout *op.Rollout) error {
	result := jsonRollout{Targets: []jsonStep{}, OperationID: a.operation.String(), NextActions: []string{}}
	for _, step := range rollout.Steps {
		row := jsonStep{
			jsonTarget: targetJSON(step.Target), State: step.State, Note: step.Note, OperationID: step.OperationID,
			File: step.File, Status: step.Status, Error: a.describeError(step.Error, step.Target),
		}
		for _, notice := range step.Notices {
			row.Warnings = append(row.Warnings, a.describe(notice.Text, notice.Advice, step.Target))
		}
		result.Targets = append(result.Targets, row)
		if row.Error != nil {
			result.NextActions = append(result.NextActions, row.Error.NextActions...)
		}
	}
	var failure error
	if failed, left := rollout.Count(op.StepFailed), rollout.Count(op.StepNotAttempted); failed+left > 0 {
		failure = fault.Errorf(fault.CodeFleet, "%s --all: %d done, %d failed, %d not attempted",
			rollout.Operation.Describe().Command, rollout.Count(op.StepDone), failed, left)
	}

	if a.flags.json {
		return emitOutcome(a, result, failure)
	}
	a.table(stepRows(rollout, "RESULT"))
	for i, step := range rollout.Steps {
		for _, w := range result.Targets[i].Warnings {
			a.explain("warning: "+step.Target.Name()+": ", w, nil)
		}
		if step.Error != nil {
			a.explainAbout(step.Target, step.Error)
		}
	}
	return failure
}

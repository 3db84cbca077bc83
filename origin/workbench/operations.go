package workbench

import (
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

// operationKey gives one of op.Offers its key. Its words come from the operation, and whether it is allowed from the Standing.
type operationKey struct {
	action    fleet.Action
	key       string
	placement placement
}

func operationKeys() []operationKey {
	return []operationKey{
		{fleet.ActionStart, "s", inFooter},
		{fleet.ActionStartUTA, "u", inFooter},
		{fleet.ActionStop, "x X", inFooter},
		{fleet.ActionRestart, "r", inFooter},
		{fleet.ActionBrake, "B", inMenu},
		{fleet.ActionUpdate, "U", inMenu},
		{fleet.ActionForceStop, "K", inMenu},
		{fleet.ActionForceRestart, "F", inMenu},
		{fleet.ActionTakeOver, "T", inMenu},
	}
}

// offeredOperation is for an action that op.Offers has, which a test checks of every operationKey.
func offeredOperation(action fleet.Action, overrides api.Overrides) op.Any {
	operation, _ := op.For(action, overrides)
	return operation
}

func (u *ui) operationBinding(row operationKey, s subject) binding {
	operation := offeredOperation(row.action, u.overridesFor(s.target))
	verb := operation.Describe().Verb
	return bind(row.key, strings.ToLower(verb[:1])+verb[1:], verb+" "+s.name(), func() { u.confirmOperation(operation, s) }).
		disabledBy(s.refusal(row.action)).placed(row.placement)
}

// forcefulKeys lists the allowed keys that end a Runtime by signal, for a project that may be stuck. Otherwise it is "".
func forcefulKeys(s subject) string {
	if !s.standing.Allows(fleet.ActionTakeOver) {
		return ""
	}
	var keys []string
	for _, row := range operationKeys() {
		description := offeredOperation(row.action, api.Overrides{}).Describe()
		if description.Forceful && s.standing.Allows(row.action) {
			keys = append(keys, row.key+" to "+strings.ToLower(description.Verb))
		}
	}
	return "press " + strings.Join(keys, ", ")
}

// confirmOperation runs an operation, after asking if the operation has a warning.
func (u *ui) confirmOperation(operation op.Any, s subject) {
	description := operation.Describe()
	run := func() { u.runTask(u.operationTask(operation, attended(s.target))) }
	if description.Warning == "" {
		run()
		return
	}
	warning := canvas.Warn.Text(description.Warning)
	if description.Forceful {
		warning = canvas.Bad.Bold(description.Warning)
	}
	u.openDialog(&confirmDialog{
		title: description.Verb + " " + s.name() + "?", verb: strings.ToLower(description.Verb), confirmed: run,
		describe: func(text *textBlock) {
			text.add(warning) // first, so that a small screen shows it
			text.blank()
			text.stakes(s)
			text.field("Machine", machineText(s.target.Machine))
			text.field("Project", s.target.Selection.Project)
			text.field("Home", s.target.Selection.Home)
			text.field("Provider", providerText(s.status))
		},
	})
}

// operationTask is taskFor an operation whose value is not needed.
func (u *ui) operationTask(operation op.Any, target origin.Target) task {
	return taskFor(u, operation, target, new(api.None))
}

// taskFor runs an operation, and sets value, which may be read once the task has ended.
// If its outcome is lost, the next try keeps its id, so that it cannot happen twice.
func taskFor[R any](u *ui, operation op.Operation[R], target origin.Target, value *R) task {
	lostID := ""
	work := func(ctx context.Context, watch api.Watcher) (string, error) {
		id, err := origin.ParseOperationID(lostID)
		if err != nil {
			return "", err
		}
		result, err := op.Run(ctx, u.Runner, operation, op.Request{Target: target, ID: id, Watch: watch})
		*value = result.Value
		if fault.CodeOf(err) == fault.CodeOutcomeUnknown {
			lostID = id.String()
		} else if !origin.IsOutage(err) {
			lostID = ""
		}
		return target.Name() + ": " + strings.ReplaceAll(result.Outcome, "-", " "), err
	}
	title := operation.Describe().Doing + " " + target.Name()
	return task{title: title, target: target, changes: []origin.Machine{target.Machine}, work: work}
}

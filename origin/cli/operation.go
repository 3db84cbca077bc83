package cli

import (
	"context"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
)

// declined ends a command with status 0 after the user has said no to its question.
const declined = exitStatus(0)

// perform plans an operation on a.target, asks the plan's question if it has one, and runs the operation.
func perform[R any](ctx context.Context, a *app, operation op.Operation[R]) (R, error) {
	result, err := performForResult(ctx, a, operation)
	return result.Value, err
}

// performForResult is perform for a command that prints the result's Outcome.
func performForResult[R any](ctx context.Context, a *app, operation op.Operation[R]) (op.Result[R], error) {
	plan, err := operation.Plan(ctx, a.origin, a.request())
	if err != nil {
		return op.Result[R]{}, err
	}
	return askAndRun(ctx, a, operation, plan)
}

// performPlanned is perform for a command that has shown the plan itself.
func performPlanned[R any](ctx context.Context, a *app, operation op.Operation[R], plan op.Plan) (R, error) {
	result, err := askAndRun(ctx, a, operation, plan)
	return result.Value, err
}

func askAndRun[R any](ctx context.Context, a *app, operation op.Operation[R], plan op.Plan) (op.Result[R], error) {
	if plan.Question != "" {
		if err := a.require(ctx, plan.Question, plan.Harmless); err != nil {
			return op.Result[R]{}, err
		}
	}
	result, err := op.Run(ctx, a.runner(), operation, a.request())
	a.operation = result.ID
	return result, err
}

// runner asks on a terminal before it interrupts a project. --yes does not answer that question.
func (a *app) runner() op.Runner {
	runner := op.Runner{Origin: a.origin}
	if a.interactive() {
		runner.Confirm = terminal{a.console}.Confirm
	}
	return runner
}

func (a *app) request() op.Request {
	return op.Request{Target: a.target, ID: a.operation, Watch: a.watch, Idle: a.flags.idle}
}

// require is confirm for a command that ends if the answer is no.
func (a *app) require(ctx context.Context, question string, byDefault bool) error {
	agreed, err := a.confirm(ctx, question, byDefault)
	if err == nil && !agreed {
		return declined
	}
	return err
}

// showsPlan reports whether a plan should be printed before its question. Under --json only a person at a terminal needs it.
func (a *app) showsPlan() bool { return !a.flags.json || (!a.flags.yes && a.interactive()) }

// aboutChange is about for the result of an operation.
func (a *app) aboutChange(project string, next ...fault.Action) about {
	result := a.about(project, next...)
	result.OperationID = a.operation.String()
	return result
}

// warnIfUnusedDefault names the machine's other projects, if the command lands on an unused default project only because none was named.
func (a *app) warnIfUnusedDefault(ctx context.Context, command string) error {
	unused, err := a.origin.FindUnusedDefault(ctx, a.target, a.watch)
	a.warnOfUnusedDefault(unused, command)
	return err
}

func (a *app) warnOfUnusedDefault(unused *origin.UnusedDefault, command string) {
	if unused != nil {
		a.warn(a.describeError(unused.Warning(command), a.target).warning)
	}
}

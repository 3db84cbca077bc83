// Package op is the one way for a surface to change anything. An Operation describes, plans and runs one change,
// and a Runner runs it on one target or rolls it out over the fleet.
//
// To add an operation, write a type with the three methods of Operation. A row in Offers then puts it on the
// dashboard and on the relay's control route.
package op

import (
	"cmp"
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/deploy"
	"alicectl/origin/promote"
	"alicectl/origin/transfer"
	"alicectl/probe/health"
)

// Operation is one kind of change, with its parameters. R is what it returns.
type Operation[R any] interface {
	Describe() Description
	// Plan says what Run would do. It changes nothing.
	Plan(ctx context.Context, o *origin.Origin, request Request) (Plan, error)
	// Run makes the change. Surfaces do not call it: they call the package's Run, which also informs the Observer.
	Run(ctx context.Context, o *origin.Origin, request Request) (Result[R], error)
}

// Description is an operation in words, whatever its target.
type Description struct {
	// Command is the words of the command that runs it, such as "down".
	Command string
	// Verb begins a question or labels a button: "Stop". Doing begins a title: "Stopping".
	Verb, Doing string
	// Warning is what the user must agree to before a key or a button runs the operation, or "" if there is no need to ask.
	Warning string
	// Forceful says that it may end processes by signal.
	Forceful bool
	// State is the project's state while the operation runs, or "" if it leaves the Runtime alone.
	State health.State
}

// Request says where an operation is to run.
type Request struct {
	// Target has no Selection for an operation on a whole machine.
	Target origin.Target
	// ID makes the change happen only once. Run makes one up if it is zero.
	ID    origin.OperationID
	Watch api.Watcher
	// Idle says how a planned stop treats orders and tasks. An operation that plans no stop ignores it.
	Idle api.Idle

	inRollout bool
}

// step is the request for one of the several changes that an operation makes.
func (r Request) step(name string) Request {
	r.ID = r.ID.Step(name)
	return r
}

// Plan is what an operation would do to one target.
type Plan struct {
	// Question asks whether to go ahead. It is "" if a command that names the operation is consent enough.
	Question string
	// Harmless says that nothing can be lost, so that the answer is yes by default.
	Harmless bool
	// Service is set by an operation on a service.
	Service *api.ServicePlan
	// Transfer is set by a transfer.
	Transfer *transfer.Plan
	// Promotion is set by a promotion.
	Promotion *promote.Plan
	// Replacement is set by PutBack.
	Replacement *api.Replacement
	// Purge is set by a purge. The removal of a machine sets Clean or, if it leaves the machine as it is, Reading.
	Purge   *api.PurgePlan
	Clean   *api.CleanPlan
	Reading *origin.Reading
	// Deployment is set by a deployment.
	Deployment *deploy.Plan
	// Update and Rollback are set by those operations.
	Update   *api.UpdatePlan
	Rollback *api.RollbackPlan
}

// Result is what an operation did.
type Result[R any] struct {
	Value R
	// Outcome is a word or two, such as "stopped" or "already-running".
	Outcome string
	// Status is the Runtime afterwards, if the operation learnt it.
	Status *api.Status
	// File is one that the operation has written on this machine, even if it has failed.
	File string
	// ID is that of the last attempt, which is not the request's if the user was asked to interrupt.
	ID origin.OperationID
}

// Any is an operation whose caller needs only the Outcome and the Status. It lets one table hold operations of all kinds.
type Any = Operation[api.None]

// AsAny drops an operation's Value.
func AsAny[R any](operation Operation[R]) Any { return withoutValue[R]{operation} }

type withoutValue[R any] struct{ Operation[R] }

func (w withoutValue[R]) Run(ctx context.Context, o *origin.Origin, request Request) (Result[api.None], error) {
	result, err := w.Operation.Run(ctx, o, request)
	return Result[api.None]{Outcome: result.Outcome, Status: result.Status, File: result.File}, err
}

// Observer hears of the operations that a Runner runs.
type Observer interface {
	// Observe is called before an operation. It returns the watcher to use in place of the request's,
	// and a function that is called with the operation's error before its caller hears the result.
	Observe(ctx context.Context, description Description, request Request) (watch api.Watcher, finished func(error))
}

// Runner runs operations. It is safe for concurrent use.
type Runner struct {
	Origin *origin.Origin
	// Observer may be nil.
	Observer Observer
	// Confirm asks whether to interrupt a project that has not become idle. If it is nil, the operation fails with ENOTIDLE.
	Confirm func(ctx context.Context, question string) (bool, error)
}

// Run runs an operation on one target. If the project does not become idle, it asks, and runs the operation again with Interrupt.
func Run[R any](ctx context.Context, runner Runner, operation Operation[R], request Request) (Result[R], error) {
	if request.ID == (origin.OperationID{}) {
		request.ID = origin.NewOperationID()
	}
	result, err := attempt(ctx, runner, operation, request)
	if fault.CodeOf(err) != fault.CodeNotIdle || runner.Confirm == nil {
		return result, err
	}
	question := fmt.Sprintf("On %s, %s.\nGoing ahead drops those orders and ends those tasks. Go ahead?",
		request.Target.Machine.Name(), fault.AsError(err).Message)
	agreed, askErr := runner.Confirm(ctx, question)
	if !agreed {
		return result, cmp.Or(askErr, err)
	}
	// The journal answers the first id with the refusal. This one is derived, so that a repeated command still acts only once.
	request = request.step("interrupt")
	request.Idle.Interrupt = true
	return attempt(ctx, runner, operation, request)
}

func attempt[R any](ctx context.Context, runner Runner, operation Operation[R], request Request) (result Result[R], err error) {
	if runner.Observer != nil {
		var finished func(error)
		request.Watch, finished = runner.Observer.Observe(ctx, operation.Describe(), request)
		defer func() { finished(err) }()
	}
	result, err = operation.Run(ctx, runner.Origin, request)
	result.ID = request.ID
	return result, err
}

// noQuestion is the plan of an operation that has nothing to look up or ask beforehand.
type noQuestion struct{}

// Plan asks nothing.
func (noQuestion) Plan(context.Context, *origin.Origin, Request) (Plan, error) { return Plan{}, nil }

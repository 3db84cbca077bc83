package op

import (
	"context"
	"fmt"

	"alicectl/origin"
)

// AddMachine puts the agent on the target's machine, which is a labelled host, and registers it.
type AddMachine struct{}

// AddedMachine is a machine as it was registered, and how it was reached.
type AddedMachine struct {
	Machine origin.Machine
	Contact origin.Contact
}

// Describe implements Operation.
func (AddMachine) Describe() Description {
	return Description{Command: "machine add", Verb: "Add", Doing: "Adding"}
}

// Plan implements Operation. It fails if the host could not be registered, and does not reach the host.
func (AddMachine) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	host := r.Target.Machine
	question := fmt.Sprintf("Put the agent on %s, and register it as %s?", host.Target, host.Label)
	return Plan{Question: question}, o.CheckMachine(ctx, host)
}

// Run implements Operation.
func (AddMachine) Run(ctx context.Context, o *origin.Origin, r Request) (Result[AddedMachine], error) {
	machine, contact, err := o.AddMachine(ctx, r.Target.Machine, r.Watch)
	return Result[AddedMachine]{Value: AddedMachine{machine, contact}, Outcome: "added"}, err
}

// EditMachine changes the registration of the target's machine. What runs there is not affected.
type EditMachine struct {
	description Description
	outcome     string
	edit        func(context.Context, *origin.Origin, Request) (origin.Machine, error)
}

// RenameMachine changes a machine's label.
func RenameMachine(label string) EditMachine {
	return EditMachine{Description{Command: "machine rename", Verb: "Rename", Doing: "Renaming"}, "renamed",
		func(ctx context.Context, o *origin.Origin, r Request) (origin.Machine, error) {
			return o.RenameMachine(ctx, r.Target.Machine, label)
		}}
}

// EnableMachine lets a machine be reached again.
func EnableMachine() EditMachine {
	return EditMachine{Description{Command: "machine enable", Verb: "Enable", Doing: "Enabling"}, "enabled",
		func(ctx context.Context, o *origin.Origin, r Request) (origin.Machine, error) {
			return o.EnableMachine(ctx, r.Target.Machine, true, r.Watch)
		}}
}

// DisableMachine keeps a machine from being reached.
func DisableMachine() EditMachine {
	return EditMachine{Description{Command: "machine disable", Verb: "Disable", Doing: "Disabling"}, "disabled",
		func(ctx context.Context, o *origin.Origin, r Request) (origin.Machine, error) {
			return o.EnableMachine(ctx, r.Target.Machine, false, r.Watch)
		}}
}

// Describe implements Operation.
func (e EditMachine) Describe() Description { return e.description }

// Plan implements Operation.
func (e EditMachine) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	machine := r.Target.Machine
	return Plan{Question: fmt.Sprintf("%s machine %s (%s)?", e.description.Verb, machine.Label, machine.Target)}, nil
}

// Run implements Operation.
func (e EditMachine) Run(ctx context.Context, o *origin.Origin, r Request) (Result[origin.Machine], error) {
	machine, err := e.edit(ctx, o, r)
	return Result[origin.Machine]{Value: machine, Outcome: e.outcome}, err
}

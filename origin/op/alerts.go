package op

import (
	"context"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/notify"
)

// alertTestLimit covers a test, with its waits for a service that is throttling.
const alertTestLimit = time.Minute

// AddAlert has the target's machine send a test to a URL, and save it as a destination if that arrives.
// Run again with the same Name, it replaces the URL.
type AddAlert struct {
	Name string
	// URL is a secret.
	URL string
	// Format is "" to go by the URL.
	Format api.AlertFormat
}

// Describe implements Operation.
func (AddAlert) Describe() Description {
	return Description{Command: "alerts add", Verb: "Add", Doing: "Adding"}
}

// Plan implements Operation. It checks the name and the URL, and reaches no machine.
func (a AddAlert) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	return Plan{}, a.Check([]origin.Machine{r.Target.Machine})
}

// Check says why the destination cannot be added to all of these machines.
func (a AddAlert) Check(machines []origin.Machine) error {
	if err := api.CheckAlertName(a.Name); err != nil {
		return err
	}
	destination, err := notify.Parse(a.URL, a.Format)
	if err != nil {
		return err
	}
	if destination.Format == api.FormatHeartbeat && len(machines) > 1 {
		return fault.Errorf(fault.CodeUsage, "a heartbeat cannot be shared, because the pings of one machine would hide the silence of another").
			WithHint("make a check for each machine, and add each with --machine")
	}
	return nil
}

// Run implements Operation.
func (a AddAlert) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.AlertSetup], error) {
	params := api.AddAlertParams{Name: a.Name, URL: a.URL, Format: a.Format, Machine: lastingSelector(ctx, o, r.Target.Machine)}
	setup, err := origin.Change(ctx, o, r.Target.Machine, api.MethodAddAlert, params, alertTestLimit, r.ID, r.Watch)
	return alertResult(setup), err
}

// lastingSelector is the machine's key, which outlasts a rename, unless another machine's label would be matched first.
func lastingSelector(ctx context.Context, o *origin.Origin, machine origin.Machine) string {
	if found, err := o.Machine(ctx, machine.Key); err == nil && found.Key != machine.Key {
		return machine.Selector()
	}
	return machine.Key
}

func alertResult(setup api.AlertSetup) Result[api.AlertSetup] {
	result := Result[api.AlertSetup]{Value: setup}
	if len(setup.Destinations) > 0 {
		result.Outcome = string(setup.Destinations[0].Outcome)
	}
	return result
}

// TestAlerts has the target's machine send a test to one destination or, with no Name, to all.
// If any fails so does the operation, whose Value still says how each fared.
type TestAlerts struct {
	noQuestion
	Name string
}

// Describe implements Operation.
func (TestAlerts) Describe() Description {
	return Description{Command: "alerts test", Verb: "Test", Doing: "Testing"}
}

// Run implements Operation.
func (t TestAlerts) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.AlertSetup], error) {
	result, err := changeAlerts(ctx, o, r, api.MethodTestAlerts, t.Name)
	var failures []string
	for _, destination := range result.Value.Destinations {
		if destination.Outcome == api.AlertFailed {
			failures = append(failures, destination.Name+": "+destination.Failure)
		}
	}
	if len(failures) > 0 {
		err = fault.Errorf(api.CodeAlert, "the test did not reach %s", strings.Join(failures, "; nor ")).
			WithHint("to give a destination a new URL, add it again under the same name")
	}
	return result, err
}

// RemoveAlert has the target's machine forget a destination.
type RemoveAlert struct {
	noQuestion
	Name string
}

// Describe implements Operation.
func (RemoveAlert) Describe() Description {
	return Description{Command: "alerts remove", Verb: "Remove", Doing: "Removing"}
}

// Run implements Operation.
func (d RemoveAlert) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.AlertSetup], error) {
	return changeAlerts(ctx, o, r, api.MethodRemoveAlert, d.Name)
}

// changeAlerts fails with CodeNotFound if the machine has no destination to act on.
func changeAlerts(
	ctx context.Context, o *origin.Origin, r Request, method api.Method[api.AlertParams, api.AlertSetup], name string,
) (Result[api.AlertSetup], error) {
	if err := api.CheckAlertName(name); name != "" && err != nil {
		return Result[api.AlertSetup]{}, err
	}
	setup, err := origin.Change(ctx, o, r.Target.Machine, method, api.AlertParams{Name: name}, alertTestLimit, r.ID, r.Watch)
	switch {
	case err != nil || len(setup.Destinations) > 0:
	case name == "":
		err = fault.Errorf(api.CodeNotFound, "%s has no alert destination", r.Target.Machine.Name()).Try(fault.Command("help", "alerts", "add"))
	default:
		err = fault.Errorf(api.CodeNotFound, "%s has no alert destination named %s", r.Target.Machine.Name(), name).
			Try(fault.OnMachine("alerts", "list"))
	}
	return alertResult(setup), err
}

// ChangeFleetAlerts runs one of the operations on alerts on every machine. A machine that has no destination
// to act on has not failed, unless none has one.
func (runner Runner) ChangeFleetAlerts(
	ctx context.Context, operation Operation[api.AlertSetup], machines []origin.Machine, id origin.OperationID,
) ([]origin.MachineAlerts, error) {
	answers, err := runner.Origin.FleetAlerts(ctx, machines, func(ctx context.Context, machine origin.Machine, watch api.Watcher) (api.AlertSetup, error) {
		request := Request{Target: origin.Target{Machine: machine}, ID: id.Step(machine.Key), Watch: watch}
		result, err := Run(ctx, runner, operation, request)
		return result.Value, err
	})
	if slices.ContainsFunc(answers, func(answer origin.MachineAlerts) bool { return len(answer.Destinations) > 0 }) {
		for i, answer := range answers {
			if answer.Issue != nil && answer.Issue.Code == api.CodeNotFound {
				answers[i].Issue = nil
			}
		}
	}
	return answers, err
}

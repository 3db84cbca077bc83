package op

import (
	"context"
	"fmt"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/transfer"
	"alicectl/probe/health"
)

// Transfer moves the target project to a new home. If it fails or is interrupted, running it again sends only what is missing.
type Transfer struct {
	// Params need no From, which is the target.
	Params transfer.Request
	// Reviewed is the plan that the user agreed to. If it is nil, Run makes one.
	Reviewed *transfer.Plan
}

// Describe implements Operation.
func (Transfer) Describe() Description {
	return Description{Command: "project transfer", Verb: "Transfer", Doing: "Transferring"}
}

// Plan implements Operation.
func (t Transfer) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	t.Params.From = r.Target
	plan, err := transfer.NewPlan(ctx, o, t.Params, r.Watch)
	question := "Transfer %s to %s?"
	if plan.SourceRunning {
		question = "Stop %s and transfer it to %s?"
	}
	return Plan{Question: fmt.Sprintf(question, targetName(r.Target), t.Params.To.Name()), Transfer: &plan}, err
}

// Run implements Operation. If it fails after the project has arrived, its Value has the receipt.
func (t Transfer) Run(ctx context.Context, o *origin.Origin, r Request) (result Result[transfer.Result], err error) {
	if t.Reviewed == nil {
		plan, err := t.Plan(ctx, o, r)
		if err != nil {
			return result, err
		}
		t.Reviewed = plan.Transfer
	}
	done, err := transfer.Apply(ctx, o, *t.Reviewed, r.Idle, r.Watch)
	if err != nil {
		return result, err
	}
	request := done.Plan.Request()
	o.RememberProject(request.To, done.Project.Key)
	arrived := Request{Target: origin.Target{Machine: request.To, Selection: done.Project.Selection()}, Watch: r.Watch}
	switch {
	case request.Start && done.Source.StoppedByOther:
		r.Watch.Important(fault.Advice{Next: []fault.Action{done.Plan.Command()}},
			"project %s was stopped during the transfer, and not by it, so its copy is not started", done.Plan.Source.Key)
	case request.Start:
		err = startArrived(ctx, o, &done, arrived)
	}
	followDefault(ctx, o, &done, arrived)
	if err == nil {
		err = transfer.CarrySchedule(ctx, o, done, r.Watch)
	}
	if failure := done.Source.ResumeError; failure != nil && err == nil {
		err = fault.Wrap(failure, "the copy has arrived")
	}
	return Result[transfer.Result]{Value: done, Outcome: "transferred"}, err
}

// startArrived starts the new project as its source ran. If it can have no service, it is better running without one.
func startArrived(ctx context.Context, o *origin.Origin, done *transfer.Result, arrived Request) (err error) {
	runner, name := Runner{Origin: o}, targetName(arrived.Target)
	var serviceErr error
	if done.Plan.Service {
		_, serviceErr = Run(ctx, runner, InstallService(api.ServiceParams{}), arrived)
	}
	if !done.Plan.Service || serviceErr != nil {
		_, err = Run(ctx, runner, Start{}, arrived)
	}
	done.Started = err == nil
	var failure *fault.Error
	switch {
	case err != nil:
		failure = fault.Wrap(err, "the project has moved to %s, and is not running there", name)
	case serviceErr != nil:
		failure = fault.Wrap(serviceErr, "the project runs as %s, but its service could not be set up there", name)
	default:
		return nil
	}
	failure.Next = []fault.Action{done.Plan.Command()} // the destination's own would be given the source's selectors
	return failure
}

// followDefault moves a Default that names the source, if the move includes the start. Otherwise it says how.
func followDefault(ctx context.Context, o *origin.Origin, done *transfer.Result, arrived Request) {
	request := done.Plan.Request()
	pair, _, err := o.Default(ctx)
	if err != nil || done.Plan.SourceStays || !o.IsProject(ctx, pair, request.From.Machine, done.Plan.Source.Key) {
		return
	}
	use := fault.Advice{Next: []fault.Action{fault.Command("project", "use", targetName(arrived.Target))}}
	if request.Start {
		if _, _, err = o.Use(ctx, arrived.Target, arrived.Watch); err != nil {
			arrived.Watch.Notice(use, "the Default is still %s: %v", pair, err)
		}
		done.DefaultMoved = err == nil
	} else if done.Plan.RetiresSource {
		arrived.Watch.Notice(use, "the Default is still %s, which is now retired", pair)
	}
}

// Backup writes the target project's home to a file on this machine.
type Backup struct {
	noQuestion
	// Params need no From, which is the target.
	Params transfer.BackupRequest
}

// Describe implements Operation.
func (Backup) Describe() Description {
	return Description{Command: "project backup", Verb: "Back up", Doing: "Backing up"}
}

// Run implements Operation.
func (b Backup) Run(ctx context.Context, o *origin.Origin, r Request) (Result[transfer.BackupResult], error) {
	b.Params.From, b.Params.Idle = r.Target, r.Idle
	done, err := transfer.Backup(ctx, o, b.Params, r.Watch)
	return Result[transfer.BackupResult]{Value: done, Outcome: "backed up to " + done.File, File: done.File}, err
}

// SkipReason implements FleetOperation.
func (Backup) SkipReason(project api.ProjectStatus) string {
	if project.Project.Unused {
		return "never used"
	}
	return ""
}

// Rollout is PlanRollout for a backup. It also tries a project whose status failed, as it does on a read-only disk. The
// backups take turns, since they share this machine's disk and each passphrase takes much memory; none is stopped by another's failure.
func (b Backup) Rollout(readings []origin.Reading) *Rollout { return backupRollout(b, readings) }

func backupRollout[R any](b FleetOperation[R], readings []origin.Reading) *Rollout {
	readings = slices.Clone(readings)
	for i := range readings {
		projects := slices.Clone(readings[i].Inventory.Projects)
		for j := range projects {
			if projects[j].Error != nil {
				projects[j].Error, projects[j].Status.Class = nil, api.Class(health.Unknown)
			}
		}
		readings[i].Inventory.Projects = projects
	}
	rollout := PlanRollout(b, readings)
	rollout.AtOnce = 1
	return rollout
}

// Restore makes a new project on the target's machine from a backup.
type Restore struct {
	noQuestion
	// Params need no To, which is the target's machine.
	Params transfer.RestoreRequest
}

// Describe implements Operation.
func (Restore) Describe() Description {
	return Description{Command: "project restore", Verb: "Restore", Doing: "Restoring"}
}

// Run implements Operation.
func (s Restore) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.TransferResult], error) {
	s.Params.To = r.Target.Machine
	restored, err := transfer.Restore(ctx, o, s.Params, r.Watch)
	if err == nil {
		o.RememberProject(s.Params.To, restored.Project.Key)
	}
	return Result[api.TransferResult]{Value: restored, Outcome: "restored"}, err
}

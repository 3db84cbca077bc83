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

// Run implements Operation. It stops a running source, and does not start it again even if the transfer fails.
func (t Transfer) Run(ctx context.Context, o *origin.Origin, r Request) (result Result[transfer.Result], err error) {
	if t.Reviewed == nil {
		plan, err := t.Plan(ctx, o, r)
		if err != nil {
			return result, err
		}
		t.Reviewed = plan.Transfer
	}
	plan := *t.Reviewed
	if err := api.Blocked(plan.Blockers); err != nil {
		return result, err
	}
	if plan.SourceRunning {
		stop := Stop{Params: api.StopParams{Planned: &r.Idle}}
		if _, err := Run(ctx, Runner{Origin: o}, stop, Request{Target: r.Target, Watch: r.Watch}); err != nil {
			return result, err
		}
		defer func() {
			if err != nil {
				advice := fault.Advice{Next: []fault.Action{fault.OnProject("status")}}
				r.Watch.Notice(advice, "project %s was stopped for the transfer, and has not been started again", t.Reviewed.Source.Key)
			}
		}()
		if plan, err = transfer.PlanAfterStop(ctx, o, plan, r.Watch); err != nil {
			return result, err
		}
	}
	done, err := transfer.Apply(ctx, o, plan, r.Watch)
	done.SourceStopped = t.Reviewed.SourceRunning
	if err == nil {
		o.RememberProject(t.Params.To, done.Project.Key)
	}
	return Result[transfer.Result]{Value: done, Outcome: "transferred"}, err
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
func (b Backup) Rollout(readings []origin.Reading) *Rollout {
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

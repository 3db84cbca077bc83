package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
	"alicectl/probe/format"
)

// updateFlags are those of update that are not part of the operation.
type updateFlags struct {
	check, plan bool
	batch       int
}

func (a *app) updateCommand() *ffcli.Command {
	var update op.Update
	var given updateFlags
	flags := a.flagSet().selectors().all().yes().idle().operation().json().
		text(&update.Wanted.Archive, "archive", "use this `FILE`: OpenAlice's archive or its npm package").
		toggle(&given.check, "check", "only say whether there is a newer release").
		toggle(&given.plan, "plan", "only say what would be done").
		number(&given.batch, "batch", 1000, "with --all, update this `NUMBER` of projects at a time after the first (default 1)").
		wait(&update.Wait, api.DefaultProbationWait, "for the new release to be up with its accounts")
	flags.seconds("probation", "for which the new release must stay healthy", api.DefaultProbation, 100*time.Millisecond, api.MaxProbation,
		func(probation time.Duration) { update.Probation = probation })
	return a.define(spec{
		name: "update", arguments: "[VERSION]", summary: "Move a project to a newer OpenAlice, and back if that fails",
		details: `Install a release, wait until the project is idle, take a snapshot of its data, and try the release in a
mode that cannot trade. If it stays healthy with all its accounts, the project gets its mode back. If not, release and data
both go back. The machine sees this through even if the link is lost. Without a VERSION it is the newest of the project's channel.

With --all, the release is put on every machine first. One project is updated, then the rest a batch at a time, until one fails.`,
		examples: []string{"update --check", "update", "update 0.95.0 --project box/lab --plan", "update --all --batch 2"},
		flags:    choice(flags, &update.Wanted.Channel, "channel", "the series of releases", api.ChannelStable, api.ChannelBeta, api.ChannelDev),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 {
				update.Wanted.Version = arguments[0]
			}
			switch err := update.Wanted.Check(); {
			case err != nil:
				return fault.AsError(err).WithHint("leave VERSION out for the newest release; --project takes a project, and --archive a file")
			case given.check && given.plan:
				return a.usage("--check does not go with --plan")
			case a.flags.all:
				return a.updateAll(ctx, update, given)
			case given.batch != 0:
				return a.usage("--batch goes with --all")
			}
			return a.onTarget(ctx, func() error { return a.update(ctx, update, given) })
		},
	})
}

func (a *app) update(ctx context.Context, update op.Update, given updateFlags) error {
	if err := a.warnIfUnusedDefault(ctx, "update"); err != nil {
		return err
	}
	if !given.check && !given.plan {
		moved, err := performPlanned(ctx, a, update, op.Plan{})
		if err != nil {
			return err
		}
		return a.reportMoved(moved)
	}
	status, err := update.ResolveFor(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	project := api.ProjectStatus{StatusResult: api.StatusResult{Status: status}}
	step := op.Step{Target: a.target, Status: &status, Note: update.SkipReason(project)}
	step.Target.Selection.Project = cmp.Or(status.AliceProject.Key, step.Target.Selection.Project)
	if given.check {
		return a.reportCheck(update, []op.Step{step})
	}
	plan, err := update.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			Version string          `json:"version"`
			Plan    *api.UpdatePlan `json:"plan"`
			about
		}{update.Source.Version, plan.Update, a.about(status.AliceProject.Key)})
	}
	a.printf("Project %s: %s.", step.Target.Name(), updatePlanText(*plan.Update, update.Source.Version))
	a.field("Accounts that it must keep", strings.Join(plan.Update.Accounts, ", "))
	a.field("Release notes", update.Source.NotesURL)
	return nil
}

func updatePlanText(plan api.UpdatePlan, version string) string {
	switch {
	case plan.Outcome == api.UpdateNoData || plan.From == nil:
		return "it has not run OpenAlice, and starts on the machine's current release"
	case plan.Outcome == api.UpdateUpToDate:
		return "already on " + plan.From.Version
	}
	then := "leave it stopped"
	if plan.Running {
		then = "run it in " + string(plan.Mode)
	}
	return fmt.Sprintf("from %s to %s; snapshot %s; try it in %s, then %s",
		plan.From.Version, version, format.Files(plan.Snapshot.Files, plan.Snapshot.Bytes), plan.ProbationMode, then)
}

func (a *app) updateAll(ctx context.Context, update op.Update, given updateFlags) error {
	readings, err := a.readForRollout(ctx, !given.check && !given.plan)
	if err != nil {
		return err
	}
	var projects []api.Status
	for _, reading := range readings {
		for _, project := range reading.Inventory.Projects {
			projects = append(projects, project.Status)
		}
	}
	if err := update.Resolve(ctx, a.origin, projects, a.watch); err != nil {
		return err
	}
	rollout := op.PlanRollout(update, readings)
	rollout.Batch = max(given.batch, 1)
	switch {
	case given.check:
		return a.reportCheck(update, rollout.Steps)
	case given.plan:
		a.planUpdates(ctx, update, rollout)
		return a.reportRollout(rollout)
	}
	for i, step := range rollout.Steps {
		if step.State == op.StepPlanned && update.HasNews(step.Status.Release) {
			rollout.Steps[i].Note = "from " + step.Status.Release.Version + " to " + update.Source.Version
		}
	}
	if err := a.confirmRollout(ctx, rollout); err != nil {
		return err
	}
	if err := update.Stage(ctx, a.runner(), rollout, a.request()); err != nil {
		return err
	}
	return a.runRollout(ctx, rollout)
}

// planUpdates puts each project's plan in its step, or fails the step as the update would.
func (a *app) planUpdates(ctx context.Context, update op.Update, rollout *op.Rollout) {
	for i := range rollout.Steps {
		step := &rollout.Steps[i]
		if step.State != op.StepPlanned {
			continue
		}
		if plan, err := update.Plan(ctx, a.origin, op.Request{Target: step.Target, Watch: a.watch}); err != nil {
			step.State, step.Error = op.StepFailed, fault.AsError(err)
		} else {
			step.Note = updatePlanText(*plan.Update, update.Source.Version)
		}
	}
}

type jsonChecked struct {
	jsonTarget
	Release   *api.ProjectRelease `json:"release"`
	Available bool                `json:"updateAvailable"`
	Error     *jsonError          `json:"error,omitempty"`
}

// reportCheck fails only if a machine or a project could not be read.
func (a *app) reportCheck(update op.Update, steps []op.Step) error {
	rows, checked := [][]string{{"MACHINE", "PROJECT", "VERSION", "UPDATE"}}, []jsonChecked{}
	var failure error
	for _, step := range steps {
		one := jsonChecked{jsonTarget: targetJSON(step.Target), Error: a.describeError(step.Error, step.Target)}
		version, text := "-", step.Note
		if step.Status != nil && step.Status.Release != nil {
			one.Release, version = step.Status.Release, step.Status.Release.Version
			one.Available = step.Note == "" && update.HasNews(one.Release)
		}
		if one.Available {
			text = update.Source.Version + " is available"
		} else if text == "" {
			text = "already on " + version
		}
		if step.Error != nil {
			text, failure = "failed: "+step.Error.Message, exitStatus(1)
		}
		if !step.Hidden {
			checked = append(checked, one)
			rows = append(rows, []string{step.Target.Machine.Selector(), cmp.Or(step.Target.Selection.Project, "-"), version, text})
		}
	}
	if a.flags.json {
		return cmp.Or(emit(a, struct {
			Version  string        `json:"version"`
			Channel  api.Channel   `json:"channel,omitempty"`
			NotesURL string        `json:"releaseNotesUrl,omitempty"`
			Targets  []jsonChecked `json:"targets"`
		}{update.Source.Version, update.Source.Channel, update.Source.NotesURL, checked}), failure)
	}
	a.table(rows)
	a.field("Release notes", update.Source.NotesURL)
	return failure
}

// reportMoved reports an update or a rollback.
func (a *app) reportMoved(moved api.Updated) error {
	status := moved.Status
	if a.flags.json {
		return emit(a, struct {
			api.Updated
			about
		}{moved, a.aboutChange(status.AliceProject.Key)})
	}
	verb := map[api.UpdateOutcome]string{
		api.UpdateDone: "Updated", api.Abandoned: "Left",
		api.RolledBack: "Rolled back", api.RolledBackWithData: "Rolled back", api.RolledBackData: "Rolled back",
	}[moved.Outcome]
	if verb == "" {
		a.printf("Project %s was not changed: %s.", status.AliceProject.Key, moved.Text())
	} else {
		a.printf("%s project %s %s.", verb, status.AliceProject.Key, moved.Text())
		a.field("State", standingOf(api.StatusResult{Status: status}).State.Word())
		a.drawTrading(status)
	}
	if moved.Interruption > 0 {
		a.field("Interrupted for", moved.Interruption.Round(100*time.Millisecond).String())
	}
	a.field("Snapshot", moved.Snapshot)
	a.field("Replaced files", moved.Aside)
	a.field("Removed releases", strings.Join(moved.Pruned, ", "))
	if moved.MadeCurrent {
		a.printf("The machine's current release has moved with it.")
	} else if len(moved.WaitingFor) > 0 {
		a.printf("The machine's current release has not moved, because of %s. Until it does, start projects only with alicectl.",
			strings.Join(moved.WaitingFor, ", "))
	}
	return nil
}

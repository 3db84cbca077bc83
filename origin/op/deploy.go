package op

import (
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/deploy"
	"alicectl/origin/install"
)

// Deploy takes the target's machine, which may be a labelled host, to a guarded project. It runs the other operations,
// and only those that are missing. It never stops a Runtime, and never moves a project to another release.
type Deploy struct {
	Wanted deploy.Wanted
	// Source is that of the plan which the user agreed to, so that the release is the one it named. It may be nil.
	Source *install.Source
}

// Deployed is what Deploy did. After a failure it has the Target and what was Done.
type Deployed struct {
	Target origin.Target
	Done   []deploy.Planned
	// Notes say what was left as it is.
	Notes []string
	deploy.Account
}

// Describe implements Operation.
func (Deploy) Describe() Description {
	return Description{Command: "deploy", Verb: "Deploy", Doing: "Deploying"}
}

// Plan implements Operation. It does not reach a host that is not registered, since that would take putting the agent there.
func (d Deploy) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	work := &deployment{Deploy: d, origin: o, request: r}
	err := work.check(ctx)
	if err != nil {
		return Plan{}, err
	}
	if r.Target.Machine.Key == "" {
		work.facts.HasDefault = deploy.HasDefault(ctx, o)
		err = work.decide(ctx)
	} else {
		err = work.survey(ctx)
	}
	plan := Plan{Deployment: &work.plan}
	if len(work.plan.Steps) > 0 {
		plan.Question = "Go ahead?"
	}
	return plan, err
}

// Run implements Operation. It looks at the machine afresh, and before its first change refuses what could not work.
func (d Deploy) Run(ctx context.Context, o *origin.Origin, r Request) (Result[Deployed], error) {
	r.Target, r.Watch = d.Wanted.On(r.Target.Machine), r.Watch.Serialized()
	work := &deployment{Deploy: d, origin: o, request: r, done: []deploy.Planned{}}
	account, err := work.run(ctx)
	result := Result[Deployed]{Value: Deployed{Target: work.request.Target, Done: work.done, Notes: work.plan.Notes, Account: account}}
	if err != nil {
		return result, err
	}
	result.Outcome, result.Status = "deployed", &account.Status
	if len(work.done) == 0 {
		result.Outcome = "unchanged"
	}
	return result, nil
}

// deployment is one call of Plan or Run.
type deployment struct {
	Deploy
	origin  *origin.Origin
	request Request
	facts   deploy.Facts
	plan    deploy.Plan
	done    []deploy.Planned
}

func (d *deployment) machine() origin.Machine { return d.request.Target.Machine }

// check reaches no machine.
func (d *deployment) check(ctx context.Context) error {
	if err := d.Wanted.Check(); err != nil {
		return err
	}
	if _, err := d.origin.Path(d.machine(), d.Wanted.Home); err != nil || d.machine().Key != "" {
		return err
	}
	return d.origin.CheckMachine(ctx, d.machine())
}

func (d *deployment) survey(ctx context.Context) (err error) {
	if d.machine().Key == "" { // its error names the SSH alias that may have been meant
		if _, err := d.origin.Greet(ctx, d.machine(), d.request.Watch); err != nil {
			return err
		}
	}
	if d.facts, err = deploy.Survey(ctx, d.origin, d.machine(), d.Wanted, d.request.Watch); err != nil {
		return err
	}
	if err := d.decide(ctx); err != nil {
		return err
	}
	if d.plan.ChoosesRelease || (d.plan.Has(deploy.InstallRelease) && d.facts.Installation.Current == "") {
		if err := d.Source.Check(d.facts.Installation, d.machine()); err != nil {
			return err
		}
	}
	if d.plan.Has(deploy.InstallService) {
		return d.checkService(ctx)
	}
	return nil
}

// decide makes the plan from the facts. It asks the download server only for a release that the user named, or that the machine needs.
func (d *deployment) decide(ctx context.Context) (err error) {
	needed := d.facts.Surveyed && d.facts.Installation.Current == "" && slices.Contains(deploy.Decide(d.facts, d.Wanted), deploy.InstallRelease)
	if d.Source == nil && (needed || d.Wanted.NamesRelease()) {
		if d.Source, err = install.Resolve(ctx, d.origin, d.Wanted.Release, d.request.Watch); err != nil {
			return err
		}
	}
	d.plan = deploy.NewPlan(d.facts, d.machine(), d.Wanted, d.Source)
	return nil
}

// checkService finds out, before anything is uploaded, whether the account can have a service at all.
// Any other objection may be one that the steps remove, so it is left to the install itself.
func (d *deployment) checkService(ctx context.Context) error {
	target := d.Wanted.On(d.machine())
	if d.facts.Project == nil {
		target.Selection = api.Selection{Home: origin.UsualHome(d.Wanted.Key), Exact: true}
	}
	_, err := d.origin.PlanService(ctx, target, origin.InstallService(), api.ServiceParams{Detached: d.Wanted.Detached}, nil)
	switch fault.CodeOf(err) {
	case fault.CodeUsage:
		return serviceRefusal(err, d.machine().Name())
	case api.CodeServiceManager:
		return err
	default:
		return nil
	}
}

// serviceRefusal words the advice for a deploy. The agent's commands are for a project that exists, and this one may not.
func serviceRefusal(err error, machine string) *fault.Error {
	refusal := fault.Wrap(err, "%s cannot have a service", machine)
	asksForAccount := slices.ContainsFunc(refusal.Next, func(next fault.Action) bool { return slices.Contains(next.Args, "--user") })
	asksForSetting := slices.ContainsFunc(refusal.Next, func(next fault.Action) bool { return slices.Contains(next.Args, "config") })
	refusal.Next = nil
	switch {
	case asksForAccount:
		return refusal.WithHint("deploy as an account of the project's own, as in ada@box")
	case asksForSetting:
		return refusal.WithHint("unset that variable for logins on %s, deploy again, and then save its value with config set", machine)
	default:
		return refusal
	}
}

func (d *deployment) run(ctx context.Context) (deploy.Account, error) {
	if err := d.check(ctx); err != nil {
		return deploy.Account{}, err
	}
	if err := d.survey(ctx); err != nil {
		return deploy.Account{}, err
	}
	// A step may replace the plan, so each next one is taken from the plan as it is then.
	var tried []deploy.Step
	for {
		next := slices.IndexFunc(d.plan.Steps, func(planned deploy.Planned) bool { return !slices.Contains(tried, planned.Step) })
		if next < 0 {
			break
		}
		planned := d.plan.Steps[next]
		tried = append(tried, planned.Step)
		if err := d.take(ctx, planned); err != nil {
			return deploy.Account{}, resumable(err, "deploy could not "+planned.Text)
		}
	}
	d.request.Watch.Stage("checking what %s survives", d.Wanted.Key)
	account, err := deploy.TakeAccount(ctx, d.origin, d.request.Target, slices.Contains(tried, deploy.InstallService))
	if err != nil {
		return account, resumable(err, "no step is left, but deploy could not check the project")
	}
	return account, nil
}

func resumable(err error, what string) error {
	failure := fault.Wrap(fault.Explain(err), "%s", what)
	hint := "run the same deploy again; it does only what is left"
	// These have a hint of their own about running a command again.
	ownHint := []fault.Code{fault.CodeOutcomeUnknown, fault.CodeLinkLost, fault.CodeCancelled}
	if failure.Hint != "" && !slices.Contains(ownHint, failure.Code) {
		hint = strings.TrimSuffix(failure.Hint, ".") + "; then " + hint
	}
	return failure.WithHint("%s", hint)
}

func (d *deployment) take(ctx context.Context, planned deploy.Planned) (err error) {
	o, r := d.origin, d.request.step(string(planned.Step))
	switch planned.Step {
	case deploy.AddMachine:
		err = d.addMachine(ctx, r)
	case deploy.CreateProject:
		_, err = CreateProject{Params: api.CreateParams{Key: d.Wanted.Key, Home: d.Wanted.NewHome()}}.Run(ctx, o, r)
	case deploy.InstallRelease:
		err = d.installRelease(ctx, r)
	case deploy.InstallService:
		_, err = InstallService(api.ServiceParams{Detached: d.Wanted.Detached, NoRestart: true}).Run(ctx, o, r)
	case deploy.Start:
		_, err = Start{}.Run(ctx, o, r)
	case deploy.MakeDefault:
		if deploy.HasDefault(ctx, o) { // one was chosen during the upload
			return nil
		}
		_, err = UseProject{}.Run(ctx, o, r)
	case deploy.AddAlert:
		_, err = AddAlert{Name: d.facts.AlertName(d.Wanted), URL: d.Wanted.AlertURL, Format: d.Wanted.AlertFormat}.Run(ctx, o, r)
	}
	if err != nil {
		return err
	}
	d.done = append(d.done, planned)
	if planned.Step != deploy.CreateProject {
		return nil
	}
	// The home may be one that has data already, or a Runtime.
	if err := d.facts.ReadProject(ctx, o, d.machine(), d.Wanted); err != nil {
		return err
	}
	return d.decide(ctx)
}

func (d *deployment) addMachine(ctx context.Context, r Request) error {
	added, err := AddMachine{}.Run(ctx, d.origin, r)
	if err == nil {
		d.request.Target.Machine, d.facts.Registered = added.Value.Machine, true
	}
	return err
}

func (d *deployment) installRelease(ctx context.Context, r Request) error {
	if current := d.facts.Installation.Current; current != "" && !d.plan.ChoosesRelease {
		_, err := activateIfNone(ctx, d.origin, current, r)
		return err
	}
	installed, err := Install{Source: d.Source}.Run(ctx, d.origin, r)
	switch done := installed.Value; {
	case err != nil || (done.Current == done.Release.Name() && !d.plan.ChoosesRelease):
		return err
	case d.Wanted.NamesRelease():
		params := api.UpdateParams{Selection: r.Target.Selection, Release: done.Release, ForNewProject: true}
		_, err := origin.Change(ctx, d.origin, d.machine(), api.MethodUpdate, params, 0, r.step("choose").ID, r.Watch)
		return err
	case done.Current != "":
		return fault.Errorf(fault.CodeFailed, "%s has become the current release meanwhile", done.Current)
	default:
		r.Watch.Notice(fault.Advice{}, "%s gets the OpenAlice that the machine had, and not %s, because %s", d.Wanted.Key, d.Source.Version, done.Reason)
		return nil
	}
}

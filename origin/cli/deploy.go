package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/deploy"
	"alicectl/origin/op"
	"alicectl/probe/health"
)

// deployFlags are what deploy is given besides its host.
type deployFlags struct {
	deploy.Wanted
	login         hostFlags
	label, alerts string
	planOnly      bool
}

func (a *app) deployCommand() *ffcli.Command {
	var given deployFlags
	flags := a.flagSet().host(&given.login).yes().json().
		text(&given.Key, "name", "the project's `KEY`: lower-case letters, digits, - and _").
		text(&given.Home, "home", "a new project's home `DIRECTORY` (default ~/.openalice-KEY)").
		text(&given.label, "label", "a new machine's `LABEL` (default the host's name)").
		text(&given.Release.Version, "release", "install this `VERSION` of OpenAlice").
		text(&given.Release.Archive, "archive", "use this `FILE`: OpenAlice's archive or its npm package").
		text(&given.alerts, "alerts", "send alerts to this `URL`; @FILE reads it from a file, and - from standard input").
		toggle(&given.Detached, "detached", "use neither systemd nor launchd, even where there is one").
		toggle(&given.planOnly, "plan", "show the plan, and change nothing")
	choice(flags, &given.Release.Channel, "channel", "the series of releases", api.ChannelStable, api.ChannelBeta, api.ChannelDev)
	choice(flags, &given.AlertFormat, "format", "what the URL expects, if that cannot be told from it", api.AlertFormats()...)
	return a.define(spec{
		name: "deploy", arguments: "HOST", summary: "Go from a bare server to a guarded project",
		details: `Add the machine, create the project, install OpenAlice, start the project under a
service, and make it the Default if there is none. HOST is whatever you give ssh,
a registered machine, or local.

The plan is shown first. At the end comes what the project survives, and what is
left for you to do.

Only what is missing is done, so run it again after a failure. A project that
runs is never restarted or updated, and one that you stopped stays stopped.`,
		examples: []string{
			"deploy ada@box --name lab",
			"deploy box --name paper --alerts @slack.txt --yes",
			"deploy ada@box --name lab --archive openalice-linux-x64-0.94.0.tgz",
		},
		flags: flags,
		run:   func(ctx context.Context, arguments []string) error { return a.deploy(ctx, arguments[0], given) },
	})
}

func (a *app) deploy(ctx context.Context, host string, given deployFlags) (err error) {
	switch {
	case given.Key == "":
		return a.usage("deploy needs --name, the key of the project")
	case given.AlertFormat != "" && given.alerts == "":
		return a.usage("--format goes with --alerts")
	}
	if given.AlertURL, err = a.readURL(ctx, given.alerts); err != nil {
		return err
	}
	if given.AlertURL == "" && given.alerts != "" {
		return a.usage("what --alerts names holds no URL")
	}
	named := deploy.Host{Name: host, Label: given.label, IdentityFile: given.login.identity, Port: given.login.port}
	machine, err := deploy.FindMachine(ctx, a.origin, named)
	if err != nil {
		return err
	}
	a.target = given.On(machine)
	a.flags.machine = machine.Selector() // so that suggested commands name it, even if it is this one

	plan, err := op.Deploy{Wanted: given.Wanted}.Plan(ctx, a.origin, a.request())
	switch {
	case err != nil:
		return err
	case given.planOnly && a.flags.json:
		return emit(a, deployPlanJSON{*plan.Deployment, a.about(given.Key)})
	case given.planOnly:
		a.drawDeployPlan(a.printf, *plan.Deployment)
		return nil
	case plan.Question != "" && a.showsPlan():
		a.drawDeployPlan(a.errf, *plan.Deployment)
	}
	return a.runDeploy(ctx, op.Deploy{Wanted: given.Wanted, Source: plan.Deployment.Source}, plan)
}

func (a *app) runDeploy(ctx context.Context, operation op.Deploy, plan op.Plan) error {
	result, err := askAndRun(ctx, a, operation, plan)
	deployed := result.Value
	if deployed.Target.Machine.Key != "" {
		a.target = deployed.Target
	}
	switch {
	case err == nil && a.flags.json:
		return emit(a, a.describeDeployed(result))
	case err == nil:
		a.drawDeployed(deployed)
	case !a.flags.json:
		for _, done := range deployed.Done {
			a.errf("Done: %s", done.Text)
		}
	}
	return err
}

type deployPlanJSON struct {
	Plan deploy.Plan `json:"plan"`
	about
}

func (a *app) drawDeployPlan(write func(string, ...any), plan deploy.Plan) {
	if len(plan.Steps) == 0 {
		write("There is nothing to do.")
	} else {
		write("On %s, this will:", a.target.Machine.Name())
	}
	for _, planned := range plan.Steps {
		write("  %s", planned.Text)
	}
	for _, note := range plan.Notes {
		write("%s", note)
	}
}

type deployedJSON struct {
	Outcome   string           `json:"outcome"`
	Done      []deploy.Planned `json:"done"`
	Notes     []string         `json:"notes"`
	Status    api.Status       `json:"status"`
	Service   *api.Supervision `json:"service"`
	Survives  api.Survival     `json:"survives"`
	IsDefault bool             `json:"isDefault"`
	ToDo      []taskJSON       `json:"toDo"`
	about
}

type taskJSON struct {
	ID string `json:"id"`
	warning
}

func (a *app) describeDeployed(result op.Result[op.Deployed]) deployedJSON {
	deployed := result.Value
	described := deployedJSON{
		Outcome: result.Outcome, Done: deployed.Done, Notes: deployed.Notes, Status: deployed.Status, Service: deployed.Service,
		Survives: deployed.Survives, IsDefault: deployed.IsDefault, ToDo: []taskJSON{},
	}
	var next []fault.Action
	for _, task := range deployed.ToDo {
		described.ToDo = append(described.ToDo, taskJSON{task.ID, a.describe(task.Text, task.Advice, a.target)})
		next = append(next, task.Next...)
	}
	described.about = a.about(a.target.Selection.Project, next...)
	return described
}

func (a *app) drawDeployed(deployed op.Deployed) {
	status, name := deployed.Status, a.target.Name()
	state := standingOf(deployed.StatusResult).State.Word()
	if len(deployed.Done) == 0 {
		a.printf("Nothing was changed. %s is %s.", name, state)
	} else {
		a.printf("Deployed %s, which is %s.", name, state)
	}
	for _, note := range deployed.Notes {
		a.printf("%s", note)
	}
	if status.Class != api.ClassAbsent && status.Provider.Kind.IsOpenAlice() {
		a.field("OpenAlice", status.ProductVersion)
	}
	a.field("Home", status.Home)
	a.drawTrading(status)
	a.field("Guard", health.GuardOf(status).String())
	if deployed.IsDefault {
		a.field("Default", name)
	} else {
		a.field("Make it the Default", a.commandsFor([]fault.Action{fault.Command("project", "use", name)}, a.target)[0])
	}
	a.printf("")
	a.drawSurvival(deployed.Survives)
	if len(deployed.ToDo) > 0 {
		a.printf("")
		a.printf("Left to do:")
	}
	for _, task := range deployed.ToDo {
		a.printf("- %s", task.Text)
		a.field("  hint", task.Hint)
		for _, command := range a.commandsFor(task.Next, a.target) {
			a.printf("  try:  %s", command)
		}
	}
}

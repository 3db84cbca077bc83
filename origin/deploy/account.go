package deploy

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// Account is how a project stands after a deployment.
type Account struct {
	api.StatusResult
	Survives  api.Survival
	IsDefault bool
	ToDo      []Task
}

// Task is something that only the user can do.
type Task struct {
	// ID is that of the check or the finding behind it, or begins with "deploy.".
	ID, Text string
	fault.Advice
}

// TakeAccount asks what status, service doctor and doctor ask, but over the deployment's own login.
// firstStart says that this deployment has started the project for the first time.
func TakeAccount(ctx context.Context, o *origin.Origin, target origin.Target, firstStart bool) (Account, error) {
	var account Account
	var audit api.ServiceAudit
	var diagnosis api.Diagnosis
	var readers errgroup.Group
	readers.Go(func() (err error) {
		account.StatusResult, err = o.Status(ctx, target, statusWait, nil)
		return err
	})
	readers.Go(func() (err error) {
		params := api.ServiceAuditParams{Selection: target.Selection, Wait: statusWait}
		audit, err = origin.Ask(ctx, o, target.Machine, api.MethodAuditService, params, statusWait, nil)
		return err
	})
	readers.Go(func() (err error) {
		params := api.DoctorParams{Selection: target.Selection, Wait: statusWait}
		diagnosis, err = origin.Ask(ctx, o, target.Machine, api.MethodDoctor, params, statusWait, nil)
		return err
	})
	if err := readers.Wait(); err != nil {
		return Account{}, err
	}
	pair, _, _ := o.Default(ctx) // one that cannot be read is not this project, and other commands say why
	account.IsDefault = pair == api.Pair{Machine: target.Machine.Key, Project: target.Selection.Project}
	account.Survives = audit.Survives
	account.ToDo = slices.Concat(runtimeTasks(account.StatusResult, audit), doctorTasks(diagnosis), setupTasks(account.Status, diagnosis, firstStart))
	return account, nil
}

func task(id, text string, next ...fault.Action) Task {
	return Task{ID: id, Text: text, Advice: fault.Advice{Next: next}}
}

// runtimeTasks are what keeps the project from running now, and after a crash, a logout or a reboot.
func runtimeTasks(result api.StatusResult, audit api.ServiceAudit) (tasks []Task) {
	status, installService := result.Status, fault.OnProject("service", "install")
	stopped := status.Class == api.ClassAbsent
	switch {
	case status.Trading != nil && !status.Trading.Role.MayTrade():
		return nil // whether this copy should run is not a deployment's business
	case len(audit.Services) == 0 && stopped:
		return []Task{task("deploy.service", "start the project under a service, once you know that no other copy of it trades", installService)}
	case len(audit.Services) == 0:
		return []Task{task("deploy.service", "put the project under a service, which restarts it once", installService)}
	case stopped && result.Service != nil && result.Service.HeldDown:
		return []Task{task("deploy.start", "start the project, which stays down until then", fault.OnProject("up"))}
	}
	decisive := []string{audit.Survives.Crash.Because, audit.Survives.Logout.Because, audit.Survives.Reboot.Because}
	for _, finding := range audit.Findings {
		if finding.Severity == api.SeverityCritical || finding.Severity == api.SeverityWarning || slices.Contains(decisive, finding.Code) {
			tasks = append(tasks, Task{ID: finding.Code, Text: finding.Summary, Advice: finding.Advice})
		}
	}
	return tasks
}

// doctorTasks are doctor's warnings and failures, but for those that other tasks cover, and the notice of updates.
func doctorTasks(diagnosis api.Diagnosis) (tasks []Task) {
	covered := []string{"service.survival", "supervisor.guard", "update.metadata"}
	for _, check := range diagnosis.Checks {
		isWarning := check.Status == api.Warn && !slices.Contains(covered, check.ID) && diagnosis.Status.Class != api.ClassAbsent
		if check.Status == api.Fail || isWarning {
			tasks = append(tasks, Task{ID: check.ID, Text: check.Summary, Advice: check.Advice})
		}
	}
	return tasks
}

// setupTasks are no faults, but a project is of little use until they are done.
func setupTasks(status api.Status, diagnosis api.Diagnosis, firstStart bool) (tasks []Task) {
	runsOpenAlice := status.Class == api.ClassRunning && status.Provider.Kind.IsOpenAlice()
	if status.Class == api.ClassRunning && status.Provider.Kind == api.ProviderBuiltin {
		tasks = append(tasks, task("deploy.provider", "the project runs the built-in Runtime, which has no agents and does not trade",
			fault.OnMachine("install"), fault.OnProject("config", "show")))
	}
	hasAgent := slices.ContainsFunc(diagnosis.Checks, func(c api.Check) bool { return c.ID == "runtime.agents" && c.Status == api.Pass })
	if runsOpenAlice && hasAgent && firstStart {
		tasks = append(tasks, task("deploy.login", "log an agent CLI in on the machine, unless you have", fault.OnProject("shell")))
	}
	if len(health.GuardOf(status).Recipients()) == 0 {
		tasks = append(tasks, task("deploy.alerts", "give the machine an alert destination, or nobody is told of an incident",
			fault.OnMachine("alerts", "add", "NAME", "--url", "@FILE")))
	}
	if runsOpenAlice && status.Trading != nil && len(status.Trading.Accounts) == 0 {
		tasks = append(tasks, task("deploy.account", "add a broker account in the Web UI", fault.OnProject("relay")))
	}
	return tasks
}

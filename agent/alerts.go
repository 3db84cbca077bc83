package agent

import (
	"context"
	"fmt"
	"strings"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
)

func (a *Agent) serveAlerts() {
	api.Handle(&a.server, api.MethodListAlerts, a.listAlerts)
	api.Handle(&a.server, api.MethodFindAlert, func(_ context.Context, p api.FindAlertParams, _ api.Watcher) (api.FoundAlert, error) {
		return a.alerts().Find(p.URL)
	})
	handleChange(a, api.MethodAddAlert, a.addAlert,
		func(_ context.Context, p api.AddAlertParams) api.Subject { return alertSubject("add", p.Name) }, alertOutcome)
	handleChange(a, api.MethodTestAlerts, a.testAlerts,
		func(_ context.Context, p api.AlertParams) api.Subject { return alertSubject("test", p.Name) }, alertOutcome)
	handleChange(a, api.MethodRemoveAlert, a.removeAlert,
		func(_ context.Context, p api.AlertParams) api.Subject { return alertSubject("remove", p.Name) }, alertOutcome)
}

// alertSubject leaves out a name that is none, since that may be a misplaced URL.
func alertSubject(verb, name string) api.Subject {
	if api.CheckAlertName(name) != nil {
		return api.Subject{Action: "alerts " + verb}
	}
	return api.Subject{Action: "alerts " + verb + " " + name}
}

func alertOutcome(setup api.AlertSetup) string {
	var outcomes []string
	for _, destination := range setup.Destinations {
		outcomes = append(outcomes, fmt.Sprintf("%s %s", destination.Name, destination.Outcome))
	}
	if len(outcomes) == 0 {
		return "no such destination"
	}
	return strings.Join(outcomes, ", ")
}

func (a *Agent) alerts() *alerts.Store { return alerts.In(a.machine.StateDir) }

func (a *Agent) listAlerts(ctx context.Context, _ api.None, watch api.Watcher) (api.AlertSetup, error) {
	destinations, err := a.alerts().List()
	if err != nil {
		return api.AlertSetup{}, err
	}
	return a.alertSetup(ctx, destinations, watch), nil
}

func (a *Agent) addAlert(ctx context.Context, params api.AddAlertParams, watch api.Watcher) (api.AlertSetup, error) {
	added, err := a.alerts().Add(ctx, params, watch)
	if err != nil {
		return api.AlertSetup{}, err
	}
	return a.alertSetup(ctx, []api.AlertDestination{added}, watch), nil
}

func (a *Agent) testAlerts(ctx context.Context, params api.AlertParams, watch api.Watcher) (api.AlertSetup, error) {
	watch.Stage("sending a test")
	tested, err := a.alerts().Test(ctx, params.Name)
	if err != nil {
		return api.AlertSetup{}, err
	}
	return a.alertSetup(ctx, tested, watch), nil
}

func (a *Agent) removeAlert(_ context.Context, params api.AlertParams, watch api.Watcher) (api.AlertSetup, error) {
	removed, err := a.alerts().Remove(params.Name)
	for _, destination := range removed {
		if destination.Format == api.FormatHeartbeat {
			watch.Notice(fault.Advice{Hint: "pause or delete the check there"},
				"the pings to %s stop, so its monitor will report the machine as down", destination.Name)
		}
		if destination.Waiting > 0 {
			watch.Notice(fault.Advice{}, "messages that waited for %s, and are dropped: %d", destination.Name, destination.Waiting)
		}
	}
	return api.AlertSetup{Destinations: removed}, err
}

// alertSetup adds to some destinations what would keep an alert from being sent to them.
func (a *Agent) alertSetup(ctx context.Context, destinations []api.AlertDestination, watch api.Watcher) api.AlertSetup {
	setup := api.AlertSetup{Destinations: destinations}
	if len(destinations) == 0 {
		return setup
	}
	guarded, unguarded, err := a.guardedProjects(ctx)
	if err != nil {
		watch.Notice(fault.AsError(err).Advice, "cannot tell which projects have a supervisor to send for them: %v", err)
	} else if guarded == 0 {
		watch.Notice(fault.Advice{Hint: "a project gets one from service install, or from up if it has a service"},
			"no supervisor runs on the machine, so it sends no alert and no ping")
	}
	setup.Unguarded = unguarded
	return setup
}

// guardedProjects counts the projects that have a supervisor, and lists those that could run and have none.
func (a *Agent) guardedProjects(ctx context.Context) (guarded int, unguarded []api.UnguardedProject, err error) {
	projects, err := a.projects(ctx, api.None{}, nil)
	for _, project := range projects {
		launch, resolveErr := a.registry.Resolve(ctx, project.Selection(), api.Overrides{})
		if resolveErr != nil {
			unguarded = append(unguarded, api.UnguardedProject{Key: project.Key, Detail: resolveErr.Error()})
			continue
		}
		runtime := a.machine.Runtime(ctx, launch, nil)
		switch missing := runtime.Unguarded(); {
		case missing == nil:
			guarded++
		case !project.Unused && !runtime.Desired().Read("").Retired():
			unguarded = append(unguarded, *missing)
		}
	}
	return guarded, unguarded, err
}

// noticingLastSupervisor does work that may end a project's supervisor, and says so if the machine's pings end with it.
func noticingLastSupervisor[Result any](
	ctx context.Context, a *Agent, runtime *lifecycle.Runtime, watch api.Watcher, work func() (Result, error),
) (Result, error) {
	heartbeats := a.alerts().Reach().Heartbeats
	wasPinging := len(heartbeats) > 0 && runtime.HasSupervisor()
	result, err := work()
	if !wasPinging || err != nil {
		return result, err
	}
	if guarded, _, listErr := a.guardedProjects(ctx); listErr == nil && guarded == 0 {
		watch.Notice(fault.Advice{Hint: "pause the check there, or expect it to report the machine as down"},
			"no supervisor runs on the machine now, so the pings to %s stop", strings.Join(heartbeats, " and "))
	}
	return result, nil
}

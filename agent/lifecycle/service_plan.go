package lifecycle

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/agent/provider"
	"alicectl/agent/service"
)

// planService is planStart for a start that the service will make.
func (r *Runtime) planService(ctx context.Context, request startRequest, installed *ourService, old predecessor) (launchPlan, error) {
	err := r.checkServiceConfig(installed)
	if err == nil && request.resume == nil { // a paused Runtime comes back as it was, and not by the settings
		err = cmp.Or(r.checkFlags(request, installed), r.checkVariables(installed, old))
	}
	if err == nil {
		err = installed.CheckLog()
	}
	if err != nil {
		return launchPlan{}, err
	}
	asService := *r
	if port := installed.Port(); port != 0 {
		asService.launch.Port.Value = port
		asService.launch.Port.Source = api.Source{Layer: api.LayerEnvironment, Origin: installed.Path}
	}
	plan, err := asService.planStart(ctx, request, old)
	if request.resume == nil { // the service would not keep a log that the old Runtime was given
		plan.logPath = logs.Path(r.home.Dir)
	}
	return plan, err
}

// checkServiceConfig refuses what the service's process would, which is stricter than a start without one.
func (r *Runtime) checkServiceConfig(installed *ourService) error {
	project, root := installed.Environ.Get(service.EnvProject), installed.Environ.Get(service.EnvRoot)
	switch {
	case root != "" && !home.SameDir(root, filepath.Dir(r.machine.StateDir)):
		return nil // its configuration is not the one that was read here
	case r.launch.Broken != nil:
		return fault.Wrap(r.launch.Broken, "the service cannot start the project while config.json is unreadable")
	case project != "" && (!r.launch.Registered || r.launch.Key.Value != project):
		return fault.Errorf(fault.CodeConfig, "%s runs %s only as the home of project %s", installed.Service, r.home.Dir, project).
			WithHint("register the home as that project again, or install the service anew").Try(fault.OnProject("service", "install"))
	}
	return nil
}

// checkFlags refuses what would hold for one start only, since the service's next would be without it.
func (r *Runtime) checkFlags(request startRequest, installed *ourService) error {
	launch := r.launch
	for _, given := range []struct {
		api.Source
		setting, value string
		harmless       bool
	}{
		{launch.Port.Source, "port", strconv.Itoa(launch.Port.Value), launch.Port.Value == installed.Port()},
		{launch.AppDir.Source, "appDir", launch.AppDir.Value, false},
		{launch.Provider.Source, "provider", string(launch.Provider.Value), false},
		{launch.UpdateChecks.Source, "updateChecks", strconv.FormatBool(launch.UpdateChecks.Value), false},
	} {
		if (given.Layer == api.LayerFlag || given.Layer == api.LayerEnvironment) && !given.harmless {
			return fault.Errorf(fault.CodeUsage, "cannot use %s: this project runs as a service, which reads only saved settings", given.Origin).
				WithHint("save it as a setting, and leave it out here").Try(fault.OnProject("config", "set", given.setting, given.value))
		}
	}
	if request.Log != "" {
		return fault.Errorf(fault.CodeUsage, "cannot use --log: this project runs as a service, and logs to %s", logs.Path(r.home.Dir))
	}
	return nil
}

// checkVariables refuses to lose a variable of this shell's, or of the Runtime being
// replaced. It may be the trading mode, and all that keeps the Runtime read-only.
func (r *Runtime) checkVariables(installed *ourService, old predecessor) error {
	kept := provider.Environ(installed.Environ, r.launch)
	whose := "this shell"
	_, lost := provider.CarryOver(r.environ, kept)
	guardian := old.guardian()
	if len(lost) == 0 && guardian.PID != 0 && guardian.Parent != installed.records.LastRun().PID {
		whose = "the running Runtime"
		_, lost = provider.CarryOver(guardian.Environ(), kept)
	}
	if len(lost) == 0 {
		return nil
	}
	return fault.Errorf(fault.CodeUsage, "%s has %s, which a Runtime started by the service would lack", whose, strings.Join(lost, ", ")).
		WithHint("save each as a setting; to drop one, unset it and stop the project first").
		Try(fault.OnProject("config", "set", "env."+lost[0], "VALUE"))
}

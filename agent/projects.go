package agent

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/ports"
	"alicectl/agent/provider"
	"alicectl/probe/health"
	"alicectl/registry"
)

// inventoryWorkers bounds the Runtimes that are asked at once.
const inventoryWorkers = 64

func (a *Agent) serveProjects() {
	api.Handle(&a.server, api.MethodProjects, a.projects)
	api.Handle(&a.server, api.MethodLaunchedHomes, a.launchedHomes)
	api.Handle(&a.server, api.MethodInventory, a.inventory)
	api.Handle(&a.server, api.MethodShowSettings, func(ctx context.Context, scope api.SettingsScope, _ api.Watcher) (api.Settings, error) {
		return a.settings(ctx, scope)
	})
	handleChange(a, api.MethodCreateProject, a.registry.CreateProject,
		func(_ context.Context, p api.CreateParams) api.Subject {
			dir, _ := a.registry.Path(p.Home)
			return api.Subject{Action: "create", Project: p.Key, Home: dir}
		},
		func(api.Project) string { return "created" })
	handleChange(a, api.MethodRemoveProject, a.removeProject,
		func(ctx context.Context, p api.RemoveParams) api.Subject {
			return a.subject(ctx, registered(p.Key), "project remove")
		},
		func(api.Project) string { return "unregistered" })
	handleChange(a, api.MethodChangeSetting, a.changeSetting,
		func(ctx context.Context, p api.SettingChange) api.Subject {
			action := "config set " + settingName(p.Key)
			if p.Value == nil {
				action = "config unset " + settingName(p.Key)
			}
			if p.Defaults {
				return api.Subject{Action: action + " --defaults"}
			}
			return a.subject(ctx, p.Selection, action)
		},
		func(api.SettingChanged) string { return "saved" })
}

func (a *Agent) projects(ctx context.Context, _ api.None, _ api.Watcher) ([]api.Project, error) {
	projects, err := a.registry.Projects(ctx)
	for i, project := range projects {
		projects[i].Launched = a.machine.Launched(project.ID)
		projects[i].HasRun = project.Available && home.Home{Dir: project.Home}.OpenAliceMark() != ""
		projects[i].Unused = a.machine.IsUnused(project.Key, project.Home)
		projects[i].HomeID = homeID(project.Home)
		if role, _ := desired.ReadRole(home.Home{Dir: project.Home}); !role.MayTrade() {
			projects[i].Role = role.Name
		}
	}
	return projects, err
}

func (a *Agent) launchedHomes(ctx context.Context, _ api.None, _ api.Watcher) ([]api.Project, error) {
	projects := []api.Project{}
	for _, dir := range provider.LaunchedHomes(a.machine.StateDir) {
		launch, err := a.registry.Resolve(ctx, api.Selection{Home: dir, Exact: true}, api.Overrides{})
		if _, gone := os.Stat(dir); err == nil && gone == nil {
			projects = append(projects, api.Project{Key: launch.Key.Value, Home: dir, HomeID: homeID(dir)})
		}
	}
	return projects, ctx.Err()
}

func registered(key string) api.Selection { return api.Selection{Project: key, Exact: true} }

// settingName is key without any value that was typed into it by mistake, as in env.NAME=secret.
func settingName(key string) string {
	name, _, _ := strings.Cut(key, "=")
	return name
}

// settings shows the Web port that a start would use, which ports.json or an earlier start may have decided.
func (a *Agent) settings(ctx context.Context, scope api.SettingsScope) (api.Settings, error) {
	settings, err := a.registry.Settings(ctx, scope)
	if err != nil || scope.Defaults {
		return settings, err
	}
	runtime, err := a.runtime(ctx, scope.Selection, scope.Overrides, nil)
	if err != nil {
		return settings, err
	}
	markPending(&settings, runtime.PendingSettings())
	showRetirement(settings.Values, runtime)
	index := slices.IndexFunc(settings.Values, func(s api.Setting) bool { return s.Key == "port" })
	if index < 0 {
		return settings, nil
	}
	port := &settings.Values[index]
	pins, _ := runtime.PortPins()
	switch pin, own := pins[ports.Web], runtime.OwnWebPort(); {
	case pin.InFile:
		port.Value, port.Source = strconv.Itoa(pin.Port), api.Source{Layer: api.LayerDerived, Origin: pin.By}
	case pin.Port == 0 && own != 0:
		port.Value = strconv.Itoa(own)
	}
	return settings, nil
}

func (a *Agent) changeSetting(ctx context.Context, change api.SettingChange, watch api.Watcher) (api.SettingChanged, error) {
	if err := a.checkPathSetting(change, watch); err != nil {
		return api.SettingChanged{}, err
	}
	switch change.Key {
	case retiredSetting:
		return a.changeRetired(ctx, change, watch)
	case "home":
		if err := a.keepRole(ctx, change.Selection); err != nil {
			return api.SettingChanged{}, err
		}
		defer a.machine.HoldStarts(ctx)()
	}
	return a.saveSetting(ctx, change, watch)
}

func (a *Agent) saveSetting(ctx context.Context, change api.SettingChange, watch api.Watcher) (api.SettingChanged, error) {
	settings, err := a.registry.ChangeSetting(ctx, change, registry.ChangeChecks{
		Idle: func(launch registry.Launch) error {
			return a.checkIdle(ctx, launch, "its "+change.Key+" cannot change")
		},
		Outcome: func(before, after []registry.Launch) error { return a.machine.CheckNewPins(ctx, before, after) },
	})
	if err == nil && change.Key == retiredSetting {
		if runtime, err := a.runtime(ctx, registered(settings.Project), api.Overrides{}, watch); err == nil {
			if err := runtime.Desired().CopyRetired(); err != nil {
				watch.Notice(fault.Advice{}, "if config.json ever breaks, this change will not be known: %v", err)
			}
		}
	}
	changed := api.SettingChanged{File: settings.File, Project: settings.Project, Key: change.Key}
	if err == nil {
		changed.PendingIn = a.pendingIn(ctx, settings.Project, change.Key)
	}
	return changed, err
}

// removeProject refuses a project that is running, which would go on trading out of sight.
func (a *Agent) removeProject(ctx context.Context, params api.RemoveParams, watch api.Watcher) (api.Project, error) {
	if err := a.keepRole(ctx, registered(params.Key)); err != nil {
		return api.Project{}, err
	}
	if launch, err := a.registry.Resolve(ctx, registered(params.Key), api.Overrides{}); err == nil && params.Key != api.DefaultProject {
		defer a.machine.HoldStarts(ctx)()
		if err := a.checkIdle(ctx, launch, "it cannot be removed"); err != nil {
			return api.Project{}, err
		}
		runtime := a.machine.Runtime(ctx, launch, watch)
		if err := runtime.KeepMode(); err != nil {
			return api.Project{}, err
		}
		// A service that stays starts nothing without its project, so it does not hold the removal back.
		if err := runtime.RemoveServices(ctx); err != nil {
			watch.Notice(fault.AsError(err).Advice, "the project's service stays, and will fail at each boot: %v", err)
		}
	}
	return a.unregister(ctx, params.Key, watch)
}

func (a *Agent) checkIdle(ctx context.Context, launch registry.Launch, consequence string) error {
	class := a.machine.Runtime(ctx, launch, nil).Observe(ctx, 0).Status.Class
	if class == api.ClassAbsent {
		return nil
	}
	down := fault.OnMachine("down", "--project", launch.Key.Value)
	if a.machine.Environ.Get("OPENALICE_HOME") != "" { // that variable would outrank the project's own home
		down.Args = append(down.Args, "--home", launch.Home.Value)
	}
	return fault.Errorf(fault.CodeOwned, "the Runtime of project %s is active (%s), so %s", launch.Key.Value,
		health.State(class).Word(), consequence).Try(down)
}

func (a *Agent) inventory(ctx context.Context, params api.InventoryParams, _ api.Watcher) (api.Inventory, error) {
	hello, err := a.hello(ctx, api.None{}, nil)
	if err != nil {
		return api.Inventory{}, err
	}
	projects, err := a.projects(ctx, api.None{}, nil)
	if err != nil {
		return api.Inventory{}, err
	}
	rows := make([]api.ProjectStatus, len(projects))
	var workers errgroup.Group
	workers.SetLimit(inventoryWorkers)
	for i, project := range projects {
		workers.Go(func() error {
			rows[i].Project = project
			if err := a.describe(ctx, &rows[i], params); err != nil {
				rows[i].Error = fault.AsError(err)
			}
			if rows[i].Status.Class != api.ClassAbsent {
				rows[i].Project.Unused = false // whatever its files say, what runs or fails must be seen
			}
			return ctx.Err()
		})
	}
	return api.Inventory{Hello: hello, Projects: rows}, workers.Wait()
}

func (a *Agent) describe(ctx context.Context, row *api.ProjectStatus, params api.InventoryParams) error {
	launch, err := a.registry.Resolve(ctx, row.Project.Selection(), api.Overrides{})
	if err != nil {
		return err
	}
	runtime := a.machine.Runtime(ctx, launch, nil)
	row.Retired = runtime.Desired().Read("").Retired()
	row.StatusResult, err = runtime.Status(ctx, params.Wait)
	return err
}

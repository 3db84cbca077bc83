package supervisor

import (
	"cmp"
	"context"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
	"alicectl/agent/service"
	"alicectl/registry"
)

// Project is the project that a service's environment names.
type Project struct {
	machine   lifecycle.Machine
	selection api.Selection
}

// OpenProject reads the environment of a service's process. It touches no file.
func OpenProject(program lifecycle.Program) (Project, error) {
	environ := program.Environ
	selection := api.Selection{Project: environ.Get(service.EnvProject), Home: environ.Get(service.EnvHome), Exact: true}
	if !filepath.IsAbs(selection.Home) {
		return Project{}, fault.Errorf(fault.CodeUsage, "a service must set %s to an absolute path", service.EnvHome).
			Try(fault.OnProject("service", "print"))
	}
	// Left in place, the home would also be taken for the default project's.
	program.Environ = environ.Without(service.EnvHome, service.EnvProject)
	machine, err := lifecycle.OpenMachine(program)
	return Project{machine: machine, selection: selection}, err
}

// name is the project's key or, if it has none, its home.
func (p Project) name() string { return cmp.Or(p.selection.Project, p.selection.Home) }

// Runtime refuses a home that has lost its project. It would run without that
// project's settings, and perhaps beside a copy that trades on the same accounts.
func (p Project) Runtime(ctx context.Context, watch api.Watcher) (*lifecycle.Runtime, error) {
	launch, err := p.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return p.machine.Runtime(ctx, launch, watch), nil
}

func (p Project) resolve(ctx context.Context) (registry.Launch, error) {
	launch, err := p.machine.Registry.Resolve(ctx, p.selection, api.Overrides{})
	switch home := p.selection.Home; {
	case err != nil:
		return launch, err
	case launch.Broken != nil:
		return launch, fault.Errorf(fault.CodeConfig, "the service cannot start the project while config.json is unreadable: %w", launch.Broken)
	case p.selection.Project != "" && !launch.Registered:
		return launch, fault.Errorf(fault.CodeConfig, "%s is no longer the home of project %s", home, p.selection.Project).
			WithHint("remove this service by naming its home").Try(fault.OnMachine("service", "uninstall", "--home", home))
	}
	return launch, nil
}

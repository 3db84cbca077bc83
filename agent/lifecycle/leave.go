package lifecycle

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe/health"
)

// Runtimes are those of every home that this Supervisor root knows: its projects' and, once each,
// any other that has been started by its path or has one of our services.
func (m Machine) Runtimes(ctx context.Context) ([]*Runtime, error) {
	launches, err := m.Registry.StoredLaunches(ctx)
	if err != nil {
		return nil, err
	}
	var all []*Runtime
	for _, launch := range launches {
		all = append(all, m.Runtime(ctx, launch, nil))
	}
	for _, dir := range m.otherHomes() {
		if !filepath.IsAbs(dir) || slices.ContainsFunc(all, func(r *Runtime) bool { return r.home.Is(dir) }) {
			continue
		}
		launch, err := m.Registry.Resolve(ctx, api.Selection{Home: dir, Exact: true}, api.Overrides{})
		if err != nil {
			return nil, err
		}
		all = append(all, m.Runtime(ctx, launch, nil))
	}
	return all, nil
}

func (m Machine) otherHomes() (dirs []string) {
	records, _ := os.ReadDir(filepath.Dir(string(provider.LaunchFileOf(m.StateDir, "any")))) // there may be none
	for _, record := range records {
		last, _ := provider.LaunchFileOf(m.StateDir, strings.TrimSuffix(record.Name(), ".json")).Load()
		dirs = append(dirs, last.Home)
	}
	definitions, _ := m.Host().Discover()
	for _, d := range definitions {
		if m.supervises(d) {
			dirs = append(dirs, d.Environ.Get(service.EnvHome))
		}
	}
	return dirs
}

// supervises reports whether a definition runs our supervisor for this Supervisor root.
func (m Machine) supervises(d service.Definition) bool {
	if !d.RunsOurRole() {
		return false
	}
	if root := d.Environ.Get(service.EnvRoot); root != "" {
		return home.SameDir(root, m.Registry.Root())
	}
	return d.Scope == api.UserService
}

// CheckAtRest fails unless nothing of the project runs, and no service is about to start it.
func (r *Runtime) CheckAtRest(ctx context.Context) error {
	name, down := r.nameAndDown()
	if class := r.observe(ctx, 0, true).Status.Class; class != api.ClassAbsent {
		return fault.Errorf(fault.CodeOwned, "nothing was deleted: %s is %s, not stopped", name, health.State(class).Word()).Try(down)
	}
	if guard := r.supervision(); guard != nil && guard.PID != 0 && !guard.HeldDown {
		return fault.Errorf(fault.CodeOwned, "nothing was deleted: the service of %s is trying to start it", name).Try(down)
	}
	return nil
}

// CheckSettled fails while only the project's records can bring its release and its data to agree.
func (r *Runtime) CheckSettled() error {
	update := r.unfinishedUpdate()
	if update == nil {
		return nil
	}
	name, down := r.nameAndDown()
	return fault.Errorf(api.CodeNotDeleted, "nothing was deleted: the %s of %s is not finished", nameOf(*update), name).
		WithHint("down finishes it, and starts nothing").Try(down)
}

// nameAndDown are the project's name in a message, and the command that stops it.
func (r *Runtime) nameAndDown() (string, fault.Action) {
	if !r.launch.Registered {
		return "the project in " + r.home.Dir, fault.OnMachine("down", "--home", r.home.Dir)
	}
	return "project " + r.launch.Key.Value, fault.OnMachine("down", "--project", r.launch.Key.Value)
}

// removableServices are the project's services. It fails if any definition that may run the home is not ours to remove.
func (r *Runtime) removableServices() ([]api.Service, error) {
	return r.servicesAmong(func(service.Definition) bool { return true })
}

// OurServices is the services that run our supervisor for the project. It fails if any is not ours to remove.
func (r *Runtime) OurServices() ([]api.Service, error) { return r.servicesAmong(r.machine.supervises) }

func (r *Runtime) servicesAmong(counts func(service.Definition) bool) ([]api.Service, error) {
	host := r.machine.Host()
	definitions, _ := host.Discover() // what cannot be read is judged by its name
	if installed := r.installedService(); installed != nil {
		definitions = slices.DeleteFunc(definitions, func(d service.Definition) bool { return d.Path == installed.Path })
		definitions = append(definitions, installed.Definition)
	}
	services := []api.Service{}
	for _, d := range definitions {
		isNamedForIt := d.Name == host.Locate(r.launch.ID, d.Scope).Name || d.Path == host.LocateDetached(r.launch.ID).Path
		if !counts(d) || (!isNamedForIt && !r.mayBeRunBy(d)) {
			continue
		}
		if !d.Sealed || d.Scope != api.UserService || !d.RunsOurRole() {
			return nil, fault.Errorf(api.CodeServiceConflict, "%s runs, or may run, %s, and alicectl removes only a user service that it wrote itself",
				d.Path, r.home.Dir).WithHint("stop, disable and remove that service yourself, and try again")
		}
		services = append(services, d.Service)
	}
	return services, nil
}

// RemoveServices removes every service of ours for a project that is stopped. It fails at one that it may not remove.
func (r *Runtime) RemoveServices(ctx context.Context) error {
	// A home has one service for each spelling of its path and each kind, at most.
	const most = 8
	for range most {
		changed, err := r.UninstallService(ctx, api.Idle{})
		if err != nil || changed.Outcome == notInstalled {
			return err
		}
		r.watch.Notice(fault.Advice{}, "%s has been removed", changed.Service)
	}
	return fault.Errorf(api.CodeServiceConflict, "%s still has a service", r.home.Dir).Try(fault.OnProject("service", "doctor"))
}

// BindingModeLimit is the record that keeps a saved variable from raising the project's mode, or "" if none is needed for that.
func (r *Runtime) BindingModeLimit() string {
	if _, binds := r.limitMode(r.environ); binds {
		return r.Desired().ModeLimitFile()
	}
	return ""
}

// BindingRelease is the record that keeps the project from the installer's current release, or "" if it is on that one.
func (r *Runtime) BindingRelease() string {
	record, _ := r.Desired().Releases() // one that cannot be read binds nothing
	own := record.Current
	isElsewhere := own.Exists() && (own.ReleaseName() == "" || own.ReleaseName() != r.pointedName(own))
	if isElsewhere || (!own.Exists() && record.ArrivedWith != "") {
		return r.Desired().ReleasesPath()
	}
	return ""
}

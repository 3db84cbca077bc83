package lifecycle

import (
	"context"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/agent/trading"
	"alicectl/probe/health"
	"alicectl/registry/file"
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

func (m Machine) otherHomes() []string {
	dirs := provider.LaunchedHomes(m.StateDir)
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

// UnsavedMode is the mode that a setting, a service or one of our records holds the project to, if OpenAlice's own file
// does not. Without them, as under OpenAlice's CLI, the project could start in a higher one. It is "" if there is none.
func (r *Runtime) UnsavedMode() (api.TradingMode, error) {
	want := r.Desired().Read("")
	if !r.hasHome() || !want.Role.MayTrade() { // a role has its mode in the home already
		return "", nil
	}
	last, _ := r.launchFile.Load() // a start reports a damaged record
	limits := []api.TradingMode{r.modeLimitInForce(), last.Variables.Mode, forcedMode(r.nextEnviron()), forcedMode(r.environ)}
	if records, found := r.serviceRecords(); found {
		limits = append(limits, desired.RunLimit(records))
	}
	lowest := api.TradingPro
	for _, limit := range limits {
		if lowest.Above(limit) {
			lowest = limit
		}
	}
	if lowest == api.TradingPro {
		return "", nil
	}
	saved, err := trading.SavedMode(r.home)
	if err != nil {
		return "", fault.Wrap(err, "nothing was deleted: %s is held to %s, and that cannot be saved in it", r.home.Dir, lowest)
	}
	if saved.Above(lowest) { // so is no mode at all
		return lowest, nil
	}
	return "", nil
}

// KeepMode saves the UnsavedMode in the home. It precedes the removal of whatever held the project to that mode.
func (r *Runtime) KeepMode() error {
	mode, err := r.UnsavedMode()
	if mode == "" {
		return err
	}
	if err := trading.SaveMode(r.home, mode); err != nil {
		return fault.Wrap(err, "nothing was deleted: %s is held to %s, and that cannot be saved in it", r.home.Dir, mode)
	}
	r.watch.Notice(fault.Advice{}, "the mode %s is now saved in %s, so that no later start is in a higher one", mode, trading.ModeFile(r.home))
	return nil
}

// modeLimitInForce is "" if there is none, or if it has lapsed because the mode was raised in the Web UI.
func (r *Runtime) modeLimitInForce() api.TradingMode {
	limit := r.Desired().Read("").ModeLimit
	if saved, _ := trading.SavedMode(r.home); saved != "" && saved.Above(limit) {
		return ""
	}
	return limit
}

// BindingRecords are those of the project's records without which its next start would be less safe.
func (r *Runtime) BindingRecords() (kept []api.KeptFile) {
	keep := func(path, reason string) {
		if file.Exists(path) {
			kept = append(kept, api.KeptFile{Path: path, Reason: "without it, " + reason})
		}
	}
	if r.modeLimitInForce() != "" {
		keep(r.Desired().ModeLimitFile(), "a variable could raise a project's trading mode")
	}
	last, _ := r.launchFile.Load() // one that cannot be read binds nothing
	const unsuited = "a project could start on a release that does not suit its data"
	onOwnRelease := r.isOffCurrentRelease(last)
	if onOwnRelease {
		keep(r.Desired().ReleasesPath(), unsuited)
	}
	switch _, lost := r.homeUnlessLost(); {
	case lost != nil:
		keep(string(r.launchFile), "a project whose home is missing or not mounted would start with an empty one")
	case last.Provider != "" && last.Provider != api.ProviderBun:
		keep(string(r.launchFile), "a project would not start from the program that it last ran")
	case onOwnRelease:
		keep(string(r.launchFile), unsuited)
	}
	return kept
}

// isOffCurrentRelease reports whether the project's data has met another release than the installer's current one.
func (r *Runtime) isOffCurrentRelease(last provider.LastLaunch) bool {
	record, _ := r.releases(last) // one that cannot be read binds nothing
	own := record.Current
	if !own.Exists() {
		return record.ArrivedWith != ""
	}
	return own.ReleaseName() == "" || own.ReleaseName() != r.pointedName(own)
}

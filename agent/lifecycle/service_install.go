package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/service"
	"alicectl/registry/file"
)

// installation is an install that has passed every check.
type installation struct {
	api.ServicePlan
	*ourService
	content string
	// previous is the definition that it replaces, or nil.
	previous []byte
	// restart says that a running Runtime must be replaced, and linger that lingering is not known to be on.
	restart, linger bool
	// startManager says that no login has started the account's manager, so that lingering must.
	startManager bool
}

func (i installation) rewrites() bool { return string(i.previous) != i.content }

// PlanInstall says what InstallService would do, by the same checks, and changes nothing.
func (r *Runtime) PlanInstall(ctx context.Context, spec service.Spec) (api.ServicePlan, error) {
	plan, err := r.planInstall(ctx, spec)
	return plan.ServicePlan, err
}

func (r *Runtime) planInstall(ctx context.Context, spec service.Spec) (i installation, err error) {
	i.ourService, i.ServicePlan = r.serviceOf(spec.Definition()), api.ServicePlan{Service: spec.Service}
	i.content, err = service.Render(spec)
	if err != nil {
		return i, err
	}
	i.previous, err = r.ownDefinition(spec.Service)
	if err != nil {
		return i, err
	}
	if err := r.checkNoOtherService(spec.Service); err != nil {
		return i, err
	}
	if err := i.manager.Reach(ctx); err != nil {
		if i.startManager = r.machine.Host().UserManagerIsStopped(); !i.startManager {
			return i, err
		}
	}
	handOver, err := r.planHandOver(ctx, &i)
	if err != nil {
		return i, err
	}

	i.Actions = []string{"keep a copy of this program at " + spec.Executable}
	if i.previous == nil {
		i.Actions = append(i.Actions, "write "+spec.Path)
	} else if i.rewrites() {
		i.Actions = append(i.Actions, "replace "+spec.Path)
	}
	i.planEnabling(ctx, r.machine.Host())
	i.Actions = append(i.Actions, handOver...)
	return i, nil
}

// planEnabling says how the service comes to be started at boot.
func (i *installation) planEnabling(ctx context.Context, host service.Host) {
	switch {
	case i.Detached && host.HasCrontab():
		i.Actions = append(i.Actions, "add lines to the crontab of "+host.Account()+" that start "+i.Service.String())
		return
	case i.Detached:
		return
	}
	i.Actions = append(i.Actions, "enable "+i.Service.String())
	if i.startManager {
		i.Actions = slices.Insert(i.Actions, 0, "turn on lingering for "+host.Account()+", which starts systemd's manager for that account")
	} else if host.Platform == api.Linux {
		if lingers, _ := host.Lingers(ctx); !lingers {
			i.linger = true
			i.Actions = append(i.Actions, "turn on lingering for "+host.Account()+", if that needs no more rights")
		}
	}
}

// planHandOver checks that the service could run the project, and says what becomes of a Runtime that is running.
func (r *Runtime) planHandOver(ctx context.Context, i *installation) ([]string, error) {
	if err := r.checkProject(); err != nil {
		return nil, err
	}
	seen := r.observeSettled(ctx)
	var actions []string
	if seen.Status.Class != api.ClassAbsent {
		if err := checkStoppable(seen, mayAsk, r.advise(seen)); err != nil {
			return nil, err
		}
		i.restart = i.rewrites() || seen.Status.Class != api.ClassRunning || !i.records.LastRun().Alive(r.home)
		actions = []string{"stop the running Runtime, " + ownerText(seen)}
	}
	request := newStartRequest(desired.Up, api.StartParams{SkipPrepare: true})
	plan, err := r.planService(ctx, request, i.ourService, r.predecessorOf(seen))
	if seen.Status.Class != api.ClassAbsent && !i.restart {
		return []string{"leave the Runtime running under the service"}, err
	}
	return append(actions, "start "+providerText(plan.Kind, plan.AppDir)+" under the service"), err
}

// ownDefinition is the content of the file that is ours to replace or remove, or nil if there is no file.
func (r *Runtime) ownDefinition(at api.Service) ([]byte, error) {
	if _, err := os.Lstat(at.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	switch d := r.machine.Host().Read(at); {
	case d.Sealed:
		return os.ReadFile(at.Path)
	case d.Unreadable != nil:
		return nil, fault.Errorf(api.CodeServiceConflict, "%s cannot be read, so it is left alone: %w", at.Path, d.Unreadable)
	default:
		return nil, fault.Errorf(api.CodeServiceConflict, "%s was edited or written by hand, so alicectl does not change it", at.Path).
			WithHint("remove it yourself; changes to a unit are best kept in a drop-in").Try(fault.OnProject("service", "doctor"))
	}
}

func (r *Runtime) mayBeRunBy(d service.Definition) bool {
	if dir, known := d.Home(); known && filepath.IsAbs(dir) {
		return r.home.Is(dir)
	}
	return !d.Masked && cmp.Or(d.Project(), api.DefaultProject) == r.launch.Key.Value
}

func (r *Runtime) checkNoOtherService(ours api.Service) error {
	definitions, _ := r.machine.Host().Discover()
	for _, d := range definitions {
		if d.Path != ours.Path && (r.mayBeRunBy(d) || d.Name == ours.Name) {
			return fault.Errorf(api.CodeServiceConflict, "%s is, or may be, a service for %s already", d.Path, r.home.Dir).
				WithHint("stop, disable and remove that one first").Try(fault.OnProject("service", "doctor"))
		}
	}
	return nil
}

// InstallService installs a user service, and returns when the Runtime is ready under it.
func (r *Runtime) InstallService(ctx context.Context, spec service.Spec, asked api.ServiceParams) (api.Started, error) {
	i, err := r.planInstall(ctx, spec)
	if err != nil {
		return api.Started{}, err
	}
	if i.restart && asked.NoRestart {
		return api.Started{}, fault.Errorf(fault.CodeOwned, "a Runtime has started in %s meanwhile, and is left running", r.home.Dir)
	}
	params := api.StartParams{Wait: asked.Wait, Idle: asked.Idle}
	if i.restart {
		if err := r.awaitIdle(ctx, params.Idle); err != nil {
			return api.Started{}, err
		}
		params.Idle.Interrupt = true // nothing may refuse once the definition is in place
	}
	committed := context.WithoutCancel(ctx)
	r.watch.Stage("installing %s", spec.Service)
	if i.startManager {
		if err := r.machine.Host().StartUserManager(ctx); err != nil {
			return api.Started{}, err
		}
	}
	if err := service.CopyProgram(r.machine.ServiceProgram(), spec.Executable); err != nil {
		return api.Started{}, err
	}
	if err := i.activateOrUndo(committed); err != nil {
		return api.Started{}, err
	}
	if i.linger {
		if err := r.machine.Host().EnableLinger(committed); err != nil {
			r.warn(err)
		}
	}
	if spec.Detached {
		if err := i.manager.Enable(committed); err != nil {
			r.warn(fault.Wrap(err, "the service could not be added to the crontab, so it does not start at boot"))
		}
	}
	command := desired.Up
	if i.restart {
		command = desired.Restart
	}
	started, _, err := r.start(committed, newStartRequest(command, params))
	if err != nil {
		return api.Started{}, fault.Wrap(err, "the service is installed, but has no Runtime ready")
	}
	return started.Started, nil
}

func (i installation) activateOrUndo(ctx context.Context) error {
	before, _ := i.manager.State(ctx) // a service not known to be running is not started
	if err := i.activate(ctx); err != nil {
		return errors.Join(fault.Wrap(err, "the service was not installed"), i.undo(ctx, before.Active))
	}
	return nil
}

func (i installation) activate(ctx context.Context) error {
	if i.rewrites() {
		if err := file.WriteMode(i.Path, []byte(i.content), 0o644); err != nil {
			return err
		}
	}
	if state, err := i.manager.State(ctx); i.rewrites() || err != nil || state.Stale {
		if err := i.manager.Reload(ctx); err != nil {
			return err
		}
	}
	if i.Detached {
		return nil // an account that may not use cron still gains a supervisor
	}
	return i.manager.Enable(ctx)
}

func (i installation) undo(ctx context.Context, wasActive bool) error {
	if i.previous != nil {
		if err := file.WriteMode(i.Path, i.previous, 0o644); err != nil || !wasActive {
			return err
		}
		// Under launchd, the reload stopped it.
		if err := i.manager.Start(ctx); err != nil {
			return fault.Wrap(err, "the earlier service may have been left stopped")
		}
		return nil
	}
	err := errors.Join(os.RemoveAll(i.Path), os.RemoveAll(i.Program))
	_ = i.manager.Reload(ctx) // if the manager fails again, it finds the file gone at its next start
	return err
}

// PlanUninstall says what UninstallService would do, by the same checks, and changes nothing.
func (r *Runtime) PlanUninstall(context.Context) (api.ServicePlan, error) {
	host := r.machine.Host()
	plan := api.ServicePlan{Service: host.Locate(r.launch.ID, api.UserService), Actions: []string{}}
	other := r.installedService()
	if other != nil && other.Scope == api.UserService {
		plan.Service = other.Service
	}
	content, err := r.ownDefinition(plan.Service)
	if content == nil && err == nil && other != nil {
		err = fault.Errorf(api.CodeServiceConflict, "the project's service is %s, which only root can remove", other.Service).
			WithHint("on that machine, run: %s && %s && %s",
				other.manager.Command("stop"), other.manager.Command("disable"), service.ShellLine("sudo", "rm", other.Path))
	}
	if content == nil {
		return plan, err
	}
	if r.Supervision(host.Read(plan.Service)).PID != 0 {
		plan.Actions = append(plan.Actions, "stop the Runtime, which the service is running")
	}
	plan.Actions = append(plan.Actions, "disable "+plan.Service.String(), "remove "+plan.Service.Path, "remove "+host.ProgramPath(plan.Service))
	return plan, nil
}

// notInstalled is the outcome of an uninstall that found no service.
const notInstalled = "not installed"

// UninstallService stops our user service with its Runtime, and removes what the install wrote.
// Lingering stays, since other services may depend on it.
func (r *Runtime) UninstallService(ctx context.Context, idle api.Idle) (api.ServiceChanged, error) {
	plan, err := r.PlanUninstall(ctx)
	if err != nil || len(plan.Actions) == 0 {
		return api.ServiceChanged{Outcome: notInstalled, Service: plan.Service}, err
	}
	host := r.machine.Host()
	installed := r.serviceOf(host.Read(plan.Service))
	wasRunning := installed.records.LastRun().Alive(r.home)
	if wasRunning {
		if err := r.awaitIdle(ctx, idle); err != nil {
			return api.ServiceChanged{}, err
		}
		r.SaveDroppedOrders(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	r.watch.Stage("removing %s", plan.Service)
	if err := installed.manager.Stop(ctx); err != nil {
		return api.ServiceChanged{}, err
	}
	if wasRunning {
		r.markStopped(ctx)
	}
	if err := installed.manager.Disable(ctx); err != nil {
		if !installed.Detached {
			return api.ServiceChanged{}, err
		}
		r.warn(fault.Wrap(err, "any lines for %s stay in the crontab, where they start nothing", installed.Name))
	}
	err = errors.Join(os.Remove(installed.Path), host.RemoveProgram(plan.Service), os.RemoveAll(string(installed.records)))
	reloadErr := installed.manager.Reload(ctx) // also after a failure, for whatever was removed
	return api.ServiceChanged{Outcome: "uninstalled", Service: plan.Service}, cmp.Or(err, reloadErr)
}

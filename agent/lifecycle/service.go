package lifecycle

import (
	"context"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/registry"
)

// ourService is a definition that runs our role for this project.
type ourService struct {
	service.Definition
	manager service.Manager
	records service.Records
}

func (r *Runtime) serviceOf(d service.Definition) *ourService {
	stateDir := r.machine.StateDir
	if root := d.Environ.Get(service.EnvRoot); filepath.IsAbs(root) { // which need not be this shell's
		stateDir = filepath.Join(root, filepath.Base(stateDir))
	}
	id := r.launch.ID
	if dir := d.Environ.Get(service.EnvHome); r.home.Is(dir) { // nor need it spell the home as this command does
		id = registry.ProjectID(dir)
	}
	return &ourService{Definition: d, manager: r.machine.Host().Manager(d.Service), records: service.RecordsOf(stateDir, id)}
}

// installedService is nil if there is none.
func (r *Runtime) installedService() *ourService {
	if d, found := r.machine.Host().Installed(r.launch.ID); found {
		return r.serviceOf(d)
	}
	if d, found := r.machine.Host().InstalledFor(r.home.Dir); found {
		return r.serviceOf(d)
	}
	return nil
}

// serviceRecords also finds those of a printed definition that was installed under another name.
func (r *Runtime) serviceRecords() (service.Records, bool) {
	if installed := r.installedService(); installed != nil {
		return installed.records, true
	}
	records := service.RecordsOf(r.machine.StateDir, r.launch.ID)
	return records, records.Exist()
}

// Supervision says what a service that runs our role is doing for this project. It asks no manager.
func (r *Runtime) Supervision(d service.Definition) api.Supervision {
	records := r.serviceOf(d).records
	run := records.LastRun()
	supervision := api.Supervision{Service: d.Service, HeldDown: desired.StaysDown(records)}
	if run.Alive(r.home) {
		supervision.PID = run.PID
	}
	if run.Failure != nil && !supervision.HeldDown {
		supervision.Failure = run.Failure.Message
	}
	return supervision
}

func (r *Runtime) supervision() *api.Supervision {
	if installed := r.installedService(); installed != nil {
		return new(r.Supervision(installed.Definition))
	}
	return nil
}

// restoreParent brings back the parent process of a detached service whose supervisor has outlived it. Only cron would otherwise.
func (r *Runtime) restoreParent(ctx context.Context, request startRequest) {
	installed := r.serviceInCharge(request)
	if installed == nil || !installed.Detached || !installed.records.LastRun().Alive(r.home) {
		return
	}
	if err := installed.manager.Start(ctx); err != nil {
		r.warn(fault.Wrap(err, "nothing would restart the supervisor of %s", installed.Service))
	}
}

// keepServiceDown tells the service, if there is one, that the stop to come was asked for.
func (r *Runtime) keepServiceDown(ctx context.Context) {
	records, found := r.serviceRecords()
	if !found {
		return
	}
	if err := desired.KeepDown(records); err != nil { // a full disk must not keep a Runtime from being stopped
		r.warn(fault.Wrap(err, "the service may start the project again"))
		if installed := r.installedService(); installed != nil {
			if err := installed.manager.Stop(ctx); err != nil {
				r.warn(err)
			}
		}
	}
}

// awaitServiceExit waits for the service's process to exit after its Runtime has been stopped.
func (r *Runtime) awaitServiceExit(ctx context.Context, wait time.Duration) {
	records, _ := r.serviceRecords()
	if run := records.LastRun(); run.Ready { // one that is not ready is waiting for the lock that we hold
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		_ = probe.Until(ctx, func() bool { return !run.Alive(r.home) }) // held down, it starts nothing in any case
	}
}

// DisableService keeps our service from starting the Runtime again, and reports
// whether there is one. It stops nothing that is running.
func (r *Runtime) DisableService(ctx context.Context) (disabled bool, err error) {
	records, found := r.serviceRecords()
	if !found {
		return false, nil
	}
	if err := desired.KeepDown(records); err != nil {
		return false, err
	}
	installed := r.installedService()
	if installed == nil {
		return false, nil
	}
	if err := installed.manager.Disable(ctx); err != nil {
		r.warn(fault.Wrap(err, "%s will start nothing, but is still enabled", installed.Service))
	}
	return true, nil
}

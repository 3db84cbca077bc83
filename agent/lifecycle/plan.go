package lifecycle

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
	"alicectl/registry"
)

// predecessor is the Runtime that a start replaces. Its zero value is none.
type predecessor struct {
	seen      Observation
	processes []proc.Process
	ports     ports.Set
}

func (r *Runtime) predecessorOf(seen Observation) predecessor {
	if seen.Status.Class == api.ClassAbsent {
		return predecessor{}
	}
	old := predecessor{seen: seen, processes: r.processes(seen), ports: ports.Set{}}
	if alice, found := seen.alice(); found {
		old.ports = ports.Told(alice.Environ())
	}
	inherited, _ := strconv.Atoi(variableOf(old.processes, ports.Web.Variable()))
	old.ports[ports.Web] = cmp.Or(seen.Status.Endpoints.WebPort(), old.ports[ports.Web], inherited)
	return old
}

func (old predecessor) exists() bool { return old.seen.Locks != nil }

// guardian is the predecessor's Guardian or, if that is dead, one of its children.
func (old predecessor) guardian() proc.Process {
	if len(old.processes) == 0 {
		return proc.Process{}
	}
	return cmp.Or(old.seen.Locks[0].Process, old.processes[0])
}

// launchPlan is all that a launch needs, checked as far as it can be beforehand.
type launchPlan struct {
	provider.Plan
	ports   ports.Request
	logPath string
	last    provider.LastLaunch
}

// planStart does everything that can fail before the old Runtime is stopped.
func (r *Runtime) planStart(ctx context.Context, request startRequest, old predecessor) (launchPlan, error) {
	plan, err := r.planLaunch(ctx, request, old)
	if err != nil {
		return plan, err
	}
	// Also for the plan of an earlier attempt, since whatever won that race may have migrated the data.
	record, err := r.releases(plan.last)
	return plan, cmp.Or(err, r.checkNotOlder(plan.Build(), record))
}

func (r *Runtime) planLaunch(ctx context.Context, request startRequest, old predecessor) (launchPlan, error) {
	if request.plan != nil {
		return *request.plan, nil
	}
	if records := request.supervisor; records != "" {
		paused := records.TakePaused()
		request.resume, request.port = cmp.Or(request.resume, paused), cmp.Or(request.port, records.SavedPort())
	}
	if old.ports[ports.Web] == 0 && request.port != 0 {
		old.ports = ports.Set{ports.Web: request.port}
	}
	if request.resume != nil {
		return r.planResume(ctx, request, old)
	}
	return r.planFromSettings(ctx, request, old)
}

func (r *Runtime) planFromSettings(ctx context.Context, request startRequest, old predecessor) (launchPlan, error) {
	plan := launchPlan{logPath: cmp.Or(request.Log, r.logPathAfter(old.guardian().Environ()))}
	plan.last, _ = learnLaunch(r.lastLaunch(), old.seen, old.processes)
	wanted := r.providerRequest(plan.last)
	wanted.Pin.Unattended = r.staysOnOwnRelease(request, plan.last)
	if request.command == desired.Restart {
		wanted.Replacing = old.seen.Status.Provider.Kind
	}
	r.carryOverVariables(&wanted, old)
	if failure := trading.CheckVariable(wanted.Environ); failure != nil {
		if _, isSetting := r.launch.Env[api.ModeVariable]; isSetting {
			return plan, failure.Try(fault.OnProject("config", "set", "env."+api.ModeVariable, "MODE"))
		}
		return plan, failure.WithHint("OpenAlice would ignore it, and might trade in pro")
	}
	choice, err := provider.Choose(wanted)
	if err != nil {
		return plan, err
	}
	if err := r.checkHomeConfig(choice.Kind, old); err != nil {
		return plan, err
	}
	r.warnOfOtherProvider(choice, old)
	plan.ports, err = r.planPorts(ctx, choice.Kind, wanted.Environ, old)
	if err != nil {
		return plan, err
	}
	plan.Plan, err = provider.Prepare(ctx, wanted, choice, provider.Preparation{Rebuild: request.Rebuild, Skip: request.SkipPrepare}, r.watch)
	if limit := desired.RunLimit(request.supervisor); limit != "" && trading.NextMode(r.home, plan.Environ).Value.Above(limit) {
		plan.Environ = plan.Environ.With(api.ModeVariable, string(limit))
	}
	return plan, err
}

// carryOverVariables gives the new Runtime those of OpenAlice's variables that the old one had from its shell.
func (r *Runtime) carryOverVariables(wanted *provider.Request, old predecessor) {
	guardian := old.guardian()
	if guardian.PID == 0 || old.seen.surface() != api.SurfaceCLI {
		return
	}
	var carried []string
	before := guardian.Environ()
	wanted.Environ, carried = provider.CarryOver(before, r.environ)
	if wanted.Launch.UpdateChecks.Layer == api.LayerDefault && before.Get("OPENALICE_NO_UPDATE_CHECK") == "1" {
		wanted.Launch.UpdateChecks.Value = false
		carried = append(carried, "OPENALICE_NO_UPDATE_CHECK")
	}
	if len(carried) > 0 {
		r.watch.Notice(fault.Advice{Hint: "these variables are lost after down and up; save each with config set env.NAME"},
			"keeping %s from the environment of the Runtime being replaced", strings.Join(carried, ", "))
	}
}

// warnOfOtherProvider says when the settings, and no flag, make a restart run something else.
func (r *Runtime) warnOfOtherProvider(choice provider.Choice, old predecessor) {
	running := old.seen.Status.Provider
	moved := choice.Kind == api.ProviderSource && running.Root != "" && !home.SameDir(running.Root, choice.AppDir)
	if old.seen.HasGuardian() && (moved || choice.Kind != running.Kind) && len(r.providerFlags()) == 0 {
		r.watch.Notice(fault.Advice{}, "by the settings, %s takes the place of %s",
			providerText(choice.Kind, choice.AppDir), providerText(running.Kind, running.Root))
	}
}

// checkHomeConfig keeps a Runtime running if its home's files would fail the next start.
func (r *Runtime) checkHomeConfig(kind api.ProviderKind, old predecessor) error {
	if _, err := registry.ReadProduct(r.home.Dir); err != nil {
		return err
	}
	if !old.seen.HasGuardian() || !kind.IsOpenAlice() {
		return nil
	}
	if broken := r.home.BrokenConfig(); broken != "" {
		return fault.Errorf(fault.CodeProjectConfig, "%s, so OpenAlice might not start again, and was not stopped", broken).
			WithHint("mend or move that file")
	}
	return nil
}

// logPathAfter is the log of a Runtime that follows a Guardian with that environment. A log of the user's choice outlasts a restart.
func (r *Runtime) logPathAfter(before proc.Environ) string {
	chosen := before.Get("OPENALICE_SERVER_LOG")
	detached := before.Get("OPENALICE_SERVER_MODE") == api.ModeDetached
	if detached && filepath.IsAbs(chosen) && chosen != logs.Path(before.Get("OPENALICE_HOME")) {
		return chosen
	}
	return logs.Path(r.home.Dir)
}

func checkLog(request startRequest, path string) error {
	if request.foreground {
		return nil
	}
	file, err := logs.Open(path)
	if err != nil {
		return fault.Wrap(err, "the log cannot be written")
	}
	return file.Close()
}

func providerText(kind api.ProviderKind, dir string) string {
	if dir == "" {
		return "provider " + string(kind)
	}
	return "provider " + string(kind) + " from " + dir
}

package lifecycle

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry"
)

// predecessor is the Runtime that a start replaces. Its zero value is none.
type predecessor struct {
	seen      Observation
	processes []proc.Process
	ports     ports.Set
}

func (r *Runtime) describePredecessor(seen Observation) predecessor {
	old := predecessor{seen: seen, processes: r.processes(seen), ports: ports.Set{}}
	if alice, found := seen.alice(); found {
		old.ports = ports.Told(alice.Environ())
	}
	inherited, _ := strconv.Atoi(variableOf(old.processes, ports.Web.Variable()))
	old.ports[ports.Web] = cmp.Or(seen.Status.Endpoints.WebPort(), old.ports[ports.Web], inherited)
	return old
}

func (s *start) request(last provider.LastLaunch, old predecessor) provider.Request {
	request := s.providerRequest(last)
	if s.restart {
		request.Replacing = old.seen.Status.Provider.Kind
	}
	if guardian := old.guardian(); guardian.PID != 0 && old.seen.surface() == api.SurfaceCLI {
		var carried []string
		before := guardian.Environ()
		request.Environ, carried = provider.CarryOver(before, s.environ)
		if updates := &request.Launch.UpdateChecks; updates.Layer == api.LayerDefault && before.Get("OPENALICE_NO_UPDATE_CHECK") == "1" {
			updates.Value, carried = false, append(carried, "OPENALICE_NO_UPDATE_CHECK")
		}
		if len(carried) > 0 {
			s.watch.Notice(fault.Advice{Hint: "a stop and a start would drop them; a setting would always keep them"},
				"keeping %s from the environment of the Runtime being replaced", strings.Join(carried, ", "))
		}
	}
	return request
}

// guardian is the predecessor's Guardian or, if that is dead, one of its children.
func (old predecessor) guardian() proc.Process {
	if len(old.processes) == 0 {
		return proc.Process{}
	}
	return cmp.Or(old.seen.Locks[0].Process, old.processes[0])
}

// launchPlan is a start that has passed every check.
type launchPlan struct {
	provider.Plan
	ports ports.Request
	last  provider.LastLaunch
}

// plan does everything that can fail before a Runtime is stopped to make way.
func (s *start) plan(ctx context.Context, old predecessor) (plan launchPlan, err error) {
	if s.paused != nil {
		return s.planResume(ctx, old)
	}
	plan.last, _ = learnLaunch(s.lastLaunch(), old.seen, old.processes)
	request := s.request(plan.last, old)
	choice, err := provider.Choose(request)
	if err != nil {
		return plan, err
	}
	if err := s.checkHomeConfig(choice.Kind, old); err != nil {
		return plan, err
	}
	if running := old.seen.Status.Provider; old.seen.Answered() {
		moved := choice.Kind == api.ProviderSource && running.Root != "" && !home.SameDir(running.Root, choice.AppDir)
		if (moved || choice.Kind != running.Kind) && len(s.providerFlags()) == 0 {
			s.watch.Notice(fault.Advice{}, "by the settings, %s takes the place of %s", providerText(choice.Kind, choice.AppDir), providerText(running.Kind, running.Root))
		}
	}
	if plan.ports, err = s.planPorts(ctx, choice.Kind, request.Environ, old); err != nil {
		return plan, err
	}
	plan.Plan, err = provider.Prepare(ctx, request, choice, provider.Preparation{Rebuild: s.Rebuild, Skip: s.SkipPrepare}, s.watch)
	return plan, err
}

// checkHomeConfig keeps a Runtime running if its home's files would fail the next start.
func (s *start) checkHomeConfig(kind api.ProviderKind, old predecessor) error {
	if _, err := registry.ReadProduct(s.home.Dir); err != nil {
		return err
	}
	if !old.seen.Answered() || !kind.IsOpenAlice() {
		return nil
	}
	if broken := s.home.BrokenConfig(); broken != "" {
		return fault.Errorf(fault.CodeProjectConfig, "%s, so OpenAlice might not start again, and was not stopped", broken).WithHint("mend or move that file")
	}
	return nil
}

func providerText(kind api.ProviderKind, dir string) string {
	if dir == "" {
		return "provider " + string(kind)
	}
	return "provider " + string(kind) + " from " + dir
}

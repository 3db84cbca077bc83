package lifecycle

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry"
)

// predecessor is the Runtime that a start replaces. Its zero value is none.
type predecessor struct {
	seen      Sighting
	processes []proc.Process
	port      int
}

func (s *start) describePredecessor(seen Sighting) predecessor {
	old := predecessor{seen: seen, processes: s.processes(seen), port: seen.Status.Endpoints.WebPort()}
	if old.port == 0 {
		old.port, _ = strconv.Atoi(variableOf(old.processes, "OPENALICE_WEB_PORT"))
	}
	return old
}

func (s *start) request(last provider.Last, old predecessor) provider.Request {
	request := provider.Request{
		Launch: s.launch, Home: s.home, Last: last, Environ: s.environ,
		UserHome: s.machine.UserHome, Executable: s.machine.Executable,
	}
	if s.restart {
		request.Replacing = old.seen.Status.Provider.Kind
	}
	if guardian := old.guardian(); guardian.PID != 0 && old.seen.surface() == api.SurfaceCLI {
		var carried []string
		if request.Environ, carried = provider.CarryOver(guardian.Environ(), s.environ); len(carried) > 0 {
			s.watch.Notice(api.Advice{Hint: "a stop and a start would drop them; an env setting would always keep them"},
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

// plan does everything that can fail before a Runtime is stopped to make way.
func (s *start) plan(ctx context.Context, old predecessor) (provider.Plan, provider.Last, error) {
	last, _ := learnLaunch(s.lastLaunch(), old.seen, old.processes)
	request := s.request(last, old)
	choice, err := provider.Choose(request)
	if err != nil {
		return provider.Plan{}, last, err
	}
	if _, err := registry.ReadProduct(s.home.Dir); err != nil {
		return provider.Plan{}, last, err
	}
	port, err := s.choosePort(ctx, old, last)
	if err != nil {
		return provider.Plan{}, last, err
	}
	plan, err := provider.Prepare(ctx, request, choice, provider.Preparation{Rebuild: s.Rebuild, Skip: s.SkipPrepare}, s.watch)
	if port.Port != 0 && (!port.ByFile || choice.Kind.IsOurs()) {
		plan.Environ = plan.Environ.With("OPENALICE_WEB_PORT", strconv.Itoa(port.Port))
	}
	return plan, last, err
}

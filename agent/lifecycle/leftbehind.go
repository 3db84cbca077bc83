package lifecycle

import (
	"context"
	"maps"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/provider"
)

// VariableNames names what a copy of the home would run without: the env settings,
// and OpenAlice's variables in the service's definition or the running Guardian.
// The mode and the time zone are not among them, since they are in the Inheritance.
func (r *Runtime) VariableNames(ctx context.Context) []string {
	names := slices.Collect(maps.Keys(r.launch.Env))
	if installed := r.installedService(); installed != nil {
		_, given := provider.CarryOver(installed.Environ, nil)
		names = append(names, given...)
	}
	_, inherited := provider.CarryOver(r.predecessorOf(r.Observe(ctx, 0)).guardian().Environ(), nil)
	names = append(names, inherited...)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "TZ" || api.IsModeVariable(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// ForeignServices are the paths of definitions that may run this home with another
// program than our supervisor, and so ignore both down and a retirement.
func (r *Runtime) ForeignServices() (paths []string) {
	definitions, _ := r.machine.Host().Discover()
	for _, d := range definitions {
		if r.mayBeRunBy(d) && !d.Masked && !d.RunsOurRole() {
			paths = append(paths, d.Path)
		}
	}
	return paths
}

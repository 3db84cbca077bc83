package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
	"alicectl/registry/file"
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

// ForeignServices are the paths of definitions that may run this home with another program than our supervisor, and so
// ignore both down and a retirement. blocker is set if one would also overrule the lite in which a retired home is left.
func (r *Runtime) ForeignServices() (paths []string, blocker *fault.Error) {
	definitions, _ := r.machine.Host().Discover()
	for _, d := range definitions {
		if !r.mayBeRunBy(d) || d.Masked || d.RunsOurRole() {
			continue
		}
		paths = append(paths, d.Path)
		if forced, found := trading.ForcedMode(d.Environ); found && forced.Value == api.TradingPro {
			blocker = fault.Errorf(api.CodeServiceConflict, "the service %s sets %s to pro, so project %s would trade beside its copy even once it is retired",
				d.Path, forced.SetBy, r.launch.Key.Value).WithHint("stop and remove that service, or take the variable out of it")
		} else if path := fileThatMaySetPro(d.EnvironFiles); path != "" {
			blocker = fault.Errorf(api.CodeServiceConflict,
				"the service %s reads %s, which may set %s to pro, and then project %s would trade beside its copy even once it is retired",
				d.Path, path, api.ModeVariable, r.launch.Key.Value).
				WithHint("stop and remove that service, or take the variable out of that file and let this account read it")
		}
	}
	return paths, blocker
}

// fileThatMaySetPro is the first of a unit's EnvironmentFiles that does so or cannot be read, or "".
func fileThatMaySetPro(patterns []string) string {
	const maxSize = 1 << 20
	setsPro := regexp.MustCompile(`(?im)^\s*` + api.ModeVariable + `\s*=[\s"'\\]*pro`)
	for _, pattern := range patterns {
		pattern = strings.TrimPrefix(pattern, "-")
		paths, _ := filepath.Glob(pattern) // it also finds nothing in a directory that cannot be read
		for _, path := range append(paths, pattern) {
			if text, err := file.Read(path, maxSize); setsPro.Match(text) || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
				return path
			}
		}
	}
	return ""
}

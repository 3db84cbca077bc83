package lifecycle

import (
	"context"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// gateLimit is the longest that one start keeps the others of the machine waiting.
const gateLimit = 15 * time.Second

// enterGate lets the machine's projects launch their Guardians one at a time, each until
// its Guardian holds the home. Ports are claimed in any case, so a start goes ahead without the gate if it must.
func (m Machine) enterGate(ctx context.Context, wait time.Duration) (leave func()) {
	ctx, cancel := context.WithTimeout(ctx, max(wait, gateLimit))
	defer cancel()
	unlock, err := lockFile(ctx, filepath.Join(m.StateDir, "start.lock"))
	if err != nil {
		return func() {}
	}
	timer := time.AfterFunc(gateLimit, unlock)
	return func() { timer.Stop(); unlock() }
}

// HoldStarts keeps Runtimes from being started until release. It is for taking a home from its
// project: a start either shows by then, or finds afterwards that the home is no longer the project's.
func (m Machine) HoldStarts(ctx context.Context) (release func()) {
	return m.enterGate(ctx, api.DefaultStartWait)
}

// resolveAgain reads the configuration afresh, for a start that has waited since it was resolved.
func (s *start) resolveAgain(ctx context.Context) (registry.Launch, error) {
	projects, err := registry.Open(s.machine.Environ.Get)
	if err != nil {
		return registry.Launch{}, err
	}
	return projects.Resolve(ctx, api.Selection{Home: s.home.Dir, Exact: true}, api.Overrides{})
}

// checkNotRetiredMeanwhile is for a start that has waited its turn behind a transfer.
func (s *start) checkNotRetiredMeanwhile(ctx context.Context) error {
	if last, _ := s.launchFile.Load(); !last.Retired {
		return nil
	}
	now, err := s.resolveAgain(ctx)
	if err != nil {
		return err
	}
	s.launch.Retired = now.Retired
	return s.checkProject()
}

// checkNotRemovedMeanwhile keeps a Runtime from trading out of sight, in a home that no project has any more.
func (s *start) checkNotRemovedMeanwhile(ctx context.Context) error {
	if !s.launch.Registered {
		return nil
	}
	// A configuration that has broken since says nothing of the project.
	if now, err := s.resolveAgain(ctx); err == nil && now.Broken == nil && !now.Registered {
		return fault.Errorf(fault.CodeProjectName, "project %s was removed, or given another home, while it waited to start", s.launch.Key.Value).
			Try(fault.OnMachine("project", "list"))
	}
	return nil
}

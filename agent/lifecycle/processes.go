package lifecycle

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// processes lists the Runtime's own live processes. One is known by a lock that names it with its
// start time, by the session of a Guardian of this home, by being one of that Guardian's services, or
// by descent from one that is. The environment alone is never enough: a Workspace's terminal has it too.
func (r *Runtime) processes(seen Observation) []proc.Process {
	all := slices.DeleteFunc(proc.List(), func(p proc.Process) bool { return p.PID == os.Getpid() })
	var known []proc.Process
	var sessions []int // led, now or once, by a Guardian of this home
	for _, p := range all {
		holdsLock := slices.ContainsFunc(seen.Locks, func(lock lease.Lock) bool { return lock.Process.Is(p) })
		environ := p.Environ()
		servesHome := environ.Get("OPENALICE_LAUNCHER") != "" && r.home.Is(environ.Get("OPENALICE_HOME")) && !p.InOtherContainer()
		isGuardian := isGuardianOf(seen, p) && (holdsLock || servesHome)
		guardianPID, _ := strconv.Atoi(environ.Get("OPENALICE_GUARDIAN_PID"))
		guarded := servesHome && guardianPID > 0
		// A terminal may lead a session under the pid that a dead Guardian had.
		inGuardiansSession := guarded && p.Session == guardianPID && !environ.InWorkspace()
		switch {
		case isGuardian && p.Session == p.PID, inGuardiansSession:
			sessions = append(sessions, p.Session)
		case holdsLock, isGuardian, guarded && isService(seen, p, environ):
			known = append(known, p)
		}
	}
	return withDescendants(all, known, sessions)
}

// withDescendants is known, the members of sessions, and their descendants that have not left their session.
func withDescendants(all, known []proc.Process, sessions []int) []proc.Process {
	members := slices.DeleteFunc(slices.Clone(all), func(p proc.Process) bool { return !slices.Contains(sessions, p.Session) })
	known = proc.Union(known, members)
	for i := 0; i < len(known); i++ {
		parent := known[i]
		for _, p := range all {
			if p.Parent == parent.PID && p.Session == parent.Session {
				known = proc.Union(known, []proc.Process{p})
			}
		}
	}
	return known
}

// isService recognises Alice, the UTA and the Connector. It is needed where their Guardian ran
// in a terminal's session and not its own. The Guardian starts them in its session and in OpenAlice's directory.
func isService(seen Observation, p proc.Process, environ proc.Environ) bool {
	args := p.Args()
	if len(args) < 2 || !filepath.IsAbs(args[0]) || p.Session == p.PID {
		return false
	}
	// A Guardian that was itself started in a Workspace hands that environment down.
	if environ.InWorkspace() && !sharesGuardiansSession(seen, p, environ) {
		return false
	}
	if args[1] == "--internal-role" {
		return len(args) > 2 && slices.Contains([]string{"alice", "uta", "connector"}, args[2])
	}
	scripts := []string{"dist/main.js", "services/uta/dist/uta.js", "services/connector/dist/connector.cjs"}
	return slices.Contains(scripts, args[1]) && !worksOutside(p, environ.Get("OPENALICE_APP_HOME"))
}

// sharesGuardiansSession reports whether p is in the session of a lock's holder, or in one that its Guardian left behind.
func sharesGuardiansSession(seen Observation, p proc.Process, environ proc.Environ) bool {
	if _, led := proc.Find(p.Session); !led && strconv.Itoa(p.Session) == environ.Get("OPENALICE_GUARDIAN_PID") {
		return true
	}
	return slices.ContainsFunc(seen.Locks, func(lock lease.Lock) bool {
		return lock.Process.PID != 0 && lock.Process.Session == p.Session
	})
}

// worksOutside reports whether p's working directory is known to be another than appDir.
// An upgrade may have deleted the directory of a service that still runs.
func worksOutside(p proc.Process, appDir string) bool {
	dir := p.Dir()
	_, err := os.Stat(dir)
	return err == nil && appDir != "" && !home.SameDir(dir, appDir)
}

func hadGuardian(p proc.Process) bool { return p.Environ().Get("OPENALICE_GUARDIAN_PID") != "" }

// variableOf is the first value that any of the processes has for name.
func variableOf(processes []proc.Process, name string) string {
	for _, p := range processes {
		if value := p.Environ().Get(name); value != "" {
			return value
		}
	}
	return ""
}

// endProcesses ends those of known that are left and whatever else is the Runtime's,
// and clears the locks that they leave.
func (r *Runtime) endProcesses(ctx context.Context, known []proc.Process) error {
	if err := proc.End(ctx, proc.Grace, func() []proc.Process { return proc.Union(r.leftovers(known), known) }); err != nil {
		return err
	}
	return r.clearStale(ctx)
}

// leftovers is what is left of the Runtime that known belonged to. If another
// has taken the home meanwhile, as OpenAlice's CLI may, its processes are not that.
func (r *Runtime) leftovers(known []proc.Process) []proc.Process {
	seen := Observation{Locks: r.locks.InspectAll()}
	found := r.processes(seen)
	// Looked at again, since a Guardian that began during the scan holds its lock before it has a child.
	guardian := r.locks.Inspect(r.home.GuardianLock())
	if guardian.State == lease.Held && !slices.ContainsFunc(known, guardian.Process.Is) {
		return nil
	}
	return found
}

// clearStale removes the locks of dead owners, which OpenAlice would take for
// live ones if the owner is a zombie or its pid was reused.
func (r *Runtime) clearStale(ctx context.Context) error {
	r.recordEvents(ctx) // a stale lock may be all that shows a crash
	late := fault.Errorf(fault.CodeOwned, "a stale lock of %s cannot be cleared", r.home.Dir)
	ctx, cancel := context.WithTimeoutCause(ctx, api.DefaultStopWait, late)
	defer cancel()
	var failure error
	err := probe.Until(ctx, func() bool {
		clean := true
		for _, lock := range r.locks.InspectAll() {
			if lock.State == lease.Stale {
				clean, failure = false, errors.Join(failure, r.clear(ctx, lock))
			}
		}
		return clean || failure != nil
	})
	switch {
	case fault.IsDiskFault(failure): // the stop itself has worked
		r.watch.Notice(fault.Advice{Hint: "the next start clears it"}, "a stale lock is left: %v", failure)
		return nil
	case failure != nil:
		return fault.Wrap(failure, "a stale lock cannot be cleared")
	}
	return err
}

// clear removes a stale lock, and with a Guardian's its socket.
func (r *Runtime) clear(ctx context.Context, lock lease.Lock) error {
	return lease.ClearAfter(lock, func() {
		if lock.Dir == r.home.GuardianLock() {
			_ = control.RemoveDead(ctx, control.Endpoint(r.home.Dir, r.environ.Get)) // the next Guardian replaces one that stays
		}
	})
}

// hasProcessBesides reports whether the Runtime has any process that is not pid or a child of it.
func (r *Runtime) hasProcessBesides(seen Observation, pid int) bool {
	return slices.ContainsFunc(r.processes(seen), func(p proc.Process) bool {
		return p.PID != pid && (p.Parent != pid || p.Environ().Get("OPENALICE_LAUNCHER") != "")
	})
}

package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// Observation is all the evidence about a Runtime at one moment.
type Observation struct {
	Status api.Status
	// Locks are the home's ownership records, the Guardian's first.
	Locks []lease.Lock
	// Orphans are processes of the Runtime whose Guardian is gone.
	Orphans []proc.Process

	// endpoint is the control socket that answered, or "".
	endpoint string
	// silence is why none did.
	silence error
}

// Answered reports whether a Guardian gave the status.
func (s Observation) Answered() bool { return s.endpoint != "" }

// surface is what started the Runtime, by any evidence, or "".
func (s Observation) surface() string {
	if lock, found := s.activeLock(); s.Status.Owner == nil && found {
		return lock.Owner.Surface()
	}
	return s.Status.Surface()
}

func (s Observation) activeLock() (lease.Lock, bool) {
	index := slices.IndexFunc(s.Locks, lease.Lock.Active)
	if index < 0 {
		return lease.Lock{}, false
	}
	return s.Locks[index], true
}

// alice is the Guardian's main child, if it can be seen.
func (s Observation) alice() (proc.Process, bool) {
	for _, lock := range s.Locks[min(1, len(s.Locks)):] {
		if lock.Process.PID != 0 && lock.OtherHome == "" {
			return lock.Process, true
		}
	}
	return proc.Process{}, false
}

func (s Observation) hasLock(state lease.State) bool {
	return slices.ContainsFunc(s.Locks, func(lock lease.Lock) bool { return lock.State == state })
}

// Status says what the Runtime is doing, and what might be done about it.
func (r *Runtime) Status(ctx context.Context, wait time.Duration) (api.StatusResult, error) {
	seen := r.Observe(ctx, wait)
	if ctx.Err() != nil {
		return api.StatusResult{}, ctx.Err()
	}
	if seen.Status.Class == api.ClassAbsent {
		if err := r.launch.CheckHome(); err != nil {
			return api.StatusResult{}, err
		}
	}
	seen.Status = r.withActivation(seen.Status)
	result := api.StatusResult{Status: seen.Status, Advice: r.advise(seen), Service: r.supervision(), Fault: r.portConflict(ctx, seen)}
	if result.Fault != nil {
		result.Status.Detail, result.Advice = control.CleanDetail(result.Fault.Message, r.Secrets()), result.Fault.Advice
	}
	return result, nil
}

// Observe gathers the evidence and changes nothing. It looks for orphans only
// when a lock was left behind, or no stop has followed the last start.
func (r *Runtime) Observe(ctx context.Context, wait time.Duration) Observation {
	return r.observe(ctx, wait, false)
}

func (r *Runtime) observe(ctx context.Context, wait time.Duration, thorough bool) Observation {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(wait, api.DefaultStatusWait))
	defer cancel()
	seen := r.findGuardian(ctx)
	switch {
	case seen.Answered():
		confirmRunning(ctx, &seen.Status)
	case errors.Is(seen.silence, control.ErrNobody):
		r.readRemains(&seen, thorough)
	case fault.CodeOf(seen.silence) == fault.CodeIncompatible:
		seen.Status = control.Blank(r.identity(), api.ClassIncompatible, api.Unknown)
		seen.Status.Detail = seen.silence.Error()
	default:
		seen.Status = control.Blank(r.identity(), api.ClassUnhealthy, api.Unknown)
		seen.Status.Detail = seen.silence.Error()
		if guardian := seen.Locks[0].Process; guardian.Suspended {
			seen.Status.Detail += fmt.Sprintf("; it is suspended (pid %d)", guardian.PID)
		}
	}
	seen.Status.Detail = control.CleanDetail(seen.Status.Detail, r.Secrets())
	return seen
}

func (r *Runtime) findGuardian(ctx context.Context) Observation {
	seen := r.ask(ctx, control.Endpoint(r.home.Dir, r.environ.Get))
	locks := r.locks.InspectAll()
	switch guardian := locks[0]; {
	case guardian.OtherHome != "":
		seen = Observation{silence: control.ErrNobody} // a socket that was linked along with the lock is not ours either
	case guardian.Process.PID != 0 && errors.Is(seen.silence, control.ErrNobody):
		// It may have been given another spelling of the home, or another temporary directory.
		if theirs := guardian.Process.Environ(); r.home.Is(theirs.Get("OPENALICE_HOME")) {
			seen = r.ask(ctx, control.Endpoint(theirs.Get("OPENALICE_HOME"), theirs.Get))
		}
	}
	seen.Locks = locks
	return seen
}

func (r *Runtime) ask(ctx context.Context, endpoint string) Observation {
	status, err := control.Status(ctx, endpoint, r.identity(), r.Secrets())
	if err != nil {
		return Observation{silence: err}
	}
	return Observation{Status: status, endpoint: endpoint}
}

// confirmRunning checks the word of OpenAlice's Guardian, which probes Alice
// only until she is first ready. Ours probes each time that it is asked.
func confirmRunning(ctx context.Context, status *api.Status) {
	if status.Class != api.ClassRunning || status.Provider.Kind.IsOurs() || status.Endpoints.Web == "" {
		return
	}
	if err := probe.Alice(ctx, status.Endpoints.Web); err != nil {
		status.Class = api.ClassUnhealthy
		status.Components.Alice, status.ComponentDetail.Alice.State = api.ComponentOffline, api.ComponentOffline
		status.Detail = fmt.Sprintf("the Guardian says that Alice is ready, but her health check at %s failed: %v", status.Endpoints.Web, err)
	}
}

// readRemains says what is there when no Guardian listens.
func (r *Runtime) readRemains(seen *Observation, thorough bool) {
	lock, active := seen.activeLock()
	if !seen.Locks[0].Active() && (thorough || active || seen.hasLock(lease.Stale) || r.neverStopped()) {
		if all := r.processes(*seen); slices.ContainsFunc(all, hadGuardian) {
			seen.Orphans = all
		}
	}
	status := control.Blank(r.identity(), api.ClassOwnedElsewhere, string(api.ClassRunning))
	if lock.Owner.PID != 0 {
		status.Owner = &api.Owner{Surface: control.Word(lock.Owner.Surface()), PID: lock.Owner.PID, StartedAt: control.Time(lock.Owner.AcquiredAt)}
	}
	switch {
	case len(seen.Orphans) > 0:
		if first := seen.Orphans[0]; status.Owner == nil {
			status.Owner = &api.Owner{Surface: control.Word(launcherOf(seen.Orphans)), PID: first.PID, StartedAt: new(api.Timestamp(first.Started))}
		}
		status.Detail = "the Guardian is gone, and these of its processes live on: " + proc.Names(seen.Orphans)
	case active:
		status.Detail = "no Guardian answers, and " + lock.Refusal().Message
	default:
		status = control.Blank(r.identity(), api.ClassAbsent, string(api.ClassAbsent))
		if index := slices.IndexFunc(seen.Locks, func(l lease.Lock) bool { return l.State == lease.Stale }); index >= 0 {
			status.Detail = fmt.Sprintf("a stale lock is left from the last run (%s); the next start clears it", seen.Locks[index].Reason)
		}
	}
	seen.Status = status
}

// settle observes until the evidence stops looking like a start or a stop
// caught between two steps, or until that is no longer a likely reason.
func (r *Runtime) settle(ctx context.Context) Observation {
	const patience = 2500 * time.Millisecond // a new lock may lack its owner for two seconds
	began := time.Now()
	var seen Observation
	_ = probe.Until(ctx, func() bool {
		seen = r.observe(ctx, api.DefaultStatusWait, true)
		betweenSteps := seen.hasLock(lease.Publishing) || fault.CodeOf(seen.silence) == fault.CodeUnexpectedEnd ||
			(seen.Locks[0].Process.PID != 0 && seen.surface() == api.SurfaceCLI)
		// A Guardian that has just killed its children is gone a moment before they are.
		dying := len(seen.Orphans) > 0 && time.Since(began) < patience/10
		return seen.Answered() || (!betweenSteps && !dying) || time.Since(began) > patience
	})
	return seen
}

func (r *Runtime) advise(seen Observation) fault.Advice {
	switch status := seen.Status; {
	case status.Class == api.ClassAbsent && !r.launch.Retired.Value:
		return fault.Advice{Next: []fault.Action{fault.OnProject("up")}}
	case status.Class == api.ClassIncompatible:
		return fault.Advice{Hint: "upgrade this program, or stop that Runtime with the one that started it"}
	case !seen.Answered() && slices.ContainsFunc(seen.Locks, func(l lease.Lock) bool { return l.Active() && l.OtherHome != "" }):
		return fault.Advice{Hint: "two projects cannot share their Workspaces or their state; see whether AQ_LAUNCHER_ROOT is set"}
	case !seen.Answered() && slices.ContainsFunc(seen.Locks, func(l lease.Lock) bool { return l.SameMachineID }):
		return fault.Advice{
			Hint: "that host has this machine's id: if it is a clone, stop the project there; " +
				"if it is this machine under an earlier name, the lock expires 90 s after it was last renewed",
			Next: []fault.Action{fault.OnProject("status")},
		}
	case seen.hasLock(lease.Foreign) && !seen.Answered():
		return fault.Advice{Hint: "stop it on that machine; if that machine is gone for good, take over once its lock has been silent for 90 s",
			Next: []fault.Action{fault.OnProject("up", "--takeover")}}
	case len(seen.Orphans) > 0:
		return fault.Advice{Hint: "they may still be trading", Next: []fault.Action{fault.OnProject("up", "--takeover"), fault.OnProject("down")}}
	case seen.surface() != api.SurfaceCLI && seen.surface() != "":
		return fault.Advice{}
	case status.Class == api.ClassUnhealthy && seen.Answered(), status.PendingActivation != nil && status.PendingActivation.RestartRequired:
		return fault.Advice{Next: []fault.Action{fault.OnProject("restart")}}
	case status.Class == api.ClassUnhealthy, status.Class == api.ClassOwnedElsewhere:
		return fault.Advice{Next: []fault.Action{fault.OnProject("restart", "--force"), fault.OnProject("down", "--force")}}
	}
	return fault.Advice{}
}

package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// answerTime is what a status keeps back from its wait.
const answerTime = 100 * time.Millisecond

// Observation is all the evidence about a Runtime at one moment.
type Observation struct {
	Status api.Status
	// Locks are the home's ownership records, the Guardian's first.
	Locks []lease.Lock
	// Orphans are processes of the Runtime whose Guardian is gone.
	Orphans []proc.Process
	// Shutdown is set by explainEnd if the last run stopped in order, but not through down.
	Shutdown *api.RunEnd
	// SweptSocket is the control socket of a Runtime that runs on although that has been removed.
	SweptSocket string

	// endpoint is the control socket that answered, or "".
	endpoint string
	// noAnswer is why none did.
	noAnswer error
	// shouldTrade is set by explainEnd for a crashed project that was meant to be trading.
	shouldTrade bool
}

// Answered reports whether a Guardian gave the status.
func (o Observation) Answered() bool { return o.endpoint != "" }

// HasGuardian reports whether the status is that of a living Guardian, which has answered or has lost its socket.
func (o Observation) HasGuardian() bool { return o.Answered() || o.SweptSocket != "" }

// surface is what started the Runtime, by any evidence, or "".
func (o Observation) surface() string {
	if lock, found := o.activeLock(); o.Status.Owner == nil && found {
		return lock.Owner.Surface()
	}
	return o.Status.Surface()
}

func (o Observation) activeLock() (lease.Lock, bool) {
	index := slices.IndexFunc(o.Locks, lease.Lock.Active)
	if index < 0 {
		return lease.Lock{}, false
	}
	return o.Locks[index], true
}

// alice is the Guardian's main child, if it can be seen.
func (o Observation) alice() (proc.Process, bool) {
	for _, lock := range o.Locks[min(1, len(o.Locks)):] {
		if lock.Process.PID != 0 && lock.OtherHome == "" {
			return lock.Process, true
		}
	}
	return proc.Process{}, false
}

// utaAlive reports whether the Guardian names a UTA process that still exists.
func (o Observation) utaAlive() bool {
	_, alive := proc.Find(o.Status.ComponentDetail.UTA.PID)
	return alive
}

func (o Observation) hasLock(state lease.State) bool {
	return slices.ContainsFunc(o.Locks, func(lock lease.Lock) bool { return lock.State == state })
}

// Status says what the Runtime is doing, and what might be done about it.
func (r *Runtime) Status(ctx context.Context, wait time.Duration) (api.StatusResult, error) {
	// One deadline covers the Runtime and its trading, and leaves time to answer within the wait.
	wait = cmp.Or(wait, api.DefaultStatusWait)
	reading, cancel := context.WithTimeout(ctx, max(wait, api.DefaultStatusWait)-answerTime)
	defer cancel()
	seen := r.Observe(reading, wait)
	if ctx.Err() != nil {
		return api.StatusResult{}, ctx.Err()
	}
	if seen.Status.Class == api.ClassAbsent {
		if err := r.launch.CheckHome(); err != nil {
			return api.StatusResult{}, err
		}
	}
	r.explainEnd(ctx, &seen)
	seen.Status = r.withActivation(seen.Status)
	seen.Status.Trading = r.readTrading(reading, seen)
	seen.Status.PendingSettings = r.pendingSettings(seen.Locks[0])
	seen.Status.Release = r.describeRelease(seen)
	result := api.StatusResult{Status: seen.Status, Advice: r.advise(seen), Service: r.supervision(), Fault: r.portConflict(ctx, seen)}
	result.Status.Guard = r.guard()
	result.Status.Backup = r.backupStatus(result.Status.Guard)
	correctUTA(&result.Status)
	result.Fault = cmp.Or(result.Fault, r.roleFault(seen.Status))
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
	case errors.Is(seen.noAnswer, control.ErrNobody):
		if !r.readSwept(ctx, &seen) {
			r.readWithoutGuardian(&seen, thorough)
		}
	case fault.CodeOf(seen.noAnswer) == fault.CodeIncompatible:
		seen.Status = control.Blank(r.identity(), api.ClassIncompatible, api.Unknown)
		seen.Status.Detail = seen.noAnswer.Error()
	default:
		seen.Status = control.Blank(r.identity(), api.ClassUnhealthy, api.Unknown)
		seen.Status.Detail = seen.noAnswer.Error()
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
		seen = Observation{noAnswer: control.ErrNobody} // a socket that was linked along with the lock is not ours either
	case guardian.Process.PID != 0 && errors.Is(seen.noAnswer, control.ErrNobody):
		// It may have been given another spelling of the home, or another temporary directory.
		if theirs := guardian.Process.Environ(); r.home.Is(theirs.Get("OPENALICE_HOME")) {
			seen = r.ask(ctx, control.Endpoint(theirs.Get("OPENALICE_HOME"), theirs.Get))
		}
	}
	seen.Locks = locks
	noticeLateAlice(ctx, &seen.Status)
	return seen
}

// noticeLateAlice goes on looking where OpenAlice's Guardian has given up. It waits 60 s for Alice,
// and after that says "starting" for good, even while she serves and trades.
func noticeLateAlice(ctx context.Context, status *api.Status) {
	if status.Class != api.ClassStarting || status.Components.Alice != api.ComponentOffline || status.Provider.Kind.IsOurs() {
		return
	}
	web, err := netip.ParseAddrPort(strings.TrimPrefix(status.Endpoints.Web, "http://"))
	if err == nil && probe.Answers(ctx, web) {
		status.Class, status.State = api.ClassRunning, string(api.ClassRunning)
		status.Components.Alice, status.ComponentDetail.Alice.State = api.ComponentReady, api.ComponentReady
	}
}

func (r *Runtime) ask(ctx context.Context, endpoint string) Observation {
	status, err := control.Status(ctx, endpoint, r.identity(), r.Secrets())
	if err != nil {
		return Observation{noAnswer: err}
	}
	return Observation{Status: status, endpoint: endpoint}
}

// confirmRunning probes Alice, since OpenAlice's Guardian does so only until
// she is first ready. Ours probes each time that it is asked.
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

// readWithoutGuardian says what is there when no Guardian listens.
func (r *Runtime) readWithoutGuardian(seen *Observation, thorough bool) {
	lock, active := seen.activeLock()
	if !seen.Locks[0].Active() && (thorough || active || seen.hasLock(lease.Stale) || r.Desired().Read("").Running) {
		if all := r.processes(*seen); slices.ContainsFunc(all, hadGuardian) {
			seen.Orphans = all
		}
	}
	status := control.Blank(r.identity(), api.ClassOwnedElsewhere, string(api.ClassRunning))
	if lock.Owner.PID != 0 {
		owner := lock.Owner
		status.Owner = &api.Owner{Surface: control.Word(owner.Surface()), PID: owner.PID, StartedAt: control.Time(owner.AcquiredAt)}
	}
	switch {
	case len(seen.Orphans) > 0:
		if status.Owner == nil {
			first, surface := seen.Orphans[0], control.Word(variableOf(seen.Orphans, "OPENALICE_LAUNCHER"))
			status.Owner = &api.Owner{Surface: surface, PID: first.PID, StartedAt: new(api.Timestamp(first.Started))}
		}
		status.Detail = "the Guardian is gone, and these of its processes live on: " + proc.Names(seen.Orphans)
	case active:
		status.Detail = "no Guardian answers, and " + lock.Refusal().Message
	default:
		status = control.Blank(r.identity(), api.ClassAbsent, string(api.ClassAbsent))
		if index := slices.IndexFunc(seen.Locks, func(l lease.Lock) bool { return l.State == lease.Stale }); index >= 0 {
			status.Detail = fmt.Sprintf("the last run did not stop in order, and left a stale lock (%s); the next start clears it", seen.Locks[index].Reason)
		}
	}
	seen.Status = status
}

// observeSettled observes until the evidence stops looking like a start or a stop
// caught between two steps, or until that is no longer a likely reason.
func (r *Runtime) observeSettled(ctx context.Context) Observation {
	const limit = 2500 * time.Millisecond // a new lock may lack its owner for two seconds
	began := time.Now()
	var seen Observation
	_ = probe.Until(ctx, func() bool {
		seen = r.observe(ctx, api.DefaultStatusWait, true)
		betweenSteps := seen.hasLock(lease.Publishing) || fault.CodeOf(seen.noAnswer) == fault.CodeUnexpectedEnd ||
			(seen.Locks[0].Process.PID != 0 && seen.surface() == api.SurfaceCLI)
		// A Guardian that has just killed its children is gone a moment before they are.
		dying := len(seen.Orphans) > 0 && time.Since(began) < limit/10
		return seen.HasGuardian() || (!betweenSteps && !dying) || time.Since(began) > limit
	})
	return seen
}

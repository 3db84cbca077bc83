package lifecycle

import (
	"context"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry"
)

// Evidence is all that can be learned of a Runtime without changing anything.
type Evidence struct {
	Observation
	Advice  fault.Advice
	Launch  registry.Launch
	Desired desired.State
	Home    home.Home
	// Environ is what a Runtime started now would inherit.
	Environ proc.Environ
	// LoginPath asks the login shell for its PATH, once.
	LoginPath func() string
	Processes []proc.Process
	// Socket is where a Guardian started now would listen.
	Socket string
	Last   provider.LastLaunch
	// Secrets must be masked in whatever is quoted from the Runtime.
	Secrets logs.Secrets

	// Next is what a fresh start would run, and Pins where. Each error is what that start would fail with.
	Next    provider.Choice
	NextErr error
	Pins    ports.Pins
	PortErr error
	// Ports are those of the running Runtime, and PortConflict why they are unsafe.
	Ports        ports.Set
	PortConflict *fault.Error
	// RoleFault is set if it is connected to its brokers, although it is retired or a standby.
	RoleFault *fault.Error
	// HomeErr is why the project may not be started at all.
	HomeErr error
	// ActivationErr is why Status.PendingActivation may be incomplete.
	ActivationErr error
	Release       ReleaseEvidence
}

// Examine gathers the evidence for a diagnosis.
func (r *Runtime) Examine(ctx context.Context, wait time.Duration) Evidence {
	seen := r.observe(ctx, wait, true)
	r.explainEnd(ctx, &seen)
	running := r.predecessorOf(seen)
	e := Evidence{
		Observation: seen, Launch: r.launch, Home: r.home, Environ: r.environ, LoginPath: r.loginPath, Processes: running.processes,
		Socket: control.Endpoint(r.home.Dir, r.environ.Get), Last: r.lastLaunch(), Desired: r.Desired().Read(""),
	}
	_, e.HomeErr = r.Home()
	e.Status.PendingActivation, e.ActivationErr = r.pendingActivation(seen.Status)
	e.Status.Trading = r.readTrading(ctx, seen)
	e.Release, e.Status.Release = r.examineRelease(seen), r.describeRelease(seen)
	e.RoleFault = r.roleFault(e.Status)
	e.Advice = r.advise(e.Observation)
	e.Secrets = r.Secrets()
	learned, _ := learnLaunch(e.Last, seen, running.processes)
	e.Next, e.NextErr = provider.Choose(r.providerRequest(learned))
	e.Pins, _ = r.PortPins()
	_, e.PortErr = r.planPorts(ctx, e.Next.Kind, r.environ, running)
	e.Ports, e.PortConflict = running.ports, r.portConflict(ctx, seen)
	e.Status.PendingSettings = r.pendingSettings(seen.Locks[0])
	e.Status.Guard = r.guard()
	e.Status.Backup = r.backupStatus(e.Status.Guard)
	correctUTA(&e.Status)
	return e
}

// Package agent serves the protocol of package api on the machine that owns
// the files. It decides and does; the origin only asks. The local machine runs
// the same agent as a remote one, inside the origin's process.
package agent

import (
	"context"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/journal"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/registry"
)

// Options describe the process that an agent runs in.
type Options = lifecycle.Program

// Agent serves one user of one machine.
type Agent struct {
	registry *registry.Registry
	machine  lifecycle.Machine
	journal  journal.Journal
	server   api.Server
}

// New makes an agent. It touches no file.
func New(options Options) (*Agent, error) {
	machine, err := lifecycle.OpenMachine(options)
	if err != nil {
		return nil, err
	}
	a := &Agent{registry: machine.Registry, journal: journal.In(machine.StateDir), machine: machine}
	api.Handle(&a.server, api.MethodHello, a.hello)
	api.Handle(&a.server, api.MethodPruneAgents, a.prune)
	api.HandleStream(&a.server, api.MethodDial, dial)
	api.Handle(&a.server, api.MethodHistory, a.history)
	a.serveRuntimes()
	a.serveDiagnosis()
	a.serveProjects()
	a.serveSharing()
	a.serveServices()
	a.serveHome()
	a.serveShell()
	a.serveLeaving()
	a.serveTransfers()
	a.serveRoles()
	a.serveAlerts()
	a.serveSchedules()
	a.serveRepositories()
	if err := a.serveWeb(); err != nil {
		return nil, err
	}
	a.serveReleases()
	a.serveUpdates()
	return a, nil
}

// Serve answers requests on pipe until it is closed, and returns when every
// change has finished. The end of ctx asks those to give up where that is safe.
func (a *Agent) Serve(ctx context.Context, pipe io.ReadWriteCloser) error {
	return a.server.Serve(ctx, pipe)
}

func (a *Agent) hello(context.Context, api.None, api.Watcher) (api.Hello, error) {
	hostname, err := os.Hostname()
	return api.Hello{
		Version: a.machine.Build.Version, Identity: a.machine.Build.Identity,
		Protocol: api.Version, Capabilities: a.server.Methods(),
		OS: runtime.GOOS, Arch: runtime.GOARCH, Hostname: hostname, Time: time.Now(),
		Host: hostID(), Account: a.accountID(),
		Removed: !proc.IsProgram(a.machine.Executable),
	}, err
}

func dial(ctx context.Context, params api.DialParams) (api.Duplex, error) {
	conn, err := probe.Dial(ctx, params.Port)
	if err != nil {
		return nil, err // and not a nil *net.TCPConn, which is not a nil Duplex
	}
	return conn, nil
}

// runtime finds the selected project's Runtime.
func (a *Agent) runtime(ctx context.Context, selection api.Selection, flags api.Overrides, watch api.Watcher) (*lifecycle.Runtime, error) {
	launch, err := a.resolve(ctx, selection, flags, watch)
	if err != nil {
		return nil, err
	}
	return a.machine.Runtime(ctx, launch, watch), nil
}

// resolve finds the selected project, and says what may surprise the user about the choice.
func (a *Agent) resolve(ctx context.Context, selection api.Selection, flags api.Overrides, watch api.Watcher) (registry.Launch, error) {
	launch, err := a.registry.Resolve(ctx, selection, flags)
	if err != nil {
		return launch, err
	}
	if launch.Broken != nil {
		watch.Notice(fault.Advice{}, "going on without the configuration: %v", launch.Broken)
	}
	if launch.Key.Layer == api.LayerDerived || launch.Home.Layer != api.LayerEnvironment || launch.Registered {
		return launch, nil
	}
	// OpenAlice lets the variable win. Between two projects that would act on the one that was not named.
	projects, _ := a.registry.Projects(ctx)
	index := slices.IndexFunc(projects, func(p api.Project) bool { return home.SameDir(p.Home, launch.Home.Value) })
	if index >= 0 {
		return launch, fault.Errorf(fault.CodeUsage, "project %s was named, but %s is the home of project %s",
			launch.Key.Value, launch.Home.Origin, projects[index].Key).
			WithHint("unset %s, or say which home is meant with --home", launch.Home.Origin)
	}
	watch.Notice(fault.Advice{Hint: "unset it to use the project's own home"},
		"acting on %s, because %s outranks the home of project %s", launch.Home.Value, launch.Home.Origin, launch.Key.Value)
	return launch, nil
}

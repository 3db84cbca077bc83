package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/guardian"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe"
)

// The control socket of a home with a long path is in the temporary directory, where a cleaner may remove it. The Runtime
// trades on, so its status is read from its locks and its processes instead, and a signal takes the place of a stop request.

// readSwept fills in the status of a Runtime that has lost its control socket. It reports whether this is one.
func (r *Runtime) readSwept(ctx context.Context, seen *Observation) bool {
	lock := seen.Locks[0]
	alice, found := seen.alice()
	if !found || lock.Process.PID == 0 || lock.Owner.Surface() != api.SurfaceCLI {
		return false
	}
	environ, told := lock.Process.Environ(), alice.Environ()
	socket := control.Endpoint(environ.Get("OPENALICE_HOME"), environ.Get)
	port := ports.Told(told)[ports.Web]
	isHers := told.Get("OPENALICE_GUARDIAN_PID") == strconv.Itoa(lock.Process.PID) && r.home.Is(environ.Get("OPENALICE_HOME"))
	if _, err := os.Lstat(socket); !errors.Is(err, fs.ErrNotExist) || !isHers || port == 0 {
		return false
	}

	running := provider.Running{Environ: environ}.Choice()
	status := api.Status{
		State: string(api.ClassRunning),
		Owner: &api.Owner{
			Surface: api.SurfaceCLI, PID: lock.Process.PID, StartedAt: &lock.Owner.AcquiredAt,
			LaunchRoot: running.AppDir, Mode: environ.Get("OPENALICE_SERVER_MODE"),
		},
		Endpoints: api.Endpoints{Web: api.LoopbackURL(port)},
		Provider:  api.Provider{Kind: running.Kind, Root: running.AppDir, ContentIdentity: running.Identity},
	}
	if running.Kind == api.ProviderBun { // a checkout may have been updated since the start
		manifest, _ := provider.ReadManifest(running.AppDir)
		status.ProductVersion = manifest.Version
	}
	status.Components.Alice, status.ComponentDetail.Alice = ready(alice)
	processes := r.processes(*seen)
	status.Components.UTA, status.ComponentDetail.UTA = ready(findService(processes, "uta", "services/uta/dist/uta.js"))
	status.Components.Connector, status.ComponentDetail.Connector = ready(findService(processes, "connector", "services/connector/dist/connector.cjs"))
	status.Detail = "its control socket, " + socket + ", has been removed, so openalice cannot reach it until it is restarted"

	// It is cleaned as a Guardian's own answer would be, since any program can write a lock.
	answer, err := json.Marshal(status)
	if err == nil {
		status, err = control.Normalize(answer, r.identity(), r.Secrets())
	}
	if err != nil {
		return false
	}
	confirmSwept(ctx, &status, lock.Process)
	seen.Status, seen.SweptSocket = status, socket
	return true
}

// confirmSwept makes the checks that the Guardian's answer would have stood for.
func confirmSwept(ctx context.Context, status *api.Status, itsGuardian proc.Process) {
	var err error
	if status.Provider.Kind == api.ProviderCommand {
		err = probe.URL(ctx, status.Endpoints.Web+itsGuardian.Environ().Get(guardian.EnvHealthPath))
	} else {
		err = probe.Alice(ctx, status.Endpoints.Web)
	}
	switch {
	case err != nil:
		status.Class = api.ClassUnhealthy
		status.Components.Alice, status.ComponentDetail.Alice.State = api.ComponentOffline, api.ComponentOffline
		status.Detail = fmt.Sprintf("Alice's health check at %s failed: %v; %s", status.Endpoints.Web, err, status.Detail)
	case itsGuardian.Suspended:
		status.Class = api.ClassUnhealthy
		status.Detail = fmt.Sprintf("the Guardian is suspended (pid %d); %s", itsGuardian.PID, status.Detail)
	}
}

// ready is the state of a component that runs as p. With no process, nothing is known of it.
func ready(p proc.Process) (string, api.ComponentDetail) {
	if p.PID == 0 {
		return "", api.ComponentDetail{}
	}
	return api.ComponentReady, api.ComponentDetail{State: api.ComponentReady, PID: p.PID}
}

// findService finds the process that runs a native release's role, or a checkout's script.
func findService(processes []proc.Process, role, script string) proc.Process {
	for _, p := range processes {
		args := p.Args()
		if len(args) > 1 && (args[1] == script || slices.Equal(args[1:min(3, len(args))], []string{"--internal-role", role})) {
			return p
		}
	}
	return proc.Process{}
}

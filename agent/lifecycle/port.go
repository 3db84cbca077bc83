package lifecycle

import (
	"context"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry"
)

// PortPins are the ports that a fresh start would not choose for itself.
func (r *Runtime) PortPins() (ports.Pins, error) {
	wishes, err := ports.ReadWishes(r.launch, r.home, r.environ)
	return wishes.Pins, err
}

// OwnWebPort is the automatic Web port that the project has been given, or 0.
func (r *Runtime) OwnWebPort() int {
	last, _ := r.launchFile.Load()
	return last.Ports.Web
}

// planPorts checks the pinned ports of a Runtime with that environment, before anything is stopped.
func (r *Runtime) planPorts(ctx context.Context, kind api.ProviderKind, environ proc.Environ, old predecessor) (ports.Request, error) {
	request, err := r.portRequest(ctx, kind, environ, old)
	if err != nil {
		return request, err
	}
	return request, request.CheckPins(ctx)
}

func (r *Runtime) portRequest(ctx context.Context, kind api.ProviderKind, environ proc.Environ, old predecessor) (ports.Request, error) {
	wishes, err := ports.ReadWishes(r.launch, r.home, environ)
	if err != nil {
		return ports.Request{}, err
	}
	last, _ := r.launchFile.Load()
	request := ports.Request{
		ProjectID: r.launch.ID, WebOnly: kind.IsOurs(), Pins: wishes.Pins, Own: last.Ports, PreferredWeb: wishes.PreferredWeb,
		Others: r.othersPorts(ctx), Replaced: ports.Replaced{Ports: old.ports, Processes: old.processes}, Advise: r.pinAdvice,
	}
	// A restart keeps the Web port, even against ports.json, unless that was edited since the last start.
	startedAt := r.Desired().Read("").StartedAt
	edited := !startedAt.IsZero() && wishes.FileModified.After(startedAt)
	kept := old.ports[ports.Web]
	if pin := request.Pins[ports.Web]; pin.InFile && !edited && kept != 0 && kept != pin.Port {
		delete(request.Pins, ports.Web)
		request.PreferredWeb = pin.Port
	}
	return request, nil
}

// reservePorts runs under the machine's launch lock, where the other projects' ports hold still.
func (r *Runtime) reservePorts(ctx context.Context, request ports.Request) (*ports.Reservation, error) {
	request.Others = r.othersPorts(ctx)
	reserved, err := request.Reserve(ctx)
	if err == nil && reserved.LostWeb != 0 {
		r.watch.Notice(fault.Advice{}, "port %d is no longer free for this project, so it moves to port %d",
			reserved.LostWeb, reserved.Ports[ports.Web])
	}
	return reserved, err
}

// othersPorts lists the ports of the other Runtimes, and those that the other registered projects keep.
func (r *Runtime) othersPorts(ctx context.Context) []ports.Use {
	uses := ports.Running(r.home)
	// Without the configuration only stopped projects are missed, and those move when they start.
	launches, _ := r.machine.Registry.StoredLaunches(ctx)
	return append(uses, r.machine.reservedPorts(launches, r.home)...)
}

func (m Machine) reservedPorts(launches []registry.Launch, except home.Home) []ports.Use {
	var uses []ports.Use
	for _, launch := range launches {
		if except.Is(launch.Home.Value) || !m.needsPorts(launch) {
			continue
		}
		last, _ := provider.LaunchFileOf(m.StateDir, launch.ID).Load()
		uses = append(uses, ports.Reserved("project "+launch.Key.Value, storedPins(launch), last.Ports)...)
	}
	return uses
}

// needsPorts is false for the default project, which always exists, until it is used or given a port.
func (m Machine) needsPorts(launch registry.Launch) bool {
	return launch.Port.Layer == api.LayerProject || !m.IsUnused(launch.Key.Value, launch.Home.Value)
}

// storedPins are a project's pins without those of this shell's variables.
func storedPins(launch registry.Launch) ports.Pins {
	wishes, _ := ports.ReadWishes(launch, home.Home{Dir: launch.Home.Value}, provider.Environ(nil, launch))
	return wishes.Pins
}

// CheckNewPins refuses a change of settings that pins a port which is some other project's, or is in use.
func (m Machine) CheckNewPins(ctx context.Context, before, after []registry.Launch) error {
	pinsBefore := map[string]ports.Pins{}
	for _, launch := range before {
		pinsBefore[launch.Key.Value] = storedPins(launch)
	}
	for _, launch := range after {
		was, pins := pinsBefore[launch.Key.Value], storedPins(launch)
		unchanged := func(role ports.Role) bool { return pins[role].Port == 0 || pins[role].Port == was[role].Port }
		roles := slices.DeleteFunc(ports.Roles(), unchanged)
		if len(roles) == 0 || (len(after) > 1 && !m.needsPorts(launch)) {
			continue
		}
		r := m.Runtime(ctx, launch, nil)
		running := r.predecessorOf(r.Observe(ctx, 0))
		request := ports.Request{
			Pins: pins, Others: append(m.reservedPorts(after, r.home), ports.Running(r.home)...),
			Replaced: ports.Replaced{Ports: running.ports, Processes: running.processes},
		}
		for _, role := range roles {
			if err := request.CheckNewPin(ctx, role); err != nil {
				return fault.Wrap(err, "the %s port of project %s would collide", role, launch.Key.Value)
			}
		}
	}
	return nil
}

// portConflict is nil unless a running OpenAlice could exchange orders with another project.
func (r *Runtime) portConflict(ctx context.Context, seen Observation) *fault.Error {
	alice, found := seen.alice()
	if !found || seen.Status.Provider.Kind.IsOurs() {
		return nil
	}
	return ports.Conflict(ctx, r.home, alice, seen.utaAlive() && seen.Status.Components.UTA == api.ComponentReady)
}

// pinAdvice says how to change what pins a port.
func (r *Runtime) pinAdvice(role ports.Role, pin ports.Pin) fault.Advice {
	change := fault.OnProject("config", "set", "port", "N")
	if !r.launch.Registered {
		change = fault.OnProject("up", "--port", "N")
	}
	_, isSetting := r.launch.Env[role.Variable()]
	switch {
	case pin.InFile && role == ports.Web:
		return fault.Advice{Hint: "free the port, remove it from that file, or choose a port that outranks the file", Next: []fault.Action{change}}
	case pin.InFile:
		return fault.Advice{Hint: "free the port, or remove it from that file to let it be chosen"}
	case role != ports.Web && isSetting:
		return fault.Advice{Hint: "free the port, or let it be chosen", Next: []fault.Action{fault.OnProject("config", "unset", "env."+role.Variable())}}
	case role != ports.Web, r.launch.Port.Layer == api.LayerFlag, r.launch.Port.Layer == api.LayerEnvironment:
		return fault.Advice{Hint: "free the port, or give another in " + pin.By}
	default:
		return fault.Advice{Hint: "free the port, or choose another", Next: []fault.Action{change}}
	}
}

// warnOfIgnoredPort says that a Runtime which is already running is not on the port asked for.
func (r *Runtime) warnOfIgnoredPort(running int) {
	wanted := r.launch.Port
	if wanted.Layer == api.LayerDefault || wanted.Value == running {
		return
	}
	move := fault.Advice{Next: []fault.Action{fault.OnProject("restart", "--port", strconv.Itoa(wanted.Value))}}
	r.watch.Notice(move, "port %d, set by %s, is not in effect: the Runtime is already running on port %d",
		wanted.Value, wanted.Origin, running)
}

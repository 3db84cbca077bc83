package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe"
)

// PortChoice is the Web port of a launch, and why.
type PortChoice struct {
	// Port is 0 when the Guardian is to find a free one.
	Port int
	// PinnedBy is the flag, variable, setting or file that fixes the port, or
	// "" for one that is automatic or only kept from the Runtime being replaced.
	PinnedBy string
	// ByFile says that the home's ports.json is what pins it.
	ByFile bool
}

// PinnedPort is the port that a fresh start would use.
func (r *Runtime) PinnedPort() (PortChoice, error) {
	pin, err := r.home.PinnedPort()
	return r.pinned(pin), err
}

func (r *Runtime) pinned(pin home.PinnedPort) PortChoice {
	switch setting := r.launch.Port; {
	case setting.Layer != api.LayerDefault:
		return PortChoice{Port: setting.Value, PinnedBy: setting.Origin}
	case pin.Port != 0:
		return PortChoice{Port: pin.Port, PinnedBy: pin.File, ByFile: true}
	default:
		return PortChoice{}
	}
}

// choosePort checks the port before anything is stopped. A Runtime that
// replaces another keeps its port, unless a setting or a newly edited ports.json says otherwise.
func (r *Runtime) choosePort(ctx context.Context, old predecessor, last provider.Last) (PortChoice, error) {
	pin, err := r.home.PinnedPort()
	if err != nil {
		return PortChoice{}, err
	}
	choice := r.pinned(pin)
	edited := !last.ReadyAt.IsZero() && pin.Modified.After(last.ReadyAt)
	mayKeep := choice.Port == 0 || (choice.ByFile && !edited)
	if mayKeep && old.port != 0 && old.port != choice.Port && r.checkPort(ctx, PortChoice{Port: old.port}, old) == nil {
		return PortChoice{Port: old.port}, nil
	}
	return choice, r.checkPort(ctx, choice, old)
}

// lostKeptPort reports, to the user too, that another program has taken a port which nothing pins.
func (r *Runtime) lostKeptPort(ctx context.Context, choice PortChoice) bool {
	lost := choice.Port != 0 && choice.PinnedBy == "" && errors.Is(probe.Port(ctx, choice.Port), syscall.EADDRINUSE)
	if lost {
		r.watch.Notice(api.Advice{}, "port %d was taken while the Runtime was stopped, so it moves", choice.Port)
	}
	return lost
}

// checkPort passes a port that is free, or that old holds and will give up.
func (r *Runtime) checkPort(ctx context.Context, choice PortChoice, old predecessor) error {
	if choice.Port == 0 {
		return nil
	}
	err := probe.Port(ctx, choice.Port)
	if err == nil {
		return nil
	}
	if !errors.Is(err, syscall.EADDRINUSE) {
		failure := api.Wrap(err, "port %d, pinned by %s, cannot be used", choice.Port, choice.PinnedBy)
		failure.Advice = r.portAdvice(choice)
		return failure
	}
	holder, visible := proc.Listener(ctx, choice.Port)
	if slices.ContainsFunc(old.processes, holder.Is) || (!visible && choice.Port == old.port) {
		return nil
	}
	by := "another program"
	if visible {
		by = holder.String()
		if other := holder.Environ(); other.Get("OPENALICE_LAUNCHER") != "" {
			by += ", the Runtime of " + other.Get("OPENALICE_HOME")
		}
	}
	failure := api.Errorf(api.CodePortBusy, "port %d, pinned by %s, is in use by %s", choice.Port, choice.PinnedBy, by)
	failure.Advice = r.portAdvice(choice)
	return failure
}

// portAdvice says how to change what pins a port.
func (r *Runtime) portAdvice(choice PortChoice) api.Advice {
	change := api.OnProject("config", "set", "port", "N")
	if !r.launch.Registered {
		change = api.OnProject("up", "--port", "N")
	}
	switch {
	case choice.ByFile:
		return api.Advice{
			Hint: "OpenAlice writes that file at its first start, with the same port for every home; edit it, or choose a port that outranks it",
			Next: []api.Action{change},
		}
	case r.launch.Port.Layer == api.LayerFlag, r.launch.Port.Layer == api.LayerEnvironment:
		return api.Advice{Hint: "free the port, or give another in " + choice.PinnedBy}
	default:
		return api.Advice{Hint: "free the port, or choose another", Next: []api.Action{change}}
	}
}

// explainPort says when ports.json, which the user never wrote, decides the port now or will next time.
func (r *Runtime) explainPort(running int) {
	next, err := r.PinnedPort()
	advice := r.portAdvice(next)
	advice.Next = append([]api.Action{api.OnProject("down")}, advice.Next...) // a port is not changed while it is in use
	if r.launch.Registered {
		advice.Next = append(advice.Next, api.OnProject("up"))
	}
	switch {
	case err != nil || !next.ByFile:
	case next.Port == running:
		r.watch.Notice(advice, "port %d is pinned by %s", running, next.PinnedBy)
	default:
		r.watch.Notice(advice, "the Runtime is on port %d, but %s pins the next fresh start to port %d", running, next.PinnedBy, next.Port)
	}
}

// explainIgnoredPort says that a Runtime which is already running is not on the port asked for.
func (r *Runtime) explainIgnoredPort(running int) {
	wanted := r.launch.Port
	if wanted.Layer == api.LayerDefault || wanted.Value == running {
		return
	}
	why := "which it was started with"
	if pin, _ := r.home.PinnedPort(); pin.Port == running {
		why = "which " + pin.File + " pins"
	}
	move := api.Advice{Hint: "a port changes only at a start", Next: []api.Action{api.OnProject("restart", "--port", strconv.Itoa(wanted.Value))}}
	r.watch.Notice(move, "port %d, set by %s, is not in effect: the Runtime is already running on port %d, %s", wanted.Value, wanted.Origin, running, why)
}

package ports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// Reservation is the ports of a Runtime that is about to start. It must be released.
type Reservation struct {
	Ports Set
	// Own is what the project should remember once the Runtime is ready.
	Own Own
	// LostWeb is the Web port that the project would have kept, had it been available, or 0.
	LostWeb int

	pins   Pins
	claims claims
}

// Reserve chooses and claims the ports. The replaced Runtime must have stopped.
func (r Request) Reserve(ctx context.Context) (*Reservation, error) {
	kept := r.Replaced.Ports[Web]
	r.Replaced = Replaced{}
	reserved := &Reservation{Ports: Set{}, Own: r.Own, pins: r.Pins, claims: claims{}}
	err := r.reservePins(ctx, reserved)
	if err == nil {
		err = r.reserveWeb(ctx, reserved, kept)
	}
	if err == nil && len(reserved.Ports) < len(r.roles()) {
		err = r.reserveBlock(ctx, reserved)
	}
	if err != nil {
		reserved.Release()
		return nil, err
	}
	return reserved, nil
}

func (r Request) reservePins(ctx context.Context, into *Reservation) error {
	for _, role := range r.roles() {
		pin, pinned := r.Pins[role]
		if !pinned {
			continue
		}
		if err := r.checkUnused(ctx, role, pin); err != nil {
			return r.refuse(role, pin, err)
		}
		into.Ports[role] = pin.Port
		if !mustClaim(role, pin.Port) {
			continue
		}
		socket, err := claim(ctx, pin.Port)
		if err != nil {
			return r.refuse(role, pin, fmt.Errorf("cannot be reserved: %w", err))
		}
		into.claims[pin.Port] = socket
	}
	return nil
}

// reserveWeb takes the first available of the Web ports that the project has a
// reason to want. If there is none, the block's is used.
func (r Request) reserveWeb(ctx context.Context, into *Reservation, kept int) error {
	if into.Ports[Web] != 0 {
		return nil
	}
	wanted := []int{kept, r.Own.Web, r.PreferredWeb}
	if r.Own.Web == 0 {
		wanted = append(wanted, DefaultWeb)
	}
	for _, port := range wanted {
		if port == 0 {
			continue
		}
		taken, err := r.take(ctx, into, port)
		if err != nil {
			return err
		}
		if !taken && port == kept {
			taken = r.mayKeepUnclaimed(ctx, into, port)
		}
		if taken {
			into.Ports[Web] = port
			if port != kept || port == DefaultWeb || port == r.PreferredWeb { // any other may have come from a flag, which is for one start
				into.Own.Web = port
			}
			return nil
		}
		if into.LostWeb == 0 && (port == kept || port == r.Own.Web) {
			into.LostWeb = port
		}
	}
	return nil
}

// mayKeepUnclaimed is for a kept Web port that may have been a pin, and is then held to a pin's rules.
func (r Request) mayKeepUnclaimed(ctx context.Context, reserved *Reservation, port int) bool {
	if r.Resuming {
		return port != DefaultUTA && r.checkPin(ctx, Web, Pin{Port: port}) == nil
	}
	return port != DefaultWeb && !mustClaim(Web, port) && r.isUnassigned(reserved, port) && probe.Port(ctx, port) == nil
}

func (r Request) reserveBlock(ctx context.Context, into *Reservation) error {
	for candidate := range blocks(block(r.Own.Block), r.ProjectID) {
		ports := candidate.ports()
		holdsWeb := into.Ports[Web] == ports[Web]
		taken, err := r.take(ctx, into, slices.DeleteFunc(slices.Collect(maps.Values(ports)), func(port int) bool {
			return port == ports[Web] && holdsWeb
		})...)
		if err != nil {
			return err
		}
		if !taken {
			continue
		}
		into.Own.Block = int(candidate)
		if into.Ports[Web] == 0 {
			into.Own.Web = ports[Web]
		}
		for _, role := range r.roles() {
			if into.Ports[role] == 0 {
				into.Ports[role] = ports[role]
			}
		}
		return nil
	}
	return fault.Errorf(fault.CodePortBusy, "none of the %d blocks of ports from %d is free", blockCount, firstBlock).
		WithHint("stop or remove projects that are no longer needed")
}

// take claims all of the ports, or none if any is not available.
func (r Request) take(ctx context.Context, into *Reservation, ports ...int) (bool, error) {
	taken := claims{}
	for _, port := range ports {
		socket, err := r.claimAvailable(ctx, into, port)
		if socket == nil {
			taken.release()
			return false, err
		}
		taken[port] = socket
	}
	maps.Copy(into.claims, taken)
	return true, nil
}

// isUnassigned reports whether no project is known to have the port, nor to send its orders there by default.
func (r Request) isUnassigned(reserved *Reservation, port int) bool {
	_, isOthers := r.other(port)
	isOurs := slices.Contains(slices.Collect(maps.Values(reserved.Ports)), port)
	return !isOthers && !isOurs && port != DefaultUTA && port != defaultConnector
}

// claimAvailable returns nil for a port that is not available.
func (r Request) claimAvailable(ctx context.Context, reserved *Reservation, port int) (*os.File, error) {
	if !r.isUnassigned(reserved, port) {
		return nil, nil
	}
	// The claim comes first: a trial bind could trip a Runtime that is about to listen on its claimed port.
	socket, err := claim(ctx, port)
	if errors.Is(err, errClaimed) || errors.Is(err, syscall.EACCES) {
		return nil, nil
	}
	if err != nil {
		return nil, fault.Wrap(err, "port %d cannot be claimed", port)
	}
	if probe.Port(ctx, port) != nil {
		return nil, socket.Close()
	}
	return socket, nil
}

// Sockets are the claims, for a Guardian to inherit.
func (r *Reservation) Sockets() []*os.File { return slices.Collect(maps.Values(r.claims)) }

// Release gives up this process's hold on the claims. It may be called more than once.
func (r *Reservation) Release() { r.claims.release() }

// Taken is for a Runtime of h that has failed and is gone. It returns one of its ports
// on which some other program listens, or 0, and whether any such port is pinned.
func (r *Reservation) Taken(ctx context.Context, h home.Home) (taken int, pinned bool) {
	for role, port := range r.Ports {
		if !errors.Is(probe.Port(ctx, port), syscall.EADDRINUSE) {
			continue
		}
		if holder, visible := proc.Listener(ctx, port); visible && h.Is(holder.Environ().Get("OPENALICE_HOME")) {
			continue
		}
		_, isPin := r.pins[role]
		taken, pinned = port, pinned || isPin
	}
	return taken, pinned
}

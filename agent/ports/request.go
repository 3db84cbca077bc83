package ports

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// Request is all that decides the ports of one start.
type Request struct {
	ProjectID string
	// WebOnly is for our own Guardian, whose Runtime has no other port.
	WebOnly bool
	Pins    Pins
	// Own and PreferredWeb are the automatic ports to try first.
	Own          Own
	PreferredWeb int
	// Others are the ports of the account's other projects, and of other Runtimes.
	Others []Use
	// Replaced is the Runtime that must stop before this one starts. Its Web port is kept if it can be.
	Replaced Replaced
	// Resuming keeps that port even if a stopped project lists it too.
	Resuming bool
	// Advise says how to change a pin that cannot be used.
	Advise func(Role, Pin) fault.Advice
}

// Replaced is a Runtime whose ports are about to be free. Its zero value is none.
type Replaced struct {
	Ports     Set
	Processes []proc.Process
}

// mayHold reports whether the Runtime could have claimed the port: it claims all of its block, used or not.
func (r Replaced) mayHold(port int) bool {
	for _, held := range r.Ports {
		if held == port || (blockOf(held).valid() && blockOf(held) == blockOf(port)) {
			return true
		}
	}
	return false
}

func (r Request) roles() []Role {
	if r.WebOnly {
		return []Role{Web}
	}
	return Roles()
}

// CheckPins fails if a pinned port could not be used once the replaced Runtime has stopped.
// A pin outranks what a stopped project merely remembers.
func (r Request) CheckPins(ctx context.Context) error {
	for _, role := range r.roles() {
		pin, pinned := r.Pins[role]
		if !pinned {
			continue
		}
		if err := r.checkPin(ctx, role, pin); err != nil {
			return r.refuse(role, pin, err)
		}
	}
	return nil
}

// CheckNewPin is for a pin that is about to be saved, which may not take a stopped project's port either.
func (r Request) CheckNewPin(ctx context.Context, role Role) error {
	pin := r.Pins[role]
	refuse := func(err error) error {
		return fault.Errorf(fault.CodePortBusy, "port %d %w", pin.Port, err).WithHint("choose another, or pin none and let the port be chosen")
	}
	if other, found := r.other(pin.Port); found {
		return refuse(fmt.Errorf("is %s", other))
	}
	if pin.Port == DefaultUTA && role != UTA {
		return refuse(errors.New("is where every Runtime that openalice starts with trading off will send its orders"))
	}
	// Whether the port may be bound at all is for the start to find out, since a service may have the right.
	if err := r.checkPin(ctx, role, pin); err != nil && !errors.Is(err, syscall.EACCES) {
		return refuse(err)
	}
	return nil
}

// checkPin's error continues a sentence about the port.
func (r Request) checkPin(ctx context.Context, role Role, pin Pin) error {
	if err := r.checkUnused(ctx, role, pin); err != nil {
		return err
	}
	if mustClaim(role, pin.Port) && !r.Replaced.mayHold(pin.Port) && isClaimed(ctx, pin.Port) {
		return fmt.Errorf("is %w", errClaimed)
	}
	return nil
}

func (r Request) checkUnused(ctx context.Context, role Role, pin Pin) error {
	for _, second := range r.roles() {
		if second != role && r.Pins[second].Port == pin.Port {
			return fmt.Errorf("is also this project's %s port, pinned by %s", second, r.Pins[second].By)
		}
	}
	if err := r.checkListener(ctx, pin.Port); err != nil {
		return err
	}
	for _, other := range r.Others {
		if other.Running && other.Port == pin.Port {
			return fmt.Errorf("is %s", other)
		}
	}
	return nil
}

// mustClaim is false for a pinned Web port outside the blocks: it is held all the
// time anyway, and a UDP service, such as HTTP/3, may rightly have the same number.
func mustClaim(role Role, port int) bool {
	return role != Web || blockOf(port).valid()
}

func (r Request) checkListener(ctx context.Context, port int) error {
	err := probe.Port(ctx, port)
	if err == nil {
		return nil
	}
	if !errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("cannot be used: %w", err)
	}
	holder, visible := proc.Listener(ctx, port)
	if slices.ContainsFunc(r.Replaced.Processes, holder.Is) || (!visible && r.Replaced.Ports[Web] == port) {
		return nil
	}
	return fmt.Errorf("is in use by %s", holderText(holder, visible))
}

func (r Request) refuse(role Role, pin Pin, cause error) error {
	code := fault.CodePortBusy
	if _, isErrno := errors.AsType[syscall.Errno](cause); isErrno {
		code = fault.CodeOf(cause)
	}
	what := "port"
	if role != Web {
		what = string(role) + " port"
	}
	failure := fault.Errorf(code, "%s %d, pinned by %s, %w", what, pin.Port, pin.By, cause)
	failure.Advice = r.Advise(role, pin)
	if code != fault.CodePortBusy { // nobody has the port, so it cannot be freed
		failure.Hint = ""
	}
	return failure
}

func (r Request) other(port int) (Use, bool) {
	index := slices.IndexFunc(r.Others, func(other Use) bool { return other.Port == port })
	if index < 0 {
		return Use{}, false
	}
	return r.Others[index], true
}

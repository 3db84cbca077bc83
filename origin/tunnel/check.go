package tunnel

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe"
)

// finding is the result of one check.
type finding struct {
	// line is zero if the machine was not reached.
	line origin.Session
	// path is what requests may take from now on, or nil.
	path *path
	// runtime is nil if the agent did not say.
	runtime   *api.StatusResult
	roundTrip time.Duration
	// err is nil if the Runtime is the right one, and well.
	err error
}

func (f finding) absent() bool { return f.runtime != nil && f.runtime.Status.Class == api.ClassAbsent }

// linkLost reads the same whether the loss was noticed during a check or between two.
func linkLost(target origin.Target) finding {
	return finding{err: fault.Errorf(fault.CodeLinkLost, "the link to %s was lost", target.Machine.Name())}
}

// examiner checks one target.
type examiner struct {
	origin *origin.Origin
	limit  time.Duration
	// life is that of the paths that it makes.
	life  context.Context
	watch api.Watcher
}

// check reaches the target's machine and looks at its Runtime. It keeps the
// open path, if there is one, unless that is known to lead nowhere or elsewhere.
func (e examiner) check(ctx context.Context, target origin.Target, open *path) (found finding) {
	if found.line, found.err = e.origin.Line(ctx, target.Machine, e.watch); found.err != nil {
		return found
	}
	if open != nil && open.line != found.line {
		open = nil
	}
	e.watch.Stage("asking for the Runtime's status")
	began := time.Now()
	result, err := askStatus(ctx, found.line, target, e.limit)
	switch found.err = err; {
	case fault.CodeOf(err) == fault.CodeLinkLost:
		return linkLost(target)
	case origin.IsOutage(err):
		return finding{err: fault.Wrap(err, "%s", target.Machine.Name())}
	case err != nil:
		found.path = open
		return found
	}
	found.runtime, found.roundTrip = &result, time.Since(began)
	status := result.Status
	target = target.Pinned(status)

	// A Guardian that does not answer is no evidence that the port has changed hands.
	silent := status.Class == api.ClassUnhealthy && status.Owner == nil
	if open != nil && (open.holds(status) || silent) {
		found.path = open
	}
	switch {
	case status.Class != api.ClassRunning || instanceOf(status) == instance{}:
		found.err = notServing(target, result)
	case found.path != nil:
		found.err = e.probeHealth(ctx, open, status)
	default:
		found.path, found.err = e.admit(ctx, newPath(e.life, found.line, target, status, e.limit), status)
	}
	return found
}

// admit returns the path once it is seen to lead to a healthy Runtime of the right project.
func (e examiner) admit(ctx context.Context, candidate *path, status api.Status) (*path, error) {
	e.watch.Stage("checking its health through the forward")
	err := e.probeHealth(ctx, candidate, status)
	if err == nil && status.Provider.Kind == api.ProviderBuiltin {
		err = e.fetchKey(ctx, candidate)
	}
	if err == nil {
		e.watch.Stage("checking its identity")
		err = e.probeIdentity(ctx, candidate)
	}
	if err != nil {
		candidate.transport.CloseIdleConnections()
		return nil, err
	}
	return candidate, nil
}

// fetchKey is needed because some SSH servers forward as root, whom the built-in Runtime refuses.
func (e examiner) fetchKey(ctx context.Context, p *path) (err error) {
	ctx, cancel := context.WithTimeout(ctx, e.limit)
	defer cancel()
	p.key, err = p.line.BuiltinKey(ctx, p.target.Selection)
	// An agent that is too old to give a key starts Runtimes that ask for none.
	if err != nil && fault.CodeOf(err) != fault.CodeUnknownMethod {
		return fault.Wrap(err, "cannot get the key of %s", p.target.Pair())
	}
	return nil
}

func (e examiner) probeHealth(ctx context.Context, p *path, status api.Status) error {
	if status.Provider.Kind == api.ProviderCommand {
		return nil // only its Guardian knows its health URL, and has just asked it
	}
	ctx, cancel := context.WithTimeout(ctx, e.limit)
	defer cancel()
	if err := probe.AliceVia(ctx, p.transport, p.base()); err != nil {
		return fault.Errorf(CodeUnhealthy, "%s failed its health check: %w", p.target.Pair(), err).Try(fault.OnProject("status"))
	}
	return nil
}

// probeIdentity lets the Runtime contradict its agent, whose word stands if the Runtime does not say.
func (e examiner) probeIdentity(ctx context.Context, p *path) error {
	ctx, cancel := context.WithTimeout(ctx, e.limit)
	defer cancel()
	switch id, err := probe.ProjectID(ctx, p, p.base()); {
	case err != nil:
		return fault.Errorf(CodeUnhealthy, "%s could not be asked which project it serves: %w", p.target.Pair(), err).Try(fault.OnProject("status"))
	case id != "" && id != p.instance.project:
		return fault.Errorf(CodeIdentity, "port %d on %s serves project %.100q, and not %s (%s)",
			p.instance.port, p.target.Machine.Name(), id, p.target.Pair(), p.instance.project).Try(fault.OnMachine("status", "--all"))
	}
	return nil
}

func notServing(target origin.Target, result api.StatusResult) error {
	failure := fault.Errorf(CodeNotRunning, "%s is %s", target.Pair(), describe(result.Status))
	if result.Status.Class == api.ClassUnhealthy {
		failure.Code = CodeUnhealthy
	}
	failure.Advice = result.Advice
	return failure
}

// describe is what a Runtime is doing, in words that fit after "is".
func describe(status api.Status) string {
	switch {
	case status.Class == api.ClassAbsent:
		return "not running"
	case status.Class == api.ClassRunning && instanceOf(status) == instance{}:
		return "running without a Web endpoint on its loopback"
	case status.Class == api.ClassRunning:
		return "running as a new process"
	case status.Detail != "":
		return string(status.Class) + ": " + status.Detail
	default:
		return string(status.Class)
	}
}

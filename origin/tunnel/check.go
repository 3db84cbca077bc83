package tunnel

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe"
	"alicectl/probe/health"
)

// checkResult is the result of one check.
type checkResult struct {
	// session is nil if the machine was not reached.
	session Session
	// path is what requests may take from now on, or nil.
	path *path
	// runtime is nil if the agent did not say.
	runtime   *api.StatusResult
	roundTrip time.Duration
	// err is nil if the Runtime is the right one, and well.
	err error
}

func (r checkResult) absent() bool {
	return r.runtime != nil && r.runtime.Status.Class == api.ClassAbsent
}

// linkLost reads the same whether the loss was noticed during a check or between two.
func linkLost(target origin.Target) checkResult {
	return checkResult{err: fault.Errorf(fault.CodeLinkLost, "the link to %s was lost", target.Machine.Name())}
}

// checker checks one target.
type checker struct {
	machines Machines
	limit    time.Duration
	// life bounds the paths that the checker makes.
	life  context.Context
	watch api.Watcher
}

// check reaches the target's machine and looks at its Runtime. It keeps the
// open path, if there is one, unless that is known to lead nowhere or elsewhere.
func (c checker) check(ctx context.Context, target origin.Target, open *path) (found checkResult) {
	if found.session, found.err = c.machines.Login(ctx, target.Machine, c.watch); found.err != nil {
		return found
	}
	if open != nil && open.session != found.session {
		open = nil
	}
	c.watch.Stage("asking for the Runtime's status")
	began := time.Now()
	result, err := askStatus(ctx, found.session, target, c.limit)
	found.err = err
	switch {
	case fault.CodeOf(err) == fault.CodeLinkLost:
		return linkLost(target)
	case origin.IsOutage(err):
		return checkResult{err: fault.Wrap(err, "%s", target.Machine.Name())}
	case err != nil:
		found.path = open
		return found
	}
	found.runtime, found.roundTrip = &result, time.Since(began)
	status := result.Status
	target = target.Pinned(status)

	// A Guardian that does not answer is no evidence that the port has changed hands.
	silent := status.Class == api.ClassUnhealthy && status.Owner == nil
	if open != nil && (open.instance.HoldsPort(status) || silent) {
		found.path = open
	}
	switch {
	case status.Class != api.ClassRunning || api.InstanceOf(status) == api.Instance{}:
		found.err = notServing(target, result)
	case found.path != nil:
		found.err = c.probeHealth(ctx, open, status)
	default:
		found.path, found.err = c.verify(ctx, newPath(c.life, found.session, target, status, c.limit), status)
	}
	return found
}

// verify returns the path once it is seen to lead to a healthy Runtime of the right project.
func (c checker) verify(ctx context.Context, candidate *path, status api.Status) (*path, error) {
	c.watch.Stage("checking its health through the forward")
	err := c.probeHealth(ctx, candidate, status)
	if err == nil && status.Provider.Kind == api.ProviderBuiltin {
		err = c.fetchKey(ctx, candidate)
	}
	if err == nil {
		c.watch.Stage("checking its identity")
		err = c.probeIdentity(ctx, candidate)
	}
	if err != nil {
		candidate.closeIdleConnections()
		return nil, err
	}
	return candidate, nil
}

// fetchKey is needed because some SSH servers forward as root, whom the built-in Runtime refuses.
func (c checker) fetchKey(ctx context.Context, p *path) (err error) {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	p.key, err = p.session.BuiltinKey(ctx, p.target.Selection)
	if err != nil {
		return fault.Wrap(err, "cannot get the key of %s", p.target.Pair())
	}
	return nil
}

func (c checker) probeHealth(ctx context.Context, p *path, status api.Status) error {
	if status.Provider.Kind == api.ProviderCommand {
		return nil // only its Guardian knows its health URL, and has just asked it
	}
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	if err := probe.AliceVia(ctx, p.plain, p.base()); err != nil {
		return fault.Errorf(CodeUnhealthy, "%s failed its health check: %w", p.target.Pair(), err).Try(fault.OnProject("status"))
	}
	return nil
}

// probeIdentity fails if the Runtime says that it serves another project. A Runtime that does not say passes.
func (c checker) probeIdentity(ctx context.Context, p *path) error {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	switch id, err := probe.ProjectID(ctx, p, p.base()); {
	case err != nil:
		return fault.Errorf(CodeUnhealthy, "%s could not be asked which project it serves: %w", p.target.Pair(), err).
			Try(fault.OnProject("status"))
	case id != "" && id != p.instance.Project:
		return fault.Errorf(api.CodeIdentity, "port %d on %s serves project %.100q, and not %s (%s)",
			p.instance.Port, p.target.Machine.Name(), id, p.target.Pair(), p.instance.Project).Try(fault.OnMachine("status", "--all"))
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
	case status.Crash != nil:
		return "not running: it crashed " + status.Crash.Text(time.Local)
	case status.Class == api.ClassAbsent:
		return "not running"
	case status.Class == api.ClassRunning && api.InstanceOf(status) == api.Instance{}:
		return "running without a Web endpoint on its loopback"
	case status.Class == api.ClassRunning:
		return "running as a new process"
	case status.Detail != "":
		return health.State(status.Class).Word() + ": " + status.Detail
	default:
		return health.State(status.Class).Word()
	}
}

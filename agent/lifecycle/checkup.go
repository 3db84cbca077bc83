package lifecycle

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/trading"
	"alicectl/probe"
)

// Sign is what one process of a Runtime has shown of itself when it was asked.
type Sign int

// The signs.
const (
	// NotAsked is for a process whose parent did not answer, or that cannot be found from here.
	NotAsked Sign = iota
	// Unused is for a process that should not run, as UTA should not in lite.
	Unused
	Answers
	// Slow answers when it is asked directly, but not soon enough for Alice.
	Slow
	// Changing is being started or stopped by its Guardian.
	Changing
	// Refuses is running and does not listen, as while it loads.
	Refuses
	// Silent has failed the request, or has not answered it in all the time that it was given.
	Silent
	Dead
	// Unreachable should be running, and the request could not be sent to it. That is no evidence against the process.
	Unreachable
)

// Part is one process of a Runtime in a Checkup.
type Part struct {
	Sign Sign
	// AskedAt is when the request that gave the Sign was sent. EndedAt is when it ended, if the checkup may have gone on after that.
	AskedAt, EndedAt time.Time
	// Process is zero if it is dead or cannot be seen.
	Process proc.Process
}

// Checkup is the answers of a Runtime's processes.
type Checkup struct {
	Guardian, Alice, UTA, Connector Part

	// web is Alice's API. Its address is "" unless she answers and can trade.
	web trading.Alice
}

// Checkup asks each process of the Runtime, and waits up to patience for each answer.
// A status gives up after two seconds, and so cannot tell a slow process from a frozen one.
func (r *Runtime) Checkup(ctx context.Context, patience time.Duration) Checkup {
	var check Checkup
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	check.Guardian.AskedAt = time.Now()
	seen := r.findGuardian(asking)
	check.Guardian.Process = seen.Locks[0].Process
	check.Alice.Process, _ = seen.alice()
	environ := check.Alice.Process.Environ()
	told, status := ports.Told(environ), seen.Status
	switch {
	case seen.Answered():
		check.Guardian.Sign = Answers
	case !errors.Is(seen.noAnswer, control.ErrNobody):
		check.Guardian.Sign = signOfFailure(seen.noAnswer)
		return check
	case check.Alice.Process.PID == 0 && len(r.processes(seen)) <= 1: // it is alone, as when it is stuck in its last steps
		check.Guardian.Sign = Refuses
		return check
	case told[ports.Web] == 0:
		check.Guardian.Sign = Unreachable
		return check
	default: // its socket was removed, which does not keep the Runtime from trading
		status.Class, status.Endpoints.Web = api.ClassRunning, api.LoopbackURL(told[ports.Web])
	}

	check.Alice.AskedAt = time.Now()
	switch {
	case status.Class == api.ClassStarting, status.Class == api.ClassStopping:
		check.Alice.Sign = Changing
	case status.Provider.Kind.IsOurs() && status.Class == api.ClassRunning: // our Guardian has just asked
		check.Alice.Sign = Answers
	case status.Provider.Kind.IsOurs():
		check.Alice.Sign = Silent
	case status.Endpoints.Web != "":
		check.Alice.Sign = signOf(ctx, patience, status.Endpoints.Web+probe.AuthStatusPath)
	default:
		check.Alice.Sign = Unreachable
	}
	if check.Alice.Sign != Answers {
		return check
	}
	check.UTA.Sign, check.Connector.Sign = Unused, Unused
	// Side by side, so that a frozen Connector does not leave UTA to be judged by an old answer.
	var children sync.WaitGroup
	if r.canTrade(status.Provider.Kind) {
		check.web = trading.Alice{Web: status.Endpoints.Web, Home: r.home, Environ: environ}
		children.Go(func() { check.UTA = r.checkUTA(ctx, patience, check.web, status.ComponentDetail.UTA, told[ports.UTA]) })
	}
	if connector := status.ComponentDetail.Connector; connector.State != "" && connector.State != api.ComponentDisabled {
		check.Connector = checkChild(ctx, patience, connector, told[ports.Connector], "/__connector/health")
	}
	children.Wait()
	return check
}

func (r *Runtime) checkUTA(ctx context.Context, patience time.Duration, alice trading.Alice, detail api.ComponentDetail, port int) Part {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	mode, run, err := alice.Mode(asking)
	if err != nil { // as when she asks for a login
		mode = trading.NextMode(r.home, alice.Environ)
	}
	switch {
	case mode.Value == api.TradingLite, err != nil && detail.State == api.ComponentDisabled:
		return Part{Sign: Unused}
	case run != "":
		return Part{Sign: Answers}
	}
	uta := checkChild(ctx, patience, detail, port, "/__uta/health")
	switch {
	case err != nil:
	case uta.Sign == Answers:
		uta.Sign = Slow
	case uta.Sign == NotAsked: // Alice gets no answer from it, and its port is not known
		uta.Sign = Unreachable
	}
	return uta
}

// checkChild asks UTA or the Connector directly. detail is zero if the Guardian could not be asked.
func checkChild(ctx context.Context, patience time.Duration, detail api.ComponentDetail, port int, path string) Part {
	part := Part{AskedAt: time.Now()}
	var alive bool
	part.Process, alive = proc.Find(detail.PID)
	switch {
	case detail.State == api.ComponentStarting:
		part.Sign = Changing
	case detail.State != "" && !alive:
		part.Sign = Dead
	case port != 0:
		part.Sign = signOf(ctx, patience, api.LoopbackURL(port)+path)
	}
	part.EndedAt = time.Now()
	return part
}

func signOf(ctx context.Context, patience time.Duration, address string) Sign {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch err := probe.Serves(ctx, address); {
	case err == nil:
		return Answers
	case probe.IsRefused(err):
		return Refuses
	default:
		return signOfFailure(err)
	}
}

// signOfFailure tells a request that failed from one that this machine would not send, for want of files, ports, memory or rights.
func signOfFailure(err error) Sign {
	ours := []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS, syscall.ENOMEM, syscall.EPERM, syscall.EACCES}
	if errno, ok := errors.AsType[syscall.Errno](err); ok && slices.Contains(ours, errno) {
		return Unreachable
	}
	return Silent
}

// Trading reads the accounts and the mode. ok is false for a Runtime that could not be asked, or cannot trade.
func (c Checkup) Trading(ctx context.Context) (reading api.Trading, ok bool) {
	if c.web.Web == "" {
		return reading, false
	}
	return c.web.Read(ctx), true
}

// FailingIssues names the scheduled Issues whose last run failed, or that cannot run. ok is as for Trading.
func (c Checkup) FailingIssues(ctx context.Context) (issues []string, ok bool) {
	if c.web.Web == "" {
		return nil, false
	}
	issues, err := c.web.FailingIssues(ctx)
	return issues, err == nil
}

// Package guardian is our Guardian: it owns a home as OpenAlice's does, with
// the same locks and control socket, and keeps one child running in it. The
// child is the built-in Runtime or the project's own command.
package guardian

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
)

// ExitContended is the exit status of either Guardian when the home has another owner.
const ExitContended = 75

// Options are what a Guardian needs from its process.
type Options struct {
	Environ    proc.Environ
	Executable string
	Build      api.Build
	// Output receives the log when it does not go to the home's own.
	Output io.Writer
}

var (
	errStopRequested = errors.New("a stop was requested")
	errLockLost      = errors.New("a lock of the home was removed or taken by another program")
)

// guardian is one run of the Guardian.
type guardian struct {
	config
	options  Options
	log      *runtimeLog
	locks    *lease.Manager
	self     proc.Process
	instance string
	started  time.Time
	stop     context.CancelCauseFunc
	stopping func() bool
	// checkHealth asks the child once whether it is well.
	checkHealth func(context.Context) error

	// These are set before the control socket opens.
	ownedSince string
	web        *webPort

	mu       sync.Mutex
	wasReady bool
	alice    api.ComponentDetail
}

// Run guards the home until ctx ends or a stop is requested, and returns the
// exit status: 0 only if it was told to stop.
func Run(ctx context.Context, options Options) (int, error) {
	config, err := readConfig(options.Environ)
	if err != nil {
		return 0, err
	}
	log, err := openLog(config, options.Output)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	self, _ := proc.Find(os.Getpid())
	g := &guardian{
		config: config, options: options, log: log, self: self,
		locks:    lease.NewManager(ctx, config.home, config.environ),
		instance: uuid.NewString(), started: time.Now(),
		alice: api.ComponentDetail{State: api.ComponentStarting},
	}
	g.checkHealth = g.probeWeb
	return g.run(ctx, g.serve), nil
}

// run calls serve while it owns the home, and returns the exit status.
func (g *guardian) run(ctx context.Context, serve func(context.Context) error) int {
	ctx, g.stop = context.WithCancelCause(ctx)
	defer g.stop(nil)
	g.stopping = func() bool { return ctx.Err() != nil }

	err := g.own(ctx, serve)
	if errors.Is(context.Cause(ctx), errLockLost) {
		err = errLockLost
	}
	if err == nil {
		g.log.Printf("stopped")
		return 0
	}
	g.log.Printf("error: %v", err)
	if fault.CodeOf(err) == fault.CodeOwned {
		return ExitContended
	}
	return 1
}

// own holds the Guardian's lock for as long as serve runs.
func (g *guardian) own(ctx context.Context, serve func(context.Context) error) (err error) {
	lock, err := g.locks.Acquire(ctx, g.home.GuardianLock(), lease.Claim{
		Launcher: "guardian-" + api.SurfaceCLI, Holder: g.self, OnLost: g.lockLost,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	g.ownedSince = lock.AcquiredAt()
	if err := g.checkNoWriter(); err != nil {
		return err
	}
	return serve(ctx)
}

// serve opens the Web port and the control socket, and supervises the child.
func (g *guardian) serve(ctx context.Context) (err error) {
	if g.web, err = claimPort(ctx, g.port); err != nil {
		return err
	}
	defer g.web.Close()
	server, err := control.Serve(ctx, control.Endpoint(g.home.Dir, g.environ.Get), g)
	if err != nil {
		return err
	}
	defer server.Close()

	g.log.Printf("serving %s with provider %s at %s", g.home.Dir, g.provider, g.web.URL())
	return g.supervise(ctx, g.runChild)
}

// checkNoWriter refuses a home whose writer has outlived its Guardian, or never had one.
func (g *guardian) checkNoWriter() error {
	for _, dir := range g.home.WriterLocks() {
		if lock := g.locks.Inspect(dir); lock.Active() {
			return lock.Refusal()
		}
	}
	return nil
}

func (g *guardian) lockLost() { g.stop(errLockLost) }

// Stop implements control.Guardian.
func (g *guardian) Stop() { g.stop(errStopRequested) }

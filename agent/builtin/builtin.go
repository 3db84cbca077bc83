// Package builtin is the Runtime that needs nothing installed. It serves a
// home's Workspaces, Issues and Inbox on loopback, as a page and as the gateway
// of the alice CLI. It has no agents and no trading, and a home where OpenAlice
// has run is served read-only.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/uuid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/builtin/commands"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe/peer"
)

// shutdownTimeout is how long a stop waits for answers to be sent. It is short,
// since a browser's idle new connection looks like a request on its way.
const shutdownTimeout = 100 * time.Millisecond

var errLockLost = errors.New("a lock of the home was removed or taken by another program")

// Options are what the built-in Runtime needs from its process.
type Options struct {
	Environ proc.Environ
	Build   api.Build
	// Listener is the Web port, which the Guardian holds.
	Listener net.Listener
	// Log receives the Runtime's own messages, and never a command's arguments.
	Log io.Writer
}

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) (err error) {
	project := home.Identity(options.Environ.Get)
	if !filepath.IsAbs(project.Home) {
		return fault.Errorf(fault.CodeUsage, "the built-in Runtime is started by its Guardian, which gives it OPENALICE_HOME").
			Try(fault.Command("up"))
	}
	h := home.At(project.Home, options.Environ.Get)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	service := commands.New(h, options.Environ)
	locks := []string{h.WorkspacesLock(), h.RuntimeLock()} // in OpenAlice's order
	if service.ReadOnly() {
		locks = locks[1:]
	}
	manager := lease.NewManager(ctx, h, options.Environ)
	claim := ourClaim(options.Environ, func() { stop(errLockLost) })
	for _, dir := range locks {
		held, failure := manager.Acquire(ctx, dir, claim)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, held.Release()) }()
	}
	prepare(ctx, service, options.Log)

	endpoint := gateway.Endpoint{
		SchemaVersion: 1, ProjectID: project.ID, Home: h.Dir, PID: os.Getpid(), Nonce: uuid.NewString(),
		URL: "http://" + options.Listener.Addr().String() + gateway.Base,
	}
	if err := endpoint.Publish(h); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, endpoint.Withdraw(h)) }()
	return serve(ctx, options.Listener, site{service: service, project: project, build: options.Build, key: endpoint.Nonce})
}

func ourClaim(environ proc.Environ, onLost func()) lease.Claim {
	claim := lease.Claim{Launcher: api.SurfaceCLI, OnLost: onLost}
	claim.Holder, _ = proc.Find(os.Getpid())
	if pid, err := strconv.Atoi(environ.Get("OPENALICE_GUARDIAN_PID")); err == nil {
		claim.Guardian, _ = proc.Find(pid)
	}
	return claim
}

// prepare never fails a start: a Workspace that is stuck is no reason to hide the others.
func prepare(ctx context.Context, service *commands.Service, log io.Writer) {
	logf := func(format string, args ...any) {
		fmt.Fprintf(log, "%s [builtin] %s\n", api.Timestamp(time.Now()), api.Printable(fmt.Sprintf(format, args...)))
	}
	if service.ReadOnly() {
		logf("OpenAlice has run in this home, so the built-in Runtime is read-only")
		return
	}
	finished, err := service.Recover(ctx)
	for _, one := range finished {
		logf("finished a change that was cut short: Workspace %s is %s", one.Tag, one.Lifecycle)
	}
	if err != nil {
		logf("warning: a change that was cut short cannot be finished: %v", err)
	}
}

// serve returns once nothing more will be written to the home.
func serve(ctx context.Context, listener net.Listener, s site) error {
	server := &http.Server{
		Handler: s.handler(), ConnContext: peer.ConnContext,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		s.service.Close()
		return err
	case <-ctx.Done():
	}
	s.service.Close()
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = server.Shutdown(shutdownCtx) // what is left after it is only reading
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if cause := context.Cause(ctx); errors.Is(cause, errLockLost) {
		return cause
	}
	return nil
}

package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/builtin"
	"alicectl/agent/guardian"
	"alicectl/agent/lifecycle"
	"alicectl/agent/service"
	"alicectl/agent/supervisor"
)

// originHeartbeat is how often an agent over SSH checks that its origin is still there.
const originHeartbeat = 15 * time.Second

// RunRole runs this process in the role that follows api.RoleFlag, and returns its exit status.
func RunRole(role string, options Options) int {
	// A write to a link that has gone must fail, not end the process. Unlike an
	// ignored signal, one that is caught is not passed on to children as ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	stopSignals := []os.Signal{syscall.SIGTERM, syscall.SIGINT}
	if role != api.RoleAgent {
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	defer stop()
	defer markInUse(options.Executable)()

	var status int
	var err error
	switch role {
	case api.RoleAgent:
		err = serveStdio(ctx, options)
	case guardian.Role:
		status, err = guardian.Run(ctx, guardian.Options{Environ: options.Environ, Executable: options.Executable, Build: options.Build, Output: os.Stdout})
	case guardian.BuiltinRole:
		err = serveBuiltin(ctx, options)
	case lifecycle.ResumerRole:
		err = lifecycle.RunResumer(ctx, options, os.Stdin)
	case lifecycle.FinisherRole:
		err = lifecycle.RunFinisher(ctx, options, os.Stdin)
	case service.Role:
		status = supervisor.Run(ctx, options, os.Stderr)
	case supervisor.BackupRole:
		err = runScheduledBackup(ctx, options, os.Stdin, os.Stdout)
	case service.ParentRole, service.StartRole, service.ResumeRole, service.EnableRole:
		err = lifecycle.Machine{Program: options}.Host().RunDetachedRole(ctx, role, options.Executable)
	default:
		err = fault.Errorf(fault.CodeUsage, "there is no role %q", role)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "error: %s\n", api.Printable(err.Error()))
		return fault.CodeOf(err).ExitStatus()
	}
	return status
}

func serveStdio(ctx context.Context, options Options) error {
	agent, err := New(options)
	if err != nil {
		return err
	}
	agent.server.Heartbeat = originHeartbeat
	pipe, err := openStdio()
	if err != nil {
		return fault.Wrap(err, "cannot use standard input and output")
	}
	return agent.Serve(ctx, pipe)
}

func serveBuiltin(ctx context.Context, options Options) error {
	const firstExtraFile = 3
	socket := os.NewFile(firstExtraFile, "the Web port")
	listener, err := net.FileListener(socket)
	socket.Close()
	if err != nil {
		return err
	}
	return builtin.Run(ctx, builtin.Options{Environ: options.Environ, Build: options.Build, Listener: listener, Log: os.Stderr})
}

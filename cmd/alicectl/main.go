// Command alicectl manages OpenAlice projects on this machine and over SSH.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"alicectl/agent"
	"alicectl/agent/api"
	"alicectl/origin/cli"
	"alicectl/origin/link"
	"alicectl/origin/linkmaster"
)

var identity string //nolint:gochecknoglobals // set by the linker

func main() { os.Exit(run()) }

func run() int {
	executable, err := os.Executable()
	if err != nil {
		fmt.Fprintln(os.Stderr, "alicectl:", err)
		return 1
	}
	self := agent.Options{Environ: os.Environ(), Executable: executable, Build: api.Build{Version: api.Release, Identity: identity}}
	self.Agents = func() []string { return link.OwnAgentPaths(executable) }
	if len(os.Args) == 3 && os.Args[1] == api.RoleFlag {
		if os.Args[2] == linkmaster.Role {
			return linkmaster.Run(linkmaster.Program{Environ: self.Environ, Executable: executable, Build: self.Build})
		}
		return agent.RunRole(os.Args[2], self)
	}

	withholdInheritedFiles()
	interrupted, insisted := watchSignals()
	return cli.Main(interrupted, cli.Process{
		Args: os.Args, Environ: self.Environ, Executable: executable, Build: self.Build,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		ServeLocal: func(pipe io.ReadWriteCloser) error {
			local, err := agent.New(self)
			if err != nil {
				return err
			}
			return local.Serve(insisted, pipe)
		},
	})
}

// withholdInheritedFiles keeps the caller's locks and pipes from a Guardian or a link master, which outlive us.
func withholdInheritedFiles() {
	open, _ := os.ReadDir("/dev/fd") // where there is none, they cannot be found
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// watchSignals returns a context that the first signal ends, and one that a
// second Ctrl+C or SIGTERM ends. Between the two, the local agent finishes its change.
func watchSignals() (interrupted, insisted context.Context) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe must not end a change halfway
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	interrupted, interrupt := context.WithCancel(context.Background())
	insisted, insist := context.WithCancel(context.Background())
	go func() {
		defer insist()
		<-signals
		interrupt()
		for <-signals == syscall.SIGHUP { //nolint:revive // a closing terminal sends several, and none is the user insisting
		}
	}()
	return interrupted, insisted
}

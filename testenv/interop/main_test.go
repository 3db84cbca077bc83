//go:build linux

package interop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"alicectl/agent/proc"
	"alicectl/testenv/isolation"
	"alicectl/testenv/testuser"
)

const (
	// These name an unpacked native release, and a built checkout.
	releaseVariable  = "OPENALICE_RELEASE"
	checkoutVariable = "OPENALICE_REFERENCE"
	// builtPrograms is set for the copy of this test that runs inside the namespace.
	builtPrograms = "ALICECTL_INTEROP_PROGRAMS"
)

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(builtPrograms) != "":
		if err := isolation.RaiseLoopback(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	case os.Getenv(releaseVariable) == "":
		fmt.Println("these tests are run by make interop")
	default:
		var programs testuser.Programs
		os.Exit(testuser.Main(&programs, func() int { return runPasses(programs) }))
	}
}

// runPasses runs the tests against the release, and then against the checkout if there is one.
func runPasses(programs testuser.Programs) int {
	environ := proc.Environ(os.Environ()).With(builtPrograms, string(programs))
	status := runEach(environ.Without(checkoutVariable))
	if checkout := environ.Get(checkoutVariable); checkout != "" {
		fmt.Println("against the checkout in", checkout)
		status = max(status, runEach(environ))
	}
	return status
}

// runEach gives each test a namespace of its own, since OpenAlice's own CLI gives every home the same ports.
// The tests mostly wait for OpenAlice's timers, so more run at once than there are cores.
func runEach(environ proc.Environ) int {
	flag.Parse()
	pattern, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	var listed bytes.Buffer
	if runIsolated(environ, &listed, "-test.list", cmp.Or(pattern, "^Test")) != 0 {
		fmt.Print(&listed)
		return 1
	}
	var tests errgroup.Group
	tests.SetLimit(2 * runtime.NumCPU())
	for name := range strings.FieldsSeq(listed.String()) {
		tests.Go(func() error {
			var output bytes.Buffer
			status := runIsolated(environ, &output, slices.Concat(os.Args[1:], []string{"-test.run", "^" + name + "$/" + subtests})...)
			fmt.Print(strings.TrimSuffix(output.String(), "PASS\n"))
			if status != 0 {
				return errors.New(name)
			}
			return nil
		})
	}
	if tests.Wait() != nil {
		return 1
	}
	return 0
}

func runIsolated(environ proc.Environ, output io.Writer, args ...string) int {
	cmd := exec.CommandContext(context.Background(), os.Args[0], args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = environ, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	uid, gid := os.Getuid(), os.Getgid()
	if uid != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWNET | syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		}
	}
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(output, "in the network namespace:", err)
		return 1
	}
	return 0
}

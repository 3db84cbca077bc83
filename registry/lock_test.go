package registry

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const childVariable = "REGISTRY_TEST_CHILD"

func TestMain(m *testing.M) {
	job := os.Getenv(childVariable)
	if job == "" {
		os.Exit(m.Run())
	}
	if err := runChild(context.Background(), job); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runChild holds the lock, or adds a project and a machine named job. Either
// way it says when it is ready, and goes on when its input is closed.
func runChild(ctx context.Context, job string) error {
	r, err := Open(os.Getenv)
	if err != nil {
		return err
	}
	pause := func() error {
		fmt.Println("ready")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	}
	if job == "hold" {
		return r.withWriteLock(ctx, pause)
	}
	if err := pause(); err != nil {
		return err
	}
	_, projectErr := r.CreateProject(ctx, api.CreateParams{Key: job}, nil)
	_, machineErr := r.AddMachine(ctx, MachineEntry{Label: job, Target: job}, nil)
	return errors.Join(projectErr, machineErr)
}

func (f *fixture) startChild(job string) (child *exec.Cmd, release io.Closer) {
	f.t.Helper()
	self, err := os.Executable()
	noError(f.t, err)
	child = exec.CommandContext(f.t.Context(), self)
	child.Env = []string{childVariable + "=" + job, "HOME=" + f.UserHome(), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + f.t.TempDir()}
	child.Stderr = os.Stderr
	release, err = child.StdinPipe()
	noError(f.t, err)
	output, err := child.StdoutPipe()
	noError(f.t, err)
	noError(f.t, child.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	noError(f.t, err)
	return child, release
}

func TestTwentyWriterProcessesLoseNothing(t *testing.T) {
	const writers = 20
	f := newFixture(t, `{"schemaVersion":2,"defaultProject":"default"}`)
	children := map[*exec.Cmd]io.Closer{}
	for i := range writers {
		child, release := f.startChild(fmt.Sprintf("w%02d", i))
		children[child] = release
	}
	for _, release := range children {
		noError(t, release.Close())
	}
	for child := range children {
		_, saved, err := f.Default(t.Context()) // a reader takes no lock, and must still see a whole file
		noError(t, err)
		equal(t, saved, true)
		noError(t, child.Wait())
	}
	projects, err := f.Projects(t.Context())
	noError(t, err)
	equal(t, len(projects), 1+writers)
	machines, err := f.Machines(t.Context())
	noError(t, err)
	equal(t, len(machines), writers)

	entries, err := os.ReadDir(f.Root())
	noError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	equal(t, names, []string{kernelLockName, "config.json", "machines.json"})
}

func TestLockOfAKilledWriterIsCleared(t *testing.T) {
	f := newFixture(t, "")
	child, _ := f.startChild("hold")
	synctest.Test(t, func(t *testing.T) {
		f.wantError(f.SetDefault(t.Context(), localPair("default")), fault.CodeConfigLocked, "another alicectl")
	})
	equal(t, f.abandonedLock(), "")
	noError(t, child.Process.Kill())
	_ = child.Wait()
	equal(t, f.read("ROOT/"+sharedLockName), sharedLockMark)
	equal(t, f.abandonedLock(), f.expand("ROOT/"+sharedLockName))

	noError(t, f.SetDefault(t.Context(), localPair("default")))
	equal(t, file.Exists(f.expand("ROOT/"+sharedLockName)), false)
}

func TestLockOfOpenAliceIsOnlyWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "")
		lock := f.expand("ROOT/" + sharedLockName)
		f.write(lock, "")
		f.wantError(f.SetDefault(t.Context(), localPair("default")), fault.CodeConfigLocked, lock+" is still held after 10s")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		equal(t, fault.CodeOf(f.SetDefault(ctx, localPair("default"))), fault.CodeCancelled)
		equal(t, f.snapshot(), map[string]string{lock: ""})

		time.AfterFunc(time.Second, func() { _ = os.Remove(lock) })
		noError(t, f.SetDefault(t.Context(), localPair("default")))
	})
}

func TestCancelledContextChangesNothing(t *testing.T) {
	f := newFixture(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.CreateProject(ctx, api.CreateParams{Key: "lab"}, nil)
	equal(t, fault.CodeOf(err), fault.CodeCancelled)
	_, err = f.Resolve(ctx, api.Selection{Home: "/srv/lab"}, api.Overrides{})
	equal(t, fault.CodeOf(err), fault.CodeCancelled)
	equal(t, file.Exists(f.Root()), false)
}

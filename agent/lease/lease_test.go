package lease

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

func newManager(t *testing.T) (*Manager, string) {
	t.Helper()
	h := home.At(t.TempDir(), proc.Environ{}.Get)
	return NewManager(t.Context(), h, proc.Environ{"OPENALICE_MACHINE_ID=here"}), h.GuardianLock()
}

func self() proc.Process {
	process, _ := proc.Find(os.Getpid())
	return process
}

func writeLock(t *testing.T, dir, record string, age time.Duration) {
	t.Helper()
	then := time.Now().Add(-age)
	for _, err := range []error{
		os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, ownerFile), []byte(record), 0o600),
		os.Chtimes(dir, then, then),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestInspect(t *testing.T) {
	const noProcess = 1 << 30
	started, earlier := api.Timestamp(self().Started), api.Timestamp(self().Started.Add(-time.Minute))
	ours := fmt.Sprintf(`{"pid":%d,"machineId":"env:here",`, os.Getpid())
	clone := func(pid int, silence time.Duration) string {
		return fmt.Sprintf(`{"pid":%d,"machineId":"env:here","hostname":"other name","processStartedAt":%q,"heartbeatAt":%q}`,
			pid, started, api.Timestamp(time.Now().Add(-silence)))
	}
	for name, c := range map[string]struct {
		record string
		want   State
	}{
		"a live owner": {ours + `"processStartedAt":"` + started + `"}`, Held},
		"one that has missed its heartbeats": {
			ours + `"processStartedAt":"` + started + `","heartbeatAt":"2001-01-01T00:00:00Z"}`, Held,
		},
		"one with no times":                      {ours + `"token":7}`, Held},
		"a reused pid":                           {ours + `"processStartedAt":"` + earlier + `"}`, Stale},
		"a reused pid, by the time it was taken": {ours + `"acquiredAt":"` + earlier + `"}`, Stale},
		"a dead owner": {
			fmt.Sprintf(`{"pid":%d,"machineId":"env:here","hostname":"renamed"}`, noProcess), Stale,
		},
		"another machine":                         {fmt.Sprintf(`{"pid":%d,"machineId":"env:there"}`, noProcess), Foreign},
		"another machine, known only by its name": {fmt.Sprintf(`{"pid":%d,"hostname":"not this one"}`, noProcess), Foreign},
		"a clone that renews its lock":            {clone(noProcess, 0), Foreign},
		"a clone whose clock is ahead":            {clone(noProcess, -time.Hour), Foreign},
		"a clone with the pid of a process here":  {clone(os.Getpid(), 0), Foreign},
		"this machine under an earlier name":      {clone(noProcess, 2*silenceLimit), Stale},
		"an empty record":                         {"", Stale},
		"a pid that means every process":          {`{"pid":-1}`, Stale},
	} {
		locks, dir := newManager(t)
		writeLock(t, dir, c.record, time.Minute)
		if got := locks.Inspect(dir); got.State != c.want {
			t.Errorf("%s: got state %d (%s), want %d", name, got.State, got.Reason, c.want)
		}
	}
}

func TestALockWithNoOwnerYetIsRespectedForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locks, dir := newManager(t)
		writeLock(t, dir, "", 0)
		if got := locks.Inspect(dir); got.State != Publishing || !got.Active() {
			t.Fatalf("got state %d", got.State)
		}
		time.Sleep(publishGrace)
		if got := locks.Inspect(dir); got.State != Stale {
			t.Fatalf("got state %d", got.State)
		}
	})
}

func TestAnOwnerIsStillOneAfterTheClockWasSet(t *testing.T) {
	locks, dir := newManager(t)
	owner := exec.CommandContext(t.Context(), "/bin/sh", "-c", "echo started; read line")
	owner.Env = []string{"OPENALICE_LAUNCHER=cli-server", "OPENALICE_HOME=" + locks.home.Dir}
	stdin, _ := owner.StdinPipe()
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	defer owner.Wait() //nolint:errcheck // it is only being reaped
	defer stdin.Close()
	_, _ = stdout.Read(make([]byte, 1))
	writeLock(t, dir, fmt.Sprintf(`{"pid":%d,"processStartedAt":"2001-01-01T00:00:00Z"}`, owner.Process.Pid), 0)
	if got := locks.Inspect(dir); got.State != Held {
		t.Errorf("got state %d (%s)", got.State, got.Reason)
	}
}

func TestOneOfManyTakesAStaleLock(t *testing.T) {
	locks, dir := newManager(t)
	writeLock(t, dir, `{"pid":1073741824}`, time.Minute)
	// A crash in the middle of a reclaim left its claim.
	claim, then := filepath.Join(dir, "reclaiming"), time.Now().Add(-time.Minute)
	if err := errors.Join(os.Mkdir(claim, 0o700), os.Chtimes(claim, then, then)); err != nil {
		t.Fatal(err)
	}
	leases := make(chan *Lease, 20)
	var contenders sync.WaitGroup
	for range cap(leases) {
		contenders.Go(func() {
			if held, err := locks.Acquire(t.Context(), dir, Claim{Launcher: "guardian-cli-server", Holder: self()}); err == nil {
				leases <- held
			} else if fault.CodeOf(err) != fault.CodeOwned {
				t.Error(err)
			}
		})
	}
	contenders.Wait()
	if len(leases) != 1 {
		t.Fatalf("%d hold the lock", len(leases))
	}
	if lock := locks.Inspect(dir); lock.State != Held || lock.Owner.Surface() != "cli-server" || lock.Owner.MachineID != "env:here" {
		t.Errorf("%+v", lock)
	}
	if err := (<-leases).Release(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestClearSparesALockThatHasChangedHands(t *testing.T) {
	locks, dir := newManager(t)
	writeLock(t, dir, `{"pid":1073741824,"token":"old"}`, time.Minute)
	stale := locks.Inspect(dir)
	held, err := locks.Acquire(t.Context(), dir, Claim{Holder: self()})
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release() //nolint:errcheck // the directory is temporary
	if err := Clear(stale); err != nil || locks.Inspect(dir).State != Held {
		t.Errorf("the new owner's lock is gone: %v", err)
	}
}

func TestTheHeartbeatRenewsALockAndNoticesItsLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locks, dir := newManager(t)
		var lost atomic.Bool
		held, err := locks.Acquire(t.Context(), dir, Claim{Holder: self(), OnLost: func() { lost.Store(true) }})
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * silenceLimit)
		synctest.Wait()
		if lock := locks.Inspect(dir); lock.Silent() || lost.Load() {
			t.Fatalf("%+v", lock)
		}

		theirs, _ := json.Marshal(Owner{PID: 1, Token: "theirs"})
		writeLock(t, dir, string(theirs), 0)
		time.Sleep(heartbeatInterval)
		synctest.Wait()
		if err := held.Release(); err != nil || !lost.Load() || locks.Inspect(dir).Owner.Token != "theirs" {
			t.Errorf("lost: %t; the lock is now %+v; %v", lost.Load(), locks.Inspect(dir), err)
		}
	})
}

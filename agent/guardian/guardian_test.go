package guardian

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

type runChildFunc = func(context.Context) (string, error)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newGuardian has a real home and real locks, and no port, socket or child process.
func newGuardian(t *testing.T) *guardian {
	t.Helper()
	environ := proc.Environ{"OPENALICE_MACHINE_ID=test"}
	h := home.At(t.TempDir(), environ.Get)
	output, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { output.Close() })
	self, _ := proc.Find(os.Getpid())
	return &guardian{
		config: config{home: h, provider: api.ProviderCommand},
		log:    &runtimeLog{pipe: output},
		locks:  lease.NewManager(t.Context(), h, environ),
		self:   self,
		web:    &webPort{port: 1},
		alice:  api.ComponentDetail{State: api.ComponentStarting},

		stopping:    func() bool { return false },
		checkHealth: func(context.Context) error { return nil },
	}
}

// runWith runs the Guardian with a function in place of its child, and returns the exit status.
func (g *guardian) runWith(t *testing.T, runChild runChildFunc) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	return g.run(ctx, func(ctx context.Context) error { return g.supervise(ctx, runChild) })
}

// readyFor is a child that is ready at once, and crashes after that long.
func (g *guardian) readyFor(ctx context.Context, length time.Duration) (string, error) {
	g.report(api.ComponentDetail{State: api.ComponentReady})
	_ = probe.Pause(ctx, length) // a stop ends the child too
	return "exited with status 1", nil
}

func (g *guardian) wantLogged(t *testing.T, text string) {
	t.Helper()
	logged, err := os.ReadFile(g.log.pipe.Name())
	must(t, err)
	if !strings.Contains(string(logged), text) {
		t.Errorf("the log lacks %q:\n%s", text, logged)
	}
}

func TestRestartPausesDoubleUpToALimitAndResetAfterAStableRun(t *testing.T) {
	const ms = time.Millisecond
	runs := []struct{ lasts, thenPause time.Duration }{
		{0, 250 * ms}, {0, 500 * ms}, {0, 1000 * ms}, {0, 2000 * ms}, {0, 4000 * ms}, {0, 8000 * ms}, {0, 16000 * ms},
		{0, 30000 * ms}, {59 * time.Second, 30000 * ms}, {61 * time.Second, 250 * ms}, {0, 500 * ms},
	}
	synctest.Test(t, func(t *testing.T) {
		g := newGuardian(t)
		var crashed time.Time
		started := 0
		status := g.runWith(t, func(ctx context.Context) (string, error) {
			if started > 0 {
				got, want := time.Since(crashed), runs[started-1].thenPause
				if (got - want).Abs() > want/5+10*ms { // the jitter, and the rounding
					t.Errorf("pause %d was %s, want about %s", started, got, want)
				}
			}
			if started == len(runs) {
				g.Stop()
				return "", nil
			}
			ended, err := g.readyFor(ctx, runs[started].lasts)
			started++
			crashed = time.Now()
			return ended, err
		})
		if status != 0 || started != len(runs) {
			t.Errorf("exit status %d after %d runs", status, started)
		}
	})
}

func TestSomeChildrenAreNotRestarted(t *testing.T) {
	for name, test := range map[string]struct {
		state  string
		err    error
		logged string
	}{
		"never ready":        {api.ComponentStarting, nil, "exited with status 3 before it was ready"},
		"processes are left": {api.ComponentReady, errors.New("could not end node"), "could not end node"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGuardian(t)
				started := 0
				status := g.runWith(t, func(context.Context) (string, error) {
					started++
					g.report(api.ComponentDetail{State: test.state})
					return "exited with status 3", test.err
				})
				if status != 1 || started != 1 {
					t.Errorf("exit status %d after %d runs", status, started)
				}
				g.wantLogged(t, test.logged)
			})
		})
	}
}

func TestDuringAPauseAliceIsOfflineAndAStopIsImmediate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuardian(t)
		exited := make(chan int)
		began := time.Now()
		go func() {
			exited <- g.runWith(t, func(ctx context.Context) (string, error) { return g.readyFor(ctx, 0) })
		}()
		synctest.Wait()
		status := g.Status(t.Context())
		if status.Components.Alice != api.ComponentOffline || !strings.Contains(status.Detail, "restart 1 follows") {
			t.Errorf("during the pause: %+v", status)
		}
		g.Stop()
		if code := <-exited; code != 0 || time.Since(began) != 0 {
			t.Errorf("exit status %d after %s", code, time.Since(began))
		}
		if lock := g.locks.Inspect(g.home.GuardianLock()); lock.State != lease.Missing {
			t.Errorf("the lock is left: %+v", lock)
		}
	})
}

func TestAChildIsReadyOnlyOnceItsHealthCheckPasses(t *testing.T) {
	const never = time.Hour
	for name, test := range map[string]struct {
		healthyAfter, exitsAfter, stopAfter time.Duration
		hangs, ready                        bool
		decidedAfter                        time.Duration
	}{
		"slow to start": {
			healthyAfter: 20 * time.Second, exitsAfter: never, stopAfter: never, ready: true, decidedAfter: 20 * time.Second,
		},
		"one check hangs": {
			healthyAfter: time.Second, exitsAfter: never, stopAfter: never, hangs: true, ready: true,
			decidedAfter: readyProbeLimit,
		},
		"exits first":   {healthyAfter: never, exitsAfter: 3 * time.Second, stopAfter: never, decidedAfter: 3 * time.Second},
		"stopped first": {healthyAfter: never, exitsAfter: never, stopAfter: 2 * time.Second, decidedAfter: 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGuardian(t)
				began := time.Now()
				g.checkHealth = func(ctx context.Context) error {
					if time.Since(began) >= test.healthyAfter {
						return nil
					}
					if test.hangs {
						<-ctx.Done()
					}
					return errors.New("HTTP status 503")
				}
				c := &child{exited: make(chan struct{})}
				defer time.AfterFunc(test.exitsAfter, func() { close(c.exited) }).Stop()
				ctx, cancel := context.WithTimeout(t.Context(), test.stopAfter)
				defer cancel()

				ready := g.awaitReady(ctx, c)
				late := time.Since(began) - test.decidedAfter
				if ready != test.ready || late < 0 || late > 100*time.Millisecond {
					t.Errorf("ready is %t after %s", ready, time.Since(began))
				}
				if status := g.Status(t.Context()); status.State != string(api.ClassStarting) || !strings.Contains(status.Detail, "503") {
					t.Errorf("the status does not say what was waited for: %+v", status)
				}
			})
		})
	}
}

func TestAChildThatFreezesAfterItWasReadyIsReportedOffline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuardian(t)
		g.report(api.ComponentDetail{State: api.ComponentReady})
		if status := g.Status(t.Context()); status.State != string(api.ClassRunning) || status.Components.Alice != api.ComponentReady {
			t.Errorf("while it answers: %+v", status)
		}
		g.checkHealth = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		began := time.Now()
		if status := g.Status(t.Context()); status.Components.Alice != api.ComponentOffline || time.Since(began) >= api.DefaultStatusWait {
			t.Errorf("after %s: %+v", time.Since(began), status)
		}
	})
}

func TestALostLockStopsTheRuntimeWithinAHeartbeat(t *testing.T) {
	const theirs = `{"pid":1,"token":"theirs"}`
	take := func(dir string) error { return os.WriteFile(filepath.Join(dir, "owner.json"), []byte(theirs), 0o600) }
	for name, test := range map[string]struct {
		lock  func(home.Home) string
		lose  func(dir string) error
		after string
	}{
		"the Guardian's is removed": {home.Home.GuardianLock, os.RemoveAll, ""},
		"the Guardian's is taken":   {home.Home.GuardianLock, take, theirs},
		"the writer's is removed":   {home.Home.RuntimeLock, os.RemoveAll, ""},
		"the writer's is taken":     {home.Home.RuntimeLock, take, theirs},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGuardian(t)
				var lost time.Time
				status := g.runWith(t, func(ctx context.Context) (string, error) {
					writerLock, err := g.lockFor(ctx, &child{Process: g.self})
					must(t, err)
					must(t, probe.Pause(ctx, 100*time.Second)) // three heartbeats find nothing wrong
					must(t, test.lose(test.lock(g.home)))
					lost = time.Now()
					ended, _ := g.readyFor(ctx, time.Hour)
					return ended, writerLock.Release()
				})
				if status != 1 || time.Since(lost) > 30*time.Second {
					t.Errorf("exit status %d after %s", status, time.Since(lost))
				}
				g.wantLogged(t, errLockLost.Error())
				if owner, _ := os.ReadFile(filepath.Join(test.lock(g.home), "owner.json")); string(owner) != test.after {
					t.Errorf("the lost lock now holds %q", owner)
				}
			})
		})
	}
}

func TestNoChildStartsInAHomeThatHasAnotherOwner(t *testing.T) {
	for i := range (home.Home{}).Locks() {
		g := newGuardian(t)
		dir := g.home.Locks()[i]
		held, err := g.locks.Acquire(t.Context(), dir, lease.Claim{Launcher: "dev", Holder: g.self, OnLost: func() {}})
		must(t, err)
		status := g.runWith(t, func(context.Context) (string, error) { return "", errors.New("a child was started") })
		if status != ExitContended {
			t.Errorf("with %s held, the exit status is %d", dir, status)
		}
		g.wantLogged(t, dir)
		must(t, held.Release())
	}
}

func TestOnlyAFullOrReadOnlyDiskIsIgnored(t *testing.T) {
	g := newGuardian(t)
	for errno, ignored := range map[syscall.Errno]bool{
		syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EROFS: true, syscall.EACCES: false,
	} {
		if err := g.ignoreDiskError(fmt.Errorf("releasing: %w", errno)); (err == nil) != ignored {
			t.Errorf("%v gave %v", errno, err)
		}
	}
}

func TestAHomesPathIsNeverShellSyntax(t *testing.T) {
	const dir = `/srv/it's "a" $HOME; *`
	for _, command := range []string{`printf %s {home}:{port}`, `printf %s "{home}:{port}"`, `printf %s '{home}:{port}'`} {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", expand(command, 80))
		cmd.Env = []string{"OPENALICE_HOME=" + dir}
		if out, err := cmd.Output(); string(out) != dir+":80" || err != nil {
			t.Errorf("%s printed %q, %v", command, out, err)
		}
	}
}

package link_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func ownPlatform() link.Platform { return link.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH} }

func agentName(content string) string {
	return fmt.Sprintf("alice-agent-%x", sha256.Sum256([]byte(content)))
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := names(dir); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

// withProgram puts a script in front of a program of the machine's.
func withProgram(t *testing.T, name, script string) sshd.Options {
	dir := t.TempDir()
	write(t, filepath.Join(dir, name), "#!/bin/sh\n"+script+"\n")
	return sshd.Options{Env: []string{"PATH=" + dir + ":/usr/bin:/bin"}}
}

func TestAgentIsUploadedOnceAndThenReused(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s := plainFixture(t, kind, sshd.Options{Startup: "printf x >>sessions"})
		var stages []string
		s.options.Watch = func(event api.Event) { stages = append(stages, event.Text) }
		path := filepath.Join(s.agentDir(), agentName(agentScript(t, 0)))

		if route := s.connectOnce(t); !route.Uploaded || route.AgentPath != path ||
			route.Platform != ownPlatform() || route.Port != s.machine.Port {
			t.Errorf("the first route is %+v", route)
		}
		wantFiles(t, s.agentDir(), filepath.Base(path))
		for _, private := range []string{path, s.agentDir()} {
			if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("%s: %v, %v", private, info, err)
			}
		}

		must(t, os.Remove(filepath.Join(s.machine.Home, "sessions")))
		if route := s.connectOnce(t); route.Uploaded || route.AgentPath != path {
			t.Errorf("the second route is %+v", route)
		}
		sessions, prunings := read(filepath.Join(s.machine.Home, "sessions")), read(filepath.Join(s.machine.Home, "pruned"))
		if s.machine.Connections() != 2 || sessions != "x" || prunings != "x" || len(stages) != 1 {
			t.Errorf("%d logins, %d warm sessions, %d prunings, stages %q", s.machine.Connections(), len(sessions), len(prunings), stages)
		}
	})
}

func TestLoginShellsThatPrint(t *testing.T) {
	t.Parallel()
	for shell, startupFile := range map[string]string{
		"bash": ".bashrc", "zsh": ".zshenv", "fish": ".config/fish/config.fish", "tcsh": ".tcshrc",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			const awkward = `it's "my" $(touch ran) ; \t ! ü:end`
			s := plainFixture(t, transport.Native, sshd.Options{
				OpenSSH: true, Shell: need.Program(t, shell), Env: []string{"LANG=C.UTF-8", "ALICECTL_AGENT_DIR=" + awkward},
			})
			write(t, filepath.Join(s.machine.Home, startupFile), "echo hi\nprintf 'no newline'\ntouch started\n")
			for _, uploaded := range []bool{true, false} {
				if route := s.connectOnce(t); route.Uploaded != uploaded ||
					filepath.Dir(route.AgentPath) != filepath.Join(s.machine.Home, awkward) {
					t.Errorf("the route is %+v", route)
				}
			}
			if files := names(s.machine.Home); !slices.Contains(files, "started") || slices.Contains(files, "ran") {
				t.Errorf("the home holds %q", files)
			}
		})
	}
}

func TestSpareMachines(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		for name, options := range map[string]sshd.Options{
			"no sftp":              {NoSFTP: true},
			"one session":          {Config: []string{"MaxSessions 1"}},
			"one session, no sftp": {Config: []string{"MaxSessions 1"}, NoSFTP: true},
		} {
			t.Run(name, func(t *testing.T) { plainFixture(t, kind, options).connectOnce(t) })
		}
	})
}

func TestOriginsThatUploadAtOnce(t *testing.T) {
	t.Parallel()
	machine, agent := sshd.Start(t, sshd.Options{}), agentScript(t, 1<<20)
	// No origin uploads until all have found the agent missing.
	var arrived, origins sync.WaitGroup
	arrived.Add(3)
	for range 3 {
		s := newFixture(t, transport.Native, machine, transport.Timing{})
		s.options.Builds, s.options.Watch = buildsOf(t, agent), func(api.Event) { arrived.Done(); arrived.Wait() }
		opened := s.open(t)
		origins.Go(func() {
			if err := opened.Ready(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	origins.Wait()
	wantFiles(t, (&fixture{machine: machine}).agentDir(), agentName(agent))
}

func TestCutUploadLeavesNoAgent(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		for _, noSFTP := range []bool{false, true} {
			machine, agent := sshd.Start(t, sshd.Options{NoSFTP: noSFTP}), agentScript(t, 4<<20)
			proxy := shape.Start(t, machine.Address(), 0)
			s := newFixture(t, kind, machine, transport.Timing{}, machine.Via(proxy.Port)...)
			s.options.Builds = buildsOf(t, agent)
			proxy.CutAfter(3 << 20)
			wantError(t, s.failure(t), fault.CodeAgentInstall, "was lost", "try again")
			if files := names(s.agentDir()); len(files) != 1 || !strings.HasPrefix(files[0], api.UploadFilePrefix) {
				t.Errorf("the directory holds %q", files)
			}
			if route := s.connectOnce(t); !route.Uploaded || read(route.AgentPath) != agent {
				t.Errorf("the route is %+v", route)
			}
		}
	})
}

// noExecMachine mounts its home noexec where the kernel lets a user do so.
// Elsewhere a chmod that does nothing leaves a file just as unable to run.
func noExecMachine(t *testing.T) sshd.Options {
	const mount = `mount --bind "$HOME" "$HOME" && mount -o remount,bind,noexec "$HOME"`
	trial := exec.CommandContext(t.Context(), "unshare", "-Urm", "sh", "-c", mount)
	trial.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}
	if trial.Run() != nil {
		t.Log("mounts are not allowed here")
		return withProgram(t, "chmod", "")
	}
	return sshd.Options{Startup: `exec unshare -Urm sh -c '` + mount + ` && exec sh -c "$SSH_ORIGINAL_COMMAND"'`}
}

func TestFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		for _, c := range []struct {
			name    string
			options sshd.Options
			phrases []string
		}{
			{"noexec", noExecMachine(t), []string{"noexec", "ALICECTL_AGENT_DIR"}},
			{"no room", sshd.Options{NoSFTP: true, Startup: "trap '' XFSZ; ulimit -f 8"}, []string{"File too large", "ulimit -f"}},
			{"no directory", sshd.Options{Startup: "touch .local"}, []string{"Not a directory", "ALICECTL_AGENT_DIR"}},
			{"damaged", sshd.Options{NoSFTP: true, Env: withProgram(t, "cat", "exec tr '#' '?'").Env}, []string{"SHA-256 differs"}},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := plainFixture(t, kind, c.options)
				s.options.Builds = buildsOf(t, agentScript(t, 100_000))
				wantError(t, s.failure(t), fault.CodeAgentInstall, c.phrases...)
				wantFiles(t, s.agentDir())
			})
		}
	})
}

func TestEmptiedAgentIsReplaced(t *testing.T) {
	t.Parallel()
	s := plainFixture(t, transport.Native, sshd.Options{})
	write(t, filepath.Join(s.agentDir(), agentName(agentScript(t, 0))), "")
	if route := s.connectOnce(t); !route.Uploaded {
		t.Errorf("the route is %+v", route)
	}
}

func TestNoUpload(t *testing.T) {
	t.Parallel()
	s := plainFixture(t, transport.Native, sshd.Options{})
	s.options.NoUpload = true
	err := s.failure(t)
	wantError(t, err, fault.CodeAgentMissing, ownPlatform().String())
	if missing, _ := errors.AsType[*link.MissingAgent](err); missing == nil ||
		*missing != (link.MissingAgent{Platform: ownPlatform(), Directory: s.agentDir(), HaveBuild: true}) {
		t.Errorf("the cause is %+v", missing)
	}
	wantFiles(t, s.machine.Home)

	place := func(name string, age time.Duration) string {
		path := filepath.Join(s.agentDir(), name)
		write(t, path, agentScript(t, 0))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	place("alice-agent-a", 2*time.Hour)
	place("alice-agent-c", 3*time.Hour)
	place(".upload-d", 0)
	if newest := place("alice-agent-b", time.Hour); s.connectOnce(t).AgentPath != newest {
		t.Error("the newest agent was not used")
	}
	if ours := place(agentName(agentScript(t, 0)), 4*time.Hour); s.connectOnce(t).AgentPath != ours {
		t.Error("our own agent was not used")
	}
}

func TestBuildsForOtherPlatforms(t *testing.T) {
	t.Parallel()
	uname, build := "Linux aarch64", "alice-agent-linux-arm64"
	if runtime.GOOS+runtime.GOARCH == "linuxarm64" {
		uname, build = "Linux x86_64", "alice-agent-linux-amd64"
	}
	need.Program(t, "sha256sum")
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	executable, symlink := filepath.Join(root, "bin/alicectl"), filepath.Join(t.TempDir(), "openalice")
	write(t, executable, agentScript(t, 0))
	must(t, os.Symlink(executable, symlink))

	s := plainFixture(t, transport.Native, withProgram(t, "uname", "echo "+uname))
	s.options.Builds = link.NewBuilds(symlink)
	wantError(t, s.failure(t), fault.CodeAgentBuild, filepath.Join(root, "bin", build), "make agents")
	wantFiles(t, s.machine.Home)
	s.options.NoUpload = true
	if missing, _ := errors.AsType[*link.MissingAgent](s.failure(t)); missing == nil || missing.HaveBuild {
		t.Errorf("the cause is %+v", missing)
	}
	s.options.NoUpload = false

	own := plainFixture(t, transport.Native, sshd.Options{})
	for index, c := range []struct {
		fixture *fixture
		file    string
	}{{s, "libexec/alicectl/" + build}, {s, "bin/" + build}, {own, "bin/alice-agent"}} {
		agent := agentScript(t, index+1)
		write(t, filepath.Join(root, c.file), agent)
		c.fixture.options.Builds = link.NewBuilds(symlink)
		if filepath.Base(c.fixture.connectOnce(t).AgentPath) != agentName(agent) {
			t.Errorf("%s was not used", c.file)
		}
	}
	wantError(t, plainFixture(t, transport.Native, withProgram(t, "uname", "echo FreeBSD riscv")).
		failure(t), fault.CodeAgentBuild, "FreeBSD/riscv")
}

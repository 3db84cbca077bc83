// Package testuser gives a test a user of its own: the real programs, a scratch home,
// machines to log in to, and the certainty that nothing it started outlives it.
package testuser

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/testenv/sshd"
)

// waitTimeout bounds anything that a test waits for. It is far above what any step takes.
const waitTimeout = 90 * time.Second

// marker is in the environment of every process that a user starts, and of all that those start.
const marker = "ALICECTL_TEST_USER"

// TB is the part of testing.TB that a user needs.
type TB = sshd.TB

// User is one user on one machine.
type User struct {
	tb       TB
	Programs Programs
	// Dir is scratch space, with a path short enough for sockets. Home is inside it.
	Dir, Home string
	// Env is the whole environment of the user's commands.
	Env proc.Environ
	// SSHConfig is the file that ALICECTL_SSH_CONFIG names.
	SSHConfig string
}

// New makes a user that lasts until the test ends.
func New(tb TB, programs Programs) *User {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "user")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	u := &User{tb: tb, Programs: programs, Dir: dir, Home: filepath.Join(dir, "home"), SSHConfig: filepath.Join(dir, "ssh_config")}
	u.must(err)
	tb.Cleanup(u.clear)
	u.must(os.Mkdir(u.Home, 0o700))
	u.must(os.Mkdir(filepath.Join(dir, "tmp"), 0o700))
	u.Write(u.SSHConfig, "")
	u.Env = append(u.shared(), "HOME="+u.Home, "USER=ada", "ALICECTL_SSH_CONFIG="+u.SSHConfig)
	// These are no URLs, so a test that has not started a mirror cannot reach OpenAlice's download servers.
	u.Env = append(u.Env, "OPENALICE_DOWNLOAD_BASE_URL=no-mirror", "OPENALICE_RELEASE_ASSET_BASE_URL=no-mirror")
	return u
}

// shared is the environment that the user and its machines have in common.
func (u *User) shared() proc.Environ {
	environ := proc.Environ{
		marker + "=" + u.Dir,
		"PATH=" + strings.Join([]string{filepath.Join(u.Dir, "bin"), string(u.Programs), "/usr/bin", "/bin"}, ":"),
		"TMPDIR=" + filepath.Join(u.Dir, "tmp"),
		"GORACE=atexit_sleep_ms=0",
	}
	if dir := coverDir(); dir != "" {
		environ = environ.With("GOCOVERDIR", dir)
	}
	return environ
}

// Processes are those that this user has started, on any of its machines, and that still run.
func (u *User) Processes() []proc.Process {
	return slices.DeleteFunc(proc.List(), func(p proc.Process) bool {
		environ := p.Environ()
		// A detached service keeps only the PATH.
		return environ.Get(marker) != u.Dir && !slices.Contains(filepath.SplitList(environ.Get("PATH")), filepath.Join(u.Dir, "bin"))
	})
}

func (u *User) clear() {
	u.must(proc.End(context.Background(), cleanupGrace(), u.Processes))
	u.must(os.RemoveAll(u.Dir))
}

func (u *User) must(err error) {
	u.tb.Helper()
	if err != nil {
		u.tb.Fatalf("%v", err)
	}
}

// Write writes a file and the directories above it. A script, which begins with #!, is made executable.
func (u *User) Write(path, content string) {
	u.tb.Helper()
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	if !strings.HasPrefix(content, "#!") {
		u.must(os.WriteFile(path, []byte(content), 0o600))
		return
	}
	// Were it open for writing here, a parallel test's fork could hold it so, and running it would fail.
	write := u.Command("/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, path)
	write.Stdin = strings.NewReader(content)
	u.must(write.Run())
}

// Read is the content of a file that must exist.
func (u *User) Read(path string) string {
	u.tb.Helper()
	data, err := os.ReadFile(path)
	u.must(err)
	return string(data)
}

// Machine starts an SSH server that this user can log in to by its alias. It is not registered.
func (u *User) Machine(options sshd.Options) *sshd.Server {
	u.tb.Helper()
	options.Env = append(u.shared(), options.Env...)
	machine := sshd.Start(u.tb, options)
	// Cleanups run last first: what runs in the machine's home must end before that is removed.
	u.tb.Cleanup(func() { u.must(proc.End(context.Background(), cleanupGrace(), u.Processes)) })
	u.AddHost(machine.HostBlock(machine.Alias))
	return machine
}

// AddHost appends to the user's SSH configuration.
func (u *User) AddHost(block string) { u.Write(u.SSHConfig, u.Read(u.SSHConfig)+block+"\n") }

// Command is a program, as this user would run it.
func (u *User) Command(program string, args ...string) *exec.Cmd {
	if found := u.Env.Programs(program); len(found) > 0 && !filepath.IsAbs(program) {
		program = found[0]
	}
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env, cmd.Dir = u.Env, u.Home
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Job is a command that is still running.
type Job struct {
	*exec.Cmd
	user           *User
	stdout, stderr *os.File
}

// Start starts alicectl.
func (u *User) Start(args ...string) *Job {
	u.tb.Helper()
	return u.StartCommand(u.Command("alicectl", args...))
}

// StartCommand starts a command whose output can be read while it runs.
func (u *User) StartCommand(cmd *exec.Cmd) *Job {
	u.tb.Helper()
	job := &Job{Cmd: cmd, user: u}
	for _, file := range []**os.File{&job.stdout, &job.stderr} {
		var err error
		*file, err = os.CreateTemp(u.Dir, "output")
		u.must(err)
	}
	job.Stdout, job.Stderr = job.stdout, job.stderr
	u.must(job.Start())
	job.stdout.Close()
	job.stderr.Close()
	return job
}

// SoFar is what the job has written.
func (j *Job) SoFar() Result {
	return Result{Stdout: j.user.Read(j.stdout.Name()), Stderr: j.user.Read(j.stderr.Name())}
}

// Await waits until the job has written text to either stream.
func (j *Job) Await(text string) {
	j.user.tb.Helper()
	if !eventually(func() bool { so := j.SoFar(); return strings.Contains(so.Stdout+so.Stderr, text) }) {
		j.user.tb.Fatalf("%v never wrote %q: %+v", j.Args, text, j.SoFar())
	}
}

// Finish waits for the job to end.
func (j *Job) Finish() Result {
	j.user.tb.Helper()
	timer := time.AfterFunc(waitTimeout, func() { _ = j.Process.Kill() })
	_ = j.Wait() // how it ended is in ProcessState
	result := j.SoFar()
	if !timer.Stop() || strings.Contains(result.Stderr, "DATA RACE") {
		j.user.tb.Fatalf("%v hung or raced: %+v", j.Args, result)
	}
	result.Status = proc.ExitStatus(j.ProcessState)
	return result
}

// Run runs alicectl.
func (u *User) Run(args ...string) Result {
	u.tb.Helper()
	return u.Start(args...).Finish()
}

// Must runs alicectl, and fails the test unless it succeeds.
func (u *User) Must(args ...string) Result {
	u.tb.Helper()
	result := u.Run(args...)
	if result.Status != 0 {
		u.tb.Fatalf("alicectl %q: %+v", args, result)
	}
	return result
}

// Until waits for a condition.
func (u *User) Until(what string, condition func() bool) {
	u.tb.Helper()
	if !eventually(condition) {
		u.tb.Fatalf("gave up waiting until %s", what)
	}
}

func eventually(condition func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	return probe.Until(ctx, condition) == nil
}

// Field is the value at a dotted path in the JSON that a command wrote: on
// standard output or, if that is empty, on standard error. A string comes
// without its quotes, anything else as JSON, and what is absent as "".
func (r Result) Field(path string) string {
	if r.Stdout == "" {
		return Field(r.Stderr, path)
	}
	return Field(r.Stdout, path)
}

// Field is Result.Field for any JSON text. A number in the path indexes an array, and # is its length.
func Field(document, path string) string {
	switch value := gjson.Get(document, path); {
	case !gjson.Valid(document):
		return ""
	case value.Type == gjson.String:
		return value.Str
	default:
		return value.Raw
	}
}

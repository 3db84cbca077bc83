// Package testuser gives a test a user's seat: the real programs, a scratch home,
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

// patience bounds anything that a test waits for. It is far above what any step takes.
const patience = 90 * time.Second

// marker is in the environment of every process that a seat starts, and of all that those start.
const marker = "ALICECTL_TEST_SEAT"

// TB is the part of testing.TB that a seat needs.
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

// New makes a seat that lasts until the test ends.
func New(tb TB, programs Programs) *User {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "seat")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	s := &User{tb: tb, Programs: programs, Dir: dir, Home: filepath.Join(dir, "home"), SSHConfig: filepath.Join(dir, "ssh_config")}
	s.must(err)
	tb.Cleanup(s.clear)
	s.must(os.Mkdir(s.Home, 0o700))
	s.must(os.Mkdir(filepath.Join(dir, "tmp"), 0o700))
	s.Write(s.SSHConfig, "")
	s.Env = append(s.shared(), "HOME="+s.Home, "USER=ada", "ALICECTL_SSH_CONFIG="+s.SSHConfig)
	return s
}

// shared is the environment that the seat and its machines have in common.
func (s *User) shared() proc.Environ {
	return proc.Environ{
		marker + "=" + s.Dir,
		"PATH=" + strings.Join([]string{filepath.Join(s.Dir, "bin"), string(s.Programs), "/usr/bin", "/bin"}, ":"),
		"TMPDIR=" + filepath.Join(s.Dir, "tmp"),
		"GORACE=atexit_sleep_ms=0",
	}
}

// Processes are those that this seat has started, on any of its machines, and that still run.
func (s *User) Processes() []proc.Process {
	return slices.DeleteFunc(proc.List(), func(p proc.Process) bool { return p.Environ().Get(marker) != s.Dir })
}

func (s *User) clear() {
	s.must(proc.End(context.Background(), 0, s.Processes))
	s.must(os.RemoveAll(s.Dir))
}

func (s *User) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatalf("%v", err)
	}
}

// Write writes a file and the directories above it. A script, which begins with #!, is made executable.
func (s *User) Write(path, content string) {
	s.tb.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	if !strings.HasPrefix(content, "#!") {
		s.must(os.WriteFile(path, []byte(content), 0o600))
		return
	}
	// Were it open for writing here, a parallel test's fork could hold it so, and running it would fail.
	write := s.Command("/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, path)
	write.Stdin = strings.NewReader(content)
	s.must(write.Run())
}

// Read is the content of a file that must exist.
func (s *User) Read(path string) string {
	s.tb.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return string(data)
}

// Machine starts an SSH server that this seat can log in to by its alias. It is not registered.
func (s *User) Machine(options sshd.Options) *sshd.Machine {
	s.tb.Helper()
	options.Env = append(s.shared(), options.Env...)
	machine := sshd.Start(s.tb, options)
	// Cleanups run last first: what runs in the machine's home must end before that is removed.
	s.tb.Cleanup(func() { s.must(proc.End(context.Background(), 0, s.Processes)) })
	s.AddHost(machine.HostBlock(machine.Alias))
	return machine
}

// AddHost appends to the seat's SSH configuration.
func (s *User) AddHost(block string) { s.Write(s.SSHConfig, s.Read(s.SSHConfig)+block+"\n") }

// Command is a program, as this user would run it.
func (s *User) Command(program string, args ...string) *exec.Cmd {
	if found := s.Env.Programs(program); len(found) > 0 && !filepath.IsAbs(program) {
		program = found[0]
	}
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env, cmd.Dir = s.Env, s.Home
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
	seat           *User
	stdout, stderr *os.File
}

// Start starts alicectl.
func (s *User) Start(args ...string) *Job {
	s.tb.Helper()
	return s.StartCommand(s.Command("alicectl", args...))
}

// StartCommand starts a command whose output can be read while it runs.
func (s *User) StartCommand(cmd *exec.Cmd) *Job {
	s.tb.Helper()
	job := &Job{Cmd: cmd, seat: s}
	for _, file := range []**os.File{&job.stdout, &job.stderr} {
		var err error
		*file, err = os.CreateTemp(s.Dir, "output")
		s.must(err)
	}
	job.Stdout, job.Stderr = job.stdout, job.stderr
	s.must(job.Start())
	job.stdout.Close()
	job.stderr.Close()
	return job
}

// SoFar is what the job has written.
func (j *Job) SoFar() Result {
	return Result{Stdout: j.seat.Read(j.stdout.Name()), Stderr: j.seat.Read(j.stderr.Name())}
}

// Await waits until the job has written text to either stream.
func (j *Job) Await(text string) {
	j.seat.tb.Helper()
	if !eventually(func() bool { so := j.SoFar(); return strings.Contains(so.Stdout+so.Stderr, text) }) {
		j.seat.tb.Fatalf("%v never wrote %q: %+v", j.Args, text, j.SoFar())
	}
}

// Finish waits for the job to end.
func (j *Job) Finish() Result {
	j.seat.tb.Helper()
	timer := time.AfterFunc(patience, func() { _ = j.Process.Kill() })
	_ = j.Wait() // how it ended is in ProcessState
	result := j.SoFar()
	if !timer.Stop() || strings.Contains(result.Stderr, "DATA RACE") {
		j.seat.tb.Fatalf("%v hung or raced: %+v", j.Args, result)
	}
	result.Status = proc.ExitStatus(j.ProcessState)
	return result
}

// Run runs alicectl.
func (s *User) Run(args ...string) Result {
	s.tb.Helper()
	return s.Start(args...).Finish()
}

// Must runs alicectl, and fails the test unless it succeeds.
func (s *User) Must(args ...string) Result {
	s.tb.Helper()
	result := s.Run(args...)
	if result.Status != 0 {
		s.tb.Fatalf("alicectl %q: %+v", args, result)
	}
	return result
}

// Until waits for a condition.
func (s *User) Until(what string, condition func() bool) {
	s.tb.Helper()
	if !eventually(condition) {
		s.tb.Fatalf("gave up waiting until %s", what)
	}
}

func eventually(condition func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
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

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/testenv/testuser"
)

// commandTimeout is how long a command may take before it has hung.
const commandTimeout = 5 * time.Minute

// operation is one command, and what it does to the model.
type operation struct {
	kind string
	// args are nil if the step has no command.
	args    []string
	subject *replica
	// other is a second project that it acts on, or nil.
	other *replica
	// refusals are the codes that the state of the world explains. Without a fault, any other is a violation.
	refusals []fault.Code
	// excuse, if set, explains a refusal by what the step has left.
	excuse func(result) bool

	// begin widens what is expected, before the command. end narrows it as soon as the command has ended,
	// and resolve once its work has, by reading the homes. Each runs under the model's lock, and may be nil.
	begin        func()
	end, resolve func(result)
	// perform, if set, is what the step does in place of a command.
	perform func(context.Context) error
}

func (op operation) projects() []*replica {
	if op.other == nil {
		return []*replica{op.subject}
	}
	return []*replica{op.subject, op.other}
}

// result is how a command ended.
type result struct {
	testuser.Result
	code    fault.Code
	message string
	took    time.Duration
}

// The codes of a command that has given none.
const (
	codeKilled fault.Code = "killed"
	codeHung   fault.Code = "hung"
	codeNone   fault.Code = "no code"
)

func (r result) ok() bool { return r.code == "" }

func (r result) String() string {
	if r.ok() {
		return "ok"
	}
	return strings.TrimSpace(string(r.code) + " " + r.message)
}

// execute runs a command, and tells started of its process.
func execute(ctx context.Context, cmd *exec.Cmd, started func(*os.Process)) result {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd.Args = slices.Insert(cmd.Args, 1, "--json")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return result{code: codeNone, message: err.Error()}
	}
	if started != nil {
		started(cmd.Process)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	_ = cmd.Wait() // how it ended is in ProcessState
	r := interpret(testuser.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()})
	r.took = time.Since(began)
	if ctx.Err() != nil {
		r.code = codeHung
	}
	return r
}

// interpret reads a command's end. Its status is negative if that was by a signal.
func interpret(ended testuser.Result) result {
	r := result{Result: ended}
	lines := strings.Split(strings.TrimSpace(ended.Stderr), "\n")
	last := lines[len(lines)-1]
	switch code := testuser.Field(last, "error.code"); {
	case ended.Status == 0:
	case ended.Status < 0:
		r.code = codeKilled
	case code != "":
		r.code, r.message = fault.Code(code), testuser.Field(last, "error.message")
	default:
		r.code, r.message = codeNone, ended.Stderr+ended.Stdout
	}
	return r
}

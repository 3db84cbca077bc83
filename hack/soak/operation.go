package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// commandTimeout is how long a command may take before it has hung.
const commandTimeout = 90 * time.Second

// effect is what an operation does to its target's Runtime.
type effect int

const (
	leavesAlone effect = iota
	starts
	stops
	restarts
	// pauses restarts one that runs, and leaves one that does not.
	pauses
	// moves stops one that runs, and starts it again if the move fails before the project is retired.
	moves
)

func (e effect) mayStart() bool { return e == starts || e == restarts || e == pauses || e == moves }
func (e effect) acts() bool     { return e != leavesAlone }

// operation is one command, and what it promises.
type operation struct {
	kind   string
	origin string
	door   channel
	args   []string
	// target has only a site if the operation is about a machine.
	target project
	// id is given as --operation-id, unless it is "".
	id string
	// journaled says that the operation is done once for its id.
	journaled bool

	writes facts
	effect effect
	// arrival is the home that it makes, if it is a transfer or a restore.
	arrival *arrival
	// archive is the file that it writes, if it is a backup.
	archive string
	// allowedCodes are the refusals that the state of the world explains. Without a fault, any other is a violation.
	allowedCodes []fault.Code
	// mayFail excuses any refusal: the journal may hold a failure, or a rival may have changed the world.
	mayFail bool
	// repeats says that it has been sent before, and replays that the journal had it then.
	repeats, replays bool

	// perform, if set, takes the place of running args to their end.
	perform func(context.Context, *result)
}

// arrival is a home that is made from another, or from a backup.
type arrival struct {
	from, to project
	// contents is what a backup may hold. A transfer has none, and brings what its source holds.
	contents []map[string]string
	// settings are the facts before and after the backup, of which it holds those of its project.
	settings []facts
}

func (op operation) commandLine() []string {
	args := slices.Insert(slices.Clone(op.args), 0, "--json")
	if op.id != "" {
		args = append(args, "--operation-id", op.id)
	}
	return args
}

// sites are those whose agents the operation uses.
func (op operation) sites() []string {
	if op.arrival != nil && op.arrival.to.site != op.target.site {
		return []string{op.target.site, op.arrival.to.site}
	}
	return []string{op.target.site}
}

// outcome is what the user was told.
type outcome string

const (
	acknowledged outcome = "ok"
	// refused promises that nothing was changed.
	refused outcome = "refused"
	unknown outcome = "unknown"
	// garbled is a hang, a crash, or a failure without a code.
	garbled outcome = "garbled"
)

// result is an operation that is running or has ended.
type result struct {
	operation
	process atomic.Pointer[os.Process]

	outcome outcome
	code    fault.Code
	message string
	took    time.Duration
	// journalID is the id that the command reported.
	journalID string
	// status is what the command status answered.
	status *api.Status
	// archived says that the backup's file exists.
	archived bool
}

func (w *world) execute(ctx context.Context, r *result) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	defer func(began time.Time) { r.took = time.Since(began) }(time.Now())
	if r.perform != nil {
		r.perform(ctx, r)
		return
	}
	var stdout, stderr bytes.Buffer
	cmd := w.command(r.origin, r.door, r.commandLine()...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, commandTimeout
	if err := cmd.Start(); err != nil {
		r.outcome, r.message = garbled, err.Error()
		return
	}
	r.process.Store(cmd.Process)
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	_ = cmd.Wait() // how it ended is in ProcessState
	if ctx.Err() != nil {
		r.outcome, r.message = garbled, "it did not end: "+stderr.String()
		return
	}
	r.interpret(cmd.ProcessState.ExitCode(), stdout.Bytes(), stderr.Bytes())
	if r.archive != "" {
		_, err := os.Stat(r.archive)
		r.archived = err == nil
	}
}

// interpret reads how a command ended. The status is negative if that was by a signal.
func (r *result) interpret(status int, stdout, stderr []byte) {
	var answer struct {
		Result struct {
			OperationID string
			Status      *api.Status
		}
		Error fault.Error
	}
	switch lines := bytes.Split(bytes.TrimSpace(stderr), []byte("\n")); {
	case status < 0:
		r.outcome, r.code = unknown, "killed"
	case status == 0 && json.Unmarshal(stdout, &answer) == nil:
		r.outcome, r.journalID = acknowledged, answer.Result.OperationID
		if r.kind == kindStatus {
			r.status = answer.Result.Status
		}
	case status != 0 && json.Unmarshal(lines[len(lines)-1], &answer) == nil && answer.Error.Code != "":
		r.outcome, r.code, r.message = refused, answer.Error.Code, answer.Error.Message
		if r.leavesOutcomeOpen() {
			r.outcome = unknown
		}
	default:
		r.outcome, r.message = garbled, strings.TrimSpace(cmp.Or(string(stderr), string(stdout)))
	}
}

// leavesOutcomeOpen reports whether a failure may have come after the change.
func (r *result) leavesOutcomeOpen() bool {
	// A transfer, a backup and a restore are finished by sending them again.
	return r.code == fault.CodeOutcomeUnknown || r.code == fault.CodeCancelled || r.arrival != nil || r.archive != ""
}

func (r *result) idInJournal() string { return cmp.Or(r.id, r.journalID) }

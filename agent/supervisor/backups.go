package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/probe"
	"alicectl/probe/format"
	"alicectl/registry"
)

// BackupRole makes one scheduled backup. It is a process of its own, so that its memory goes when it ends, and it can be killed if it sticks.
const BackupRole = "backup"

const (
	// scheduleInterval is how often the schedule is read. It goes by the wall clock, which a timer would not after a sleep.
	scheduleInterval = 2 * time.Second
	longestBackup    = 12 * time.Hour
	// backupExitWait is how long a backup that is told to end has to remove its locks.
	backupExitWait = 3 * time.Second
	backupNiceness = 10
)

// BackupJob is the standard input of BackupRole. Its output is a *fault.Error.
type BackupJob struct {
	Selection api.Selection `json:"selection"`
	// Check asks for the backup to be read back.
	Check bool `json:"check"`
}

// backupWorker runs the project's schedule.
type backupWorker struct {
	*supervisor
	backups backuplog.Log
	// runs are kept here too, since the disk may be too full for them.
	runs backuplog.Runs
	// awakeSince is when the worker began, or the machine woke. A catch-up has its grace from then.
	awakeSince, lookedAt time.Time
}

func (s *supervisor) runBackups(ctx context.Context) {
	w := backupWorker{supervisor: s, backups: backuplog.Of(s.project.machine.StateDir, registry.ProjectID(s.project.selection.Home))}
	for probe.Pause(ctx, scheduleInterval) == nil {
		now := time.Now().Round(0)
		if schedule := w.look(ctx, now); schedule != nil && !schedule.NextAt(w.runs, now).After(now) {
			w.attempt(ctx, schedule, now)
		}
	}
}

// look reads the schedule, and opens or clears the incident.
func (w *backupWorker) look(ctx context.Context, now time.Time) *backuplog.Schedule {
	if now.Sub(w.lookedAt).Abs() > backuplog.Grace/2 {
		w.awakeSince = now
	}
	w.lookedAt = now
	schedule, err := w.backups.Schedule()
	var found *problem
	switch {
	case err != nil:
		found = &problem{kind: api.IncidentBackup, text: err.Error(), done: "nothing; no backups are made", next: backupActions()}
	case schedule != nil:
		if !w.runs.SetAt.Equal(schedule.SetAt) {
			w.runs = w.backups.Runs(schedule)
		}
		found = backupProblem(w.runs, schedule.OwedAt(w.runs, now), w.awakeSince, now)
	}
	switch {
	case found != nil:
		w.reporter.raise(ctx, *found)
	case schedule == nil || !w.runs.GoodAt.IsZero(): // a new schedule has mended nothing until it has made a backup
		w.reporter.clear(ctx, api.IncidentBackup)
	}
	return schedule
}

func backupActions() []fault.Action {
	return []fault.Action{fault.OnProject("project", "backups"), fault.OnProject("history", "--since", "24h")}
}

// backupProblem is nil if all is well. Having to give way to another backup of the project is no failure.
func backupProblem(runs backuplog.Runs, owedAt, awakeSince, now time.Time) *problem {
	p := &problem{kind: api.IncidentBackup, next: backupActions(), done: "the supervisor will try again; trading is not affected"}
	switch {
	case runs.Failure != nil && runs.Failure.Code != api.CodeConflict:
		p.text = "the scheduled backup failed: " + runs.Failure.Message
	case min(now.Sub(owedAt), now.Sub(awakeSince)) > backuplog.Grace:
		p.text = "the backup that was due at " + format.Time(owedAt.UTC()) + " is overdue: it has not finished"
		p.done = "nothing yet; trading is not affected"
	default:
		return nil
	}
	return p
}

// attempt goes on looking while the backup runs, and ends it if the schedule is changed.
func (w *backupWorker) attempt(ctx context.Context, schedule *backuplog.Schedule, began time.Time) {
	running, stop := context.WithTimeout(ctx, longestBackup)
	defer stop()
	job := BackupJob{Selection: w.project.selection, Check: w.runs.NeedsCheck(began)}
	ended := make(chan *fault.Error, 1)
	go func() { ended <- w.runChild(running, job) }()
	for {
		select {
		case failure := <-ended:
			if failure != nil && ctx.Err() != nil {
				return // the next supervisor catches up
			}
			if failure != nil && running.Err() != nil {
				failure = fault.Errorf(fault.CodeTimedOut, "it had not finished after %d hours, and was ended", longestBackup/time.Hour)
			}
			w.runs = w.runs.After(began.UTC(), failure)
			_ = w.backups.SaveRuns(w.runs) // without them, a status is behind and the next supervisor backs up early
			w.look(ctx, time.Now().Round(0))
			return
		case <-ctx.Done():
			awaitEnd(ended)
			return
		case <-time.After(scheduleInterval):
			if now := w.look(ctx, time.Now().Round(0)); now == nil || !now.SetAt.Equal(schedule.SetAt) {
				stop()
				awaitEnd(ended)
				return
			}
		}
	}
}

// awaitEnd gives up on a process that even SIGKILL does not end, as on a disk that hangs. Its goroutine ends when it does.
func awaitEnd(ended <-chan *fault.Error) {
	select {
	case <-ended: //nolint:errcheck // it was stopped, so how it ended says nothing
	case <-time.After(backupExitWait + time.Second):
	}
}

func (w *backupWorker) runChild(ctx context.Context, job BackupJob) (failure *fault.Error) {
	input, _ := json.Marshal(job) // it has only strings and booleans
	var output bytes.Buffer
	machine := w.project.machine
	cmd := exec.CommandContext(ctx, machine.Executable, api.RoleFlag, BackupRole)
	cmd.Env, cmd.Stdin, cmd.Stdout = machine.Environ, bytes.NewReader(input), &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, backupExitWait
	err := cmd.Start()
	if err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, backupNiceness) // trading comes first, where that is allowed
		err = cmd.Wait()
	}
	if err == nil {
		err = json.Unmarshal(output.Bytes(), &failure)
	}
	if err != nil {
		return fault.Errorf(fault.CodeFailed, "its process failed: %v", err)
	}
	return failure
}

package workbench

import (
	"context"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

// How much of what an agent reports a task keeps.
const keptStages, keptNotices = 50, 5

// taskFunc runs in a worker, and sums up its result in a phrase.
type taskFunc func(ctx context.Context, watch api.Watcher) (outcome string, err error)

// cancelMode is what Esc does while a task runs.
type cancelMode int

const (
	// cannotCancel is for a change, which runs to its end once accepted.
	cannotCancel cancelMode = iota
	// abandon closes the dialog at once. It is for a task that only reads.
	abandon
	// interrupt cancels the work, and waits to show how it ended.
	interrupt
)

// task is work that the user asked for, and waits for.
type task struct {
	title  string
	target origin.Target
	work   taskFunc
	onEsc  cancelMode
	// changes are the machines whose earlier readings are out of date afterwards.
	changes []origin.Machine
	// heading, if set, replaces the dialog's usual heading. note is shown while the task runs.
	heading, note string
	// done, if set, is called after success, and back when the user closes a failure.
	done, back func()
	// showResult, if set, replaces the notice that sums up a success.
	showResult func(notices []string)
	// onFailure, if set, are the buttons after a failure, in place of "try again" and "go back".
	onFailure []binding
}

// runTask opens a dialog that shows the task's progress, and that takes all input until it ends.
func (u *ui) runTask(t task) {
	ctx, cancel := context.WithCancel(u.workers.ctx)
	d := &taskDialog{task: t, began: time.Now(), animated: u.term.motion, formatCommands: u.FormatCommands}
	d.cancel = func() {
		d.cancelled = true
		cancel()
		if t.onEsc == abandon {
			u.finishTask(d, "", context.Canceled)
		}
	}
	if d.onFailure == nil {
		back := closeOn("Esc", "go back")
		if t.back != nil {
			back = closeThen("Esc", "go back", t.back)
		}
		d.onFailure = []binding{closeThen("Enter", "try again", func() { u.runTask(t) }), back}
	}
	u.conn.lastTask = d
	u.openDialog(d)
	request(u.workers.ctx, u.workers, func(context.Context) (string, error) {
		defer cancel()
		return t.work(ctx, func(event api.Event) {
			at := time.Now()
			u.workers.post(func() { d.record(event, at) })
		})
	}, func(outcome string, err error) { u.finishTask(d, outcome, err) })
}

func (u *ui) finishTask(d *taskDialog, outcome string, err error) {
	if !d.ended.IsZero() { // it was abandoned
		return
	}
	d.ended = time.Now()
	for _, machine := range d.changes {
		u.fleet.invalidate(machine)
	}
	if len(d.changes) == 0 {
		u.fleet.reread(d.target.Machine.Key)
	}
	if err != nil {
		d.failure = fault.Explain(err)
		return
	}
	u.closeDialog(d)
	switch {
	case d.showResult != nil:
		d.showResult(d.allNotices())
	case len(d.important) > 0:
		u.showOutcome(d.title, outcome, d.allNotices())
	case len(d.notices) > 0:
		u.notify(canvas.Warn, outcome+"; "+strings.Join(d.notices, "; "))
	default:
		u.notify(canvas.Good, outcome+" ("+preciseDuration(d.ended.Sub(d.began))+")")
	}
	u.syncTunnel()
	if d.done != nil {
		d.done()
	}
}

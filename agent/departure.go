package agent

import (
	"cmp"
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/lifecycle"
	"alicectl/agent/transfer"
)

// departure is the source's side of one attempt at a transfer.
type departure struct {
	*Agent
	params  api.SendParams
	source  transfer.Source
	runtime *lifecycle.Runtime
	watch   api.Watcher

	sender *transfer.Sender
	// stays is as in api.HomeScan.
	stays bool
	sent  api.Sent
}

func (a *Agent) send(ctx context.Context, params api.SendParams, watch api.Watcher) (api.Sent, error) {
	source, runtime, err := a.source(ctx, params.ScanParams, watch)
	if err != nil {
		return api.Sent{}, err
	}
	source.Unmeasured = true
	d := &departure{Agent: a, params: params, source: source, runtime: runtime, watch: watch}
	subject := a.subject(ctx, params.Selection, "project transfer to "+params.To.String())
	err = a.recorded(ctx, params.Operation, subject, watch, func() (string, error) {
		err := transfer.Piped(ctx, watch, func(pipe *api.Striped) error {
			if params.StopSource && d.isRunning(ctx) {
				return d.sendRunning(ctx, pipe)
			}
			return d.sendStopped(ctx, pipe)
		})
		if d.sent.Retired {
			return "sent, and retired", err
		}
		return "sent", err
	})
	return d.sent, err
}

func (d *departure) key() string { return d.source.Project.Key }

func (d *departure) isRunning(ctx context.Context) bool {
	return d.runtime.Observe(ctx, 0).Status.Class != api.ClassAbsent
}

func (d *departure) sendStopped(ctx context.Context, pipe *api.Striped) error {
	return d.runtime.WhileStopped(ctx, "it cannot be transferred", func(home.Home) error {
		d.readInheritance(ctx) // it may have changed before the home was held
		if d.sender == nil {
			if err := d.open(ctx, pipe); err != nil {
				return err
			}
		}
		return d.finish(ctx)
	})
}

// sendRunning stops the project only for what has changed during the copy, and brings it back unless it has moved.
func (d *departure) sendRunning(ctx context.Context, pipe *api.Striped) error {
	if err := d.runtime.CheckPause(ctx); err != nil {
		return err
	}
	if err := d.open(ctx, pipe); err != nil {
		return err
	}
	d.watch.Stage("copying project %s while it runs", d.key())
	if err := d.sender.CopyRunning(ctx); err != nil {
		return err
	}
	if !d.isRunning(ctx) {
		d.sent.StoppedByOther = true
		return d.sendStopped(ctx, pipe)
	}
	d.source.Inheritance = d.runtime.Inheritance(ctx)
	after, err := d.runtime.HandOver(ctx, "a transfer", d.params.Idle, func() (gone bool, err error) {
		d.watch.Stage("sending what has changed")
		d.readInheritance(ctx)
		err = d.finish(ctx)
		if err != nil {
			pipe.Close() // the destination need not wait for the start
		}
		return d.sent.Retired || (err == nil && !d.stays), err
	})
	d.sent.Stopped, d.sent.Resumed, d.sent.StoppedByOther = after.Stopped, after.Resumed, after.Overruled
	switch {
	case after.ResumeErr != nil && err != nil:
		return fault.Wrap(after.ResumeErr, "the transfer failed (%v)", err)
	case after.ResumeErr != nil:
		d.sent.ResumeError = fault.AsError(after.ResumeErr)
	case after.Resumed && err != nil:
		d.watch.Notice(fault.Advice{}, "project %s was stopped for the transfer, and is running again", d.key())
	}
	return err
}

// readInheritance keeps the limits that could be read only while the project ran.
func (d *departure) readInheritance(ctx context.Context) {
	before, now := d.source.Inheritance, d.runtime.Inheritance(ctx)
	if now.Mode.Above(before.Mode) {
		now.Mode = before.Mode
	}
	now.TimeZone = cmp.Or(now.TimeZone, before.TimeZone)
	d.source.Inheritance = now
}

func (d *departure) open(ctx context.Context, pipe *api.Striped) error {
	pack, err := d.source.Scan(ctx)
	if err != nil {
		return err
	}
	if err := pack.Expect(d.params.Digest); err != nil {
		return err
	}
	if err := d.checkOnlyCopy(ctx, &pack.HomeScan); err != nil {
		return err
	}
	d.stays = pack.HomeScan.Stays
	d.sender, err = pack.Open(pipe)
	return err
}

// checkOnlyCopy fails if another transfer or a promotion has retired the project since the plan.
func (d *departure) checkOnlyCopy(ctx context.Context, scan *api.HomeScan) error {
	if err := d.readRetirement(ctx, d.params.Selection, scan); err != nil {
		return err
	}
	if blocker := scan.SecondCopy(d.params.TransferID); blocker != nil && !d.params.Repeat {
		return blocker
	}
	return nil
}

// finish runs while nothing else writes to the home, and retires its project before the copy is published.
func (d *departure) finish(ctx context.Context) error {
	err := d.sender.Finish(ctx, d.source.Inheritance, func(scan api.HomeScan) error { return d.handOver(ctx, scan) })
	if d.sent.Retired && err == nil {
		_ = d.runtime.Desired().FinishRetirement() // a record that stays only lets this same transfer be run again
	}
	return err
}

func (d *departure) handOver(ctx context.Context, scan api.HomeScan) error {
	// A lower mode is never refused, so it may have been set during the copy.
	mode := d.source.Inheritance.Mode
	if now := d.runtime.Inheritance(ctx).Mode; mode.Above(now) {
		return fault.Errorf(api.CodeSourceChanged, "the mode of project %s was lowered to %s during the transfer", d.key(), now).
			WithHint("run the same command again; the copy then has that mode")
	}
	// An account may have been added since the plan.
	if d.params.Packing.KeepSource || scan.Credentials.Broker.Count == 0 {
		return nil
	}
	if err := d.checkOnlyCopy(ctx, &scan); err != nil {
		return err
	}
	store := d.runtime.Desired()
	err := store.BeginRetirement(d.params.TransferID)
	if err == nil {
		err = d.retire(context.WithoutCancel(ctx), d.runtime, api.Retirement{To: d.params.To}, mode, d.watch)
	}
	if err == nil {
		d.sent.Retired = true
		return nil
	}
	if !scan.Retired {
		_ = store.UndoRetirement() // if half of it stays, the start that follows says so
	}
	return fault.Wrap(err, "project %s could not be retired, so its copy was not published", d.key())
}

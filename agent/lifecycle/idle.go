package lifecycle

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/trading"
	"alicectl/probe"
	"alicectl/probe/format"
	"alicectl/registry/file"
)

const (
	// idleInterval is how often a busy Runtime is asked again.
	idleInterval = 250 * time.Millisecond
	// saveOrdersLimit is the longest that a stop is put off to save the orders that it drops.
	saveOrdersLimit = time.Second
	// keptOrderFiles is how many files of dropped orders are kept for one project.
	keptOrderFiles = 100
)

// awaitIdle waits before a planned stop until the Runtime has no staged or pending order and no running task.
// It holds no lock, so that a down can overtake it. An unhealthy Runtime is not waited for.
func (r *Runtime) awaitIdle(ctx context.Context, idle api.Idle) error {
	if idle.Interrupt {
		return nil
	}
	waited, err := r.pollUntilIdle(ctx, idle)
	if err != nil || !waited {
		return err
	}
	// The orders may have gone because of a down, which records its stop only when it has finished.
	class := r.Observe(ctx, 0).Status.Class
	if class == api.ClassStopping || class == api.ClassAbsent {
		return fault.Errorf(fault.CodeCancelled, "project %s stopped while this command waited for it to be idle", r.launch.Key.Value)
	}
	return nil
}

func (r *Runtime) pollUntilIdle(ctx context.Context, idle api.Idle) (waited bool, err error) {
	began := time.Now()
	for announced := ""; ; {
		alice, answers := r.alice(r.Observe(ctx, 0))
		if !answers {
			return announced != "", ctx.Err()
		}
		reading := alice.Read(ctx)
		if reading.State == api.TradingDown {
			r.recordEvents(ctx, sawTrading(reading))
		}
		work := unfinishedWork(reading)
		switch {
		case work == "" || ctx.Err() != nil:
			return announced != "", ctx.Err()
		case time.Since(began) >= idle.Limit() || reading.Detail == trading.ErrLoginRequired.Error():
			return true, fault.Errorf(fault.CodeNotIdle, "project %s is not idle: %s", r.launch.Key.Value, work).
				WithHint("nothing was changed; finish that work in OpenAlice, wait longer with --idle-wait, or drop it with --interrupt")
		case work != announced:
			announced = work
			r.watch.Stage("waiting up to %s for the project to be idle: %s", idle.Limit(), work)
		}
		if err := probe.Pause(ctx, idleInterval); err != nil {
			return true, err
		}
	}
}

// unfinishedWork is what a stop would drop, in words, or "". What cannot be read is never taken for idle.
func unfinishedWork(t api.Trading) string {
	switch {
	case t.State == api.TradingDown:
		return "" // its orders are lost already, and a stop is the remedy
	case t.StagedOrders == nil || t.PendingOrders == nil:
		return "its orders cannot be read (" + t.Detail + ")"
	case t.RunningTasks == nil:
		return "its running tasks cannot be read"
	}
	work := describeOrders(*t.StagedOrders, *t.PendingOrders)
	if *t.RunningTasks > 0 {
		work = append(work, format.Count(*t.RunningTasks, "task")+" running")
	}
	return strings.Join(work, ", ")
}

func describeOrders(staged, pending int) []string {
	var parts []string
	if staged > 0 {
		parts = append(parts, format.Count(staged, "order")+" staged")
	}
	if pending > 0 {
		parts = append(parts, format.Count(pending, "order")+" awaiting approval")
	}
	return parts
}

// SaveDroppedOrders is for a Runtime that is about to be ended without a stop request, as by Ctrl+C.
func (r *Runtime) SaveDroppedOrders(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	r.saveDroppedOrders(ctx, r.Observe(ctx, saveOrdersLimit/2))
}

// saveDroppedOrders comes just before UTA is stopped, which forgets its staged and pending orders.
// It says how many there are, and keeps them in a private file. It never fails the stop.
func (r *Runtime) saveDroppedOrders(ctx context.Context, seen Observation) {
	alice, answers := r.alice(seen)
	// A UTA that has died has no orders left.
	if !answers || (seen.Status.Provider.Kind.IsOpenAlice() && !seen.utaAlive()) {
		// Without the Guardian's answer, UTA's pid is not known.
		mayHaveUTA := seen.utaAlive() || (!seen.HasGuardian() && seen.Status.Class != api.ClassAbsent && r.hasAccounts())
		if mayHaveUTA && seen.Status.Class != api.ClassStopping {
			r.watch.Important(fault.Advice{}, "any staged or pending orders are dropped; the Runtime does not answer, so they cannot be counted")
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, saveOrdersLimit)
	defer cancel()
	wallets, err := alice.Wallets(ctx)
	if err != nil {
		if mode, _, _ := alice.Mode(ctx); mode.Value != api.TradingLite {
			r.watch.Important(fault.Advice{}, "any staged or pending orders are dropped, and not all could be counted: %v", err)
		}
	}
	if len(wallets) == 0 {
		return
	}
	dropped := strings.Join(describeOrders(trading.CountOrders(wallets)), " and ")
	path, err := r.writeDroppedOrders(wallets)
	if err != nil {
		r.watch.Important(fault.Advice{}, "dropping %s, which could not be saved: %v", dropped, err)
		return
	}
	r.watch.Important(fault.Advice{Hint: "they are saved in " + path + "; an order that was being sent may have reached the broker"},
		"dropping %s", dropped)
}

// hasAccounts is also true if the home's broker accounts cannot be read.
func (r *Runtime) hasAccounts() bool {
	accounts, err := trading.StoredAccounts(r.home)
	return err != nil || len(accounts) > 0
}

func (r *Runtime) writeDroppedOrders(wallets []trading.Wallet) (string, error) {
	data, err := json.MarshalIndent(wallets, "", "  ")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(r.machine.StateDir, "dropped-orders", r.launch.ID)
	earlier, _ := os.ReadDir(dir) // by name, which is by time
	for _, entry := range earlier[:max(0, len(earlier)+1-keptOrderFiles)] {
		_ = os.Remove(filepath.Join(dir, entry.Name())) // the next save tries again
	}
	path := filepath.Join(dir, time.Now().UTC().Format("20060102T150405.000Z")+".json")
	return path, file.Write(path, append(data, '\n'))
}

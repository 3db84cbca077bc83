package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/events"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/agent/trading"
	"alicectl/probe"
)

// startSlack covers the error in a process's start time, which the system gives from the second of its boot.
const startSlack = 2 * time.Second

const ledgerAdvice = "compare the ledger with the orders at the broker"

// mendLedgers must come before a UTA starts, which would take a torn ledger for an empty one. earlier has contents by path, and may be nil.
func (r *Runtime) mendLedgers(ctx context.Context, earlier map[string]trading.Content) (err error) {
	for _, ledger := range trading.Ledgers(r.home) {
		if content := ledger.Read(); content.IsTorn() {
			err = errors.Join(err, r.mendLedger(ctx, ledger, content, earlier[ledger.Path]))
		}
	}
	return err
}

func (r *Runtime) mendLedger(ctx context.Context, ledger trading.Ledger, torn, earlier trading.Content) error {
	mended, err := ledger.Mend(torn, earlier)
	if fault.CodeOf(err) == api.CodeChanged { // it was only being written, or another process has mended it
		return nil
	}
	if err != nil {
		return fault.Wrap(err, "the trade ledger of account %s is torn, and cannot be mended; OpenAlice would start with none of its trades", ledger.Account)
	}
	done := fmt.Sprintf("its whole entries (%d) were put back, and the torn file is kept as %s; any later order is not in it", mended.Entries, mended.Kept)
	if mended.Entries == 0 {
		done = fmt.Sprintf("it had no whole entry, and is kept as %s; project restore --replace takes the ledger of a backup "+
			"until the next order begins a new one", mended.Kept)
	}
	r.tellOfLedger(ctx, "OpenAlice left the trade ledger of account "+ledger.Account+" half written", done)
	return nil
}

// tellOfLedger tells whoever ran the command, the history, and the machine's alerts.
func (r *Runtime) tellOfLedger(ctx context.Context, problem, done string) {
	problem, done = control.CleanDetail(problem, r.Secrets()), control.CleanDetail(done, r.Secrets())
	r.watch.Important(fault.Advice{Hint: ledgerAdvice}, "%s; %s", problem, done)
	r.saveEvents(ctx, func(_ context.Context, tracker *events.Tracker) { tracker.LedgerDamaged(problem + "; " + done) })
	id := "ledger-" + strings.ToLower(rand.Text()[:12])
	alerts.In(r.machine.StateDir).Post(ctx, api.Alert{
		ID: id, Phase: api.AlertOnce, Project: r.launch.Key.Value,
		Incident: api.Incident{
			ID: id, Kind: api.IncidentLedger, OpenedAt: time.Now().UTC(), Problem: problem + ": " + ledgerAdvice, Done: done,
			Next: []fault.Action{fault.OnProject("doctor")},
		},
	})
}

// protectLedgers comes before something that ends UTA, and mend after it. A ledger that this tears then loses only the order that was being written.
func (r *Runtime) protectLedgers(seen Observation) (mend func(context.Context)) {
	// What a release on probation has spoilt goes back to the update's snapshot.
	if !r.canTrade(seen.Status.Provider.Kind) || provider.IsOnProbation(seen.Locks[0].Process.Environ()) {
		return func(context.Context) {}
	}
	earlier := map[string]trading.Content{}
	for _, ledger := range trading.Ledgers(r.home) {
		earlier[ledger.Path] = ledger.Read()
	}
	return func(ctx context.Context) {
		if err := r.mendLedgers(ctx, earlier); err != nil {
			r.warn(err) // the next start tries again, and is refused if that fails
		}
	}
}

// protectLedgersOfRestart is protectLedgers for a UTA that its Guardian is about to replace. It mends as soon as that
// one has ended, while the next is still loading. done waits for it, unless the old one still runs.
func (r *Runtime) protectLedgersOfRestart(ctx context.Context, seen Observation) (done func()) {
	uta, runs := proc.Find(seen.Status.ComponentDetail.UTA.PID)
	mend := r.protectLedgers(seen)
	if !runs {
		mend(ctx)
		return func() {}
	}
	waiting, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if probe.Until(waiting, func() bool { return !uta.Alive() }) == nil {
			mend(ctx)
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}

// requestUTARestart is for a UTA that is dead or frozen.
func (r *Runtime) requestUTARestart(ctx context.Context) error {
	if err := r.mendLedgers(ctx, nil); err != nil {
		return err
	}
	return trading.RequestUTARestart(r.home)
}

// MendLedger is for a supervisor that has found a ledger torn, and not being written. A UTA that
// has started since the tear holds none of its entries, and would overwrite them, so it is replaced.
func (r *Runtime) MendLedger(ctx context.Context, records service.Records, ledger trading.Ledger) error {
	unlock, err := r.lockToMend(ctx, records)
	if err != nil {
		return err
	}
	defer unlock()
	content := ledger.Read()
	if !content.IsTorn() {
		return nil
	}
	if err := r.mendLedger(ctx, ledger, content, nil); err != nil {
		return r.Redacted(err)
	}
	uta, runs := proc.Find(r.Observe(ctx, 0).Status.ComponentDetail.UTA.PID)
	if !runs || uta.Started.Add(startSlack).Before(ledger.Info().ModTime()) {
		return nil
	}
	r.RecordAction(ctx, "restarted UTA: it had started with a torn ledger")
	return trading.RequestUTARestart(r.home)
}

// TellOfLostLedger is for a ledger that OpenAlice has begun again, before anything of ours could mend it.
func (r *Runtime) TellOfLostLedger(ctx context.Context, account string) {
	r.tellOfLedger(ctx, "the trade ledger of account "+account+" has lost its earlier entries, as when OpenAlice starts with a torn one",
		"nothing; only a backup has them now")
}

package lifecycle

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/trading"
	"alicectl/probe"
	"alicectl/probe/health"
)

// alice is the Web API of a running Runtime that can trade. A command may be a wrapper around OpenAlice.
func (r *Runtime) alice(seen Observation) (trading.Alice, bool) {
	status := seen.Status
	process, _ := seen.alice()
	alice := trading.Alice{Web: status.Endpoints.Web, Home: r.home, Environ: process.Environ()}
	return alice, status.Class == api.ClassRunning && alice.Web != "" && r.canTrade(status.Provider.Kind)
}

func (r *Runtime) canTrade(kind api.ProviderKind) bool {
	return kind != api.ProviderBuiltin && (kind != api.ProviderCommand || r.home.OpenAliceMark() != "")
}

// readTrading says what the project does at its brokers. It takes at most two seconds.
func (r *Runtime) readTrading(ctx context.Context, seen Observation) *api.Trading {
	status := seen.Status
	var result api.Trading
	switch alice, answers := r.alice(seen); {
	case answers:
		result = alice.Read(ctx)
		if result.State == api.TradingDown && status.Components.UTA == api.ComponentStarting {
			result.State, result.Detail = api.TradingStateUnknown, "UTA, the trading service, is starting"
		}
	case seen.shouldTrade:
		result = trading.NotRead(r.home, r.NextMode(), api.TradingDown, "the project has crashed")
	case status.Class == api.ClassAbsent:
		result = trading.NotRead(r.home, r.NextMode(), api.TradingOff, "")
	case !r.canTrade(status.Provider.Kind):
		mode := trading.Mode{Value: api.TradingLite, Source: api.ModeFromProduct, SetBy: "provider " + string(status.Provider.Kind)}
		result = trading.NotRead(r.home, mode, api.TradingOff, "")
	default:
		unknown := trading.Mode{Value: api.TradingUnknown}
		why := "the Runtime is " + health.State(status.Class).Word() + ", so it cannot be asked"
		result = trading.NotRead(r.home, unknown, api.TradingStateUnknown, why)
	}
	r.addRole(&result)
	result.Detail = control.CleanDetail(result.Detail, r.Secrets())
	return &result
}

// withTrading completes the status of a Runtime that a start has found or made ready.
// It waits for a UTA that is still starting, and says if the project does not trade as it should.
func (r *Runtime) withTrading(ctx context.Context, status api.Status) api.Status {
	seen := Observation{Status: status, Locks: r.locks.InspectAll()}
	waiting, cancel := context.WithTimeout(ctx, api.UTAWait)
	defer cancel()
	if status.Components.UTA == api.ComponentStarting {
		r.watch.Stage("waiting for UTA, the trading service")
		_ = probe.Until(waiting, func() bool { // the reading below tells if it has not come
			seen = r.Observe(ctx, 0)
			return seen.Status.Components.UTA != api.ComponentStarting
		})
		status.Components, status.ComponentDetail = seen.Status.Components, seen.Status.ComponentDetail
	}
	status.Trading = r.readTrading(ctx, seen)
	status.Release = r.describeRelease(seen)
	r.announceStandby(ctx, status.Trading.Role)
	status.PendingSettings, status.Guard = r.PendingSettings(), r.guard()
	correctUTA(&status)
	r.recordEvents(ctx, sawStatus(status))
	if state := status.Trading.State; state == api.TradingDown || state == api.TradingDegraded {
		r.watch.Notice(TradingAdvice(*status.Trading), "trading is %s: %s", state, status.Trading.Detail)
	}
	return status
}

// correctUTA overrules a Guardian that probes UTA only at its start, and so calls a frozen one ready and a slow one offline.
func correctUTA(status *api.Status) {
	state, reported := status.Trading.State, status.Components.UTA
	switch {
	case state == api.TradingDown && reported == api.ComponentReady:
		status.Components.UTA, status.ComponentDetail.UTA.State = api.ComponentOffline, api.ComponentOffline
	case (state == api.TradingReady || state == api.TradingDegraded) && reported == api.ComponentOffline:
		status.Components.UTA, status.ComponentDetail.UTA.State = api.ComponentReady, api.ComponentReady
		status.ComponentDetail.UTA.Detail = ""
	}
}

// TradingAdvice says how to mend trading that is down or degraded.
func TradingAdvice(t api.Trading) fault.Advice {
	logs := fault.OnProject("logs", "--level", "warn")
	switch t.State {
	case api.TradingDown:
		return fault.Advice{
			Hint: "up starts a dead UTA again, and restart replaces a frozen one",
			Next: []fault.Action{fault.OnProject("up"), fault.OnProject("restart"), logs},
		}
	case api.TradingDegraded:
		return fault.Advice{
			Hint: "check the account's keys and its broker in OpenAlice's Web UI; a missing account may lack its Broker Pack",
			Next: []fault.Action{logs},
		}
	default:
		return fault.Advice{}
	}
}

// reviveUTA starts a UTA again that has died, and returns the Runtime as it then is. One that
// only does not answer is left alone: killing it while it sends an order would leave that order unrecorded.
func (r *Runtime) reviveUTA(ctx context.Context, seen Observation) Observation {
	alice, answers := r.alice(seen)
	if !answers || seen.Status.Components.UTA == api.ComponentStarting || seen.utaAlive() || r.portConflict(ctx, seen) != nil {
		return seen
	}
	reading := alice.Read(ctx)
	if reading.State != api.TradingDown {
		return seen
	}
	r.recordEvents(ctx, sawTrading(reading))
	r.watch.Notice(fault.Advice{}, "trading was down, because UTA had stopped; starting it again")
	if err := r.requestUTARestart(ctx); err != nil {
		r.warn(fault.Wrap(err, "cannot ask the Guardian to start UTA"))
		return seen
	}
	awaitUTA(ctx, alice, "")
	if now := r.Observe(ctx, 0); now.Status.Class == api.ClassRunning {
		return now
	}
	return seen
}

// awaitUTA waits until a UTA answers that is not the run before, and reports whether one does.
func awaitUTA(ctx context.Context, alice trading.Alice, before string) bool {
	ctx, cancel := context.WithTimeout(ctx, api.UTAWait)
	defer cancel()
	return probe.Until(ctx, func() bool {
		_, run, _ := alice.Mode(ctx)
		return run != "" && run != before
	}) == nil
}

package supervisor

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
)

// The checks in this file find what a restart cannot mend, and only tell the user.

const (
	// accountGrace is how long an account may be unwell, as it is while it logs in to its broker.
	accountGrace = 15 * time.Second
	// unreadGrace is how long every reading of the accounts may fail. On a busy machine many do.
	unreadGrace = 5 * time.Minute
)

// accountWatch remembers since when the readings have shown an account that is not well, or have failed.
type accountWatch struct{ degradedSince, unreadSince time.Time }

// judge gives a problem to raise, or says that all is well, or does neither.
func (a *accountWatch) judge(reading api.Trading, at time.Time) (found *problem, well bool) {
	// The mode is unknown too if Alice herself gave no answer, as when she asks for a login.
	if reading.State == api.TradingStateUnknown && reading.Mode != api.TradingUnknown {
		a.unreadSince = cmp.Or(a.unreadSince, at)
		if at.Sub(a.unreadSince) >= unreadGrace {
			return new(unreadAccountsProblem(reading)), false
		}
		return nil, false
	}
	a.unreadSince = time.Time{}
	switch reading.State {
	case api.TradingDegraded:
		a.degradedSince = cmp.Or(a.degradedSince, at)
		if at.Sub(a.degradedSince) >= accountGrace {
			return new(accountProblem(reading)), false
		}
	case api.TradingReady, api.TradingOff:
		a.degradedSince = time.Time{}
		return nil, true
	}
	return nil, false
}

func (w *watch) checkTrading(ctx context.Context, checkup lifecycle.Checkup) {
	readAt := time.Now()
	reading, ok := checkup.Trading(ctx)
	if !ok {
		w.reporter.noteEvents(ctx, w.target.RecordEvents(ctx))
		if checkup.UTA.Sign == lifecycle.Unused { // a Runtime that has neither accounts nor Issues has taken the place of one that had
			w.reporter.clear(ctx, api.IncidentAccount, api.IncidentIssue)
		}
		return
	}
	w.reporter.noteEvents(ctx, w.target.RecordTrading(ctx, reading, readAt))
	switch found, well := w.accounts.judge(reading, readAt); {
	case found != nil:
		w.reporter.raise(ctx, *found)
	case well:
		w.reporter.clear(ctx, api.IncidentAccount)
	}
}

func (w *watch) checkIssues(ctx context.Context, checkup lifecycle.Checkup) {
	switch failing, ok := checkup.FailingIssues(ctx); {
	case !ok:
	case len(failing) > 0:
		w.reporter.raise(ctx, issuesProblem(failing))
	default:
		w.reporter.clear(ctx, api.IncidentIssue)
	}
}

func (s *supervisor) checkDisk(ctx context.Context, target *lifecycle.Runtime) {
	h, _ := target.Home() // one that is gone has no disk to measure
	switch space, err := h.Space(); {
	case err != nil:
	case space.IsLow():
		s.reporter.raise(ctx, diskProblem(h.Dir, space))
	default:
		s.reporter.clear(ctx, api.IncidentDisk)
	}
}

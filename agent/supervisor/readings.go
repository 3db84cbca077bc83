package supervisor

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
)

// The checks in this file find what a restart cannot mend, and only tell the user.

// accountGrace is how long an account may be unwell, as it is while it logs in to its broker.
const accountGrace = 15 * time.Second

func (w *watch) checkTrading(ctx context.Context, checkup lifecycle.Checkup) {
	readAt := time.Now()
	reading, ok := checkup.Trading(ctx)
	if !ok {
		w.reporter.noteEvents(ctx, w.target.RecordEvents(ctx))
		return
	}
	w.reporter.noteEvents(ctx, w.target.RecordTrading(ctx, reading, readAt))
	switch reading.State {
	case api.TradingDegraded:
		w.degradedSince = cmp.Or(w.degradedSince, readAt)
		if readAt.Sub(w.degradedSince) >= accountGrace {
			w.reporter.raise(ctx, accountProblem(reading))
		}
	case api.TradingReady, api.TradingOff:
		w.degradedSince = time.Time{}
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

func (w *watch) checkDisk(ctx context.Context) {
	h, _ := w.target.Home() // one that is gone has no disk to measure
	switch space, err := h.Space(); {
	case err != nil:
	case space.IsLow():
		w.reporter.raise(ctx, diskProblem(h.Dir, space))
	default:
		w.reporter.clear(ctx, api.IncidentDisk)
	}
}

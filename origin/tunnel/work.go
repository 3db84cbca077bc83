package tunnel

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/probe/health"
)

// Work is a connect or an operation that is under way.
type Work struct {
	op.Description
	Target origin.Target
	// Stage is the step that it has come to, or "".
	Stage string

	number int64
}

// Observe implements op.Observer. It publishes the operation as Work. The selected
// target keeps its address through a restart, and is deselected by a stop.
func (c *Controller) Observe(ctx context.Context, description op.Description, request op.Request) (api.Watcher, func(error)) {
	watch, finish := c.begin(description, request.Target, request.Watch)
	forward, _ := c.Forward()
	if description.State == "" || forward == nil || forward.target.Pair() != request.Target.Pair() {
		return watch, func(error) { finish() }
	}
	stops := description.State == health.Stopping
	if !stops {
		forward.starts.Add(1)
	}
	return watch, func(err error) {
		defer finish()
		if !stops {
			defer forward.starts.Add(-1)
		}
		// Check now, so that the State agrees with the result by the time the caller hears it.
		_ = forward.checkNow(ctx, checkRequest{stopped: stops && err == nil})
		if forward.life.Err() != nil {
			c.deselectGone(forward)
		}
	}
}

// begin publishes Work. It returns a watcher that follows its stages and passes everything on to next, and the way to end it.
func (c *Controller) begin(description op.Description, target origin.Target, next api.Watcher) (watch api.Watcher, finish func()) {
	number := c.begun.Add(1)
	c.state.Update(func(s *State) { s.Work = &Work{Description: description, Target: target, number: number} })
	replace := func(work *Work) {
		c.state.Update(func(s *State) {
			if s.Work != nil && s.Work.number == number {
				s.Work = work
			}
		})
	}
	watch = func(event api.Event) {
		if event.Kind == api.EventStage {
			replace(&Work{Description: description, Target: target, Stage: event.Text, number: number})
		}
		next.Send(event)
	}
	return watch, func() { replace(nil) }
}

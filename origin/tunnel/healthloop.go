package tunnel

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// checkRequest asks for a check now, in place of any that is under way.
type checkRequest struct {
	// pingFirst says that the link may have died unnoticed, as during a sleep.
	pingFirst bool
	// attended lets SSH ask its questions.
	attended bool
	// stopped says that the user has just stopped the Runtime, so there is no need to wait for a restart.
	stopped bool
	watch   api.Watcher
	// result is buffered, and receives the check's error.
	result chan error
}

// checkNow waits for a check that begins after the call.
func (f *Forward) checkNow(ctx context.Context, request checkRequest) error {
	request.result = make(chan error, 1)
	select {
	case f.checkRequests <- request:
	case <-f.life.Done():
		return errNoTarget()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case err := <-request.result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// healthLoop checks a forward for as long as it lives, and repairs it. Its fields belong to one round at a time.
type healthLoop struct {
	*Forward
	machines Machines
	timing   Timing
	// publish hears of each new condition, with the events that led to it.
	publish func(Attachment, []Event)

	session     Session
	tally       health.Tally
	redials     backoff.BackOff
	absentSince time.Time
	// gone is set when the attachment is over.
	gone bool
}

// run returns true if the Runtime is gone, and false if the forward was closed.
func (l *healthLoop) run() bool {
	work := func(ctx context.Context) { l.pause(ctx, l.timing.Interval, nil) }
	for {
		ctx, cancel := context.WithCancel(l.life)
		done := make(chan struct{})
		go func(work func(context.Context)) {
			defer close(done)
			work(ctx)
		}(work)
		request := checkRequest{result: make(chan error, 1)}
		select {
		case <-done:
		case request = <-l.checkRequests:
		}
		cancel()
		<-done
		work = func(ctx context.Context) { l.round(ctx, request) }
		if l.life.Err() != nil {
			request.result <- errNoTarget()
			return l.gone
		}
	}
}

// round is one check and the pause after it. A check that was cut short counts for nothing.
func (l *healthLoop) round(ctx context.Context, request checkRequest) {
	before := l.condition.Get()
	if request.pingFirst {
		l.redials.Reset() // the network may come back a moment after the laptop does
		if l.session != nil {
			l.session.DropIfSilent(ctx, l.timing.Ping)
		}
	}
	found := l.check(ctx, request, before.path)
	if ctx.Err() != nil {
		if found.path != nil && found.path != before.path {
			found.path.closeIdleConnections()
		}
		request.result <- context.Cause(ctx)
		return
	}
	pause := l.pauseAfter(found)
	l.publishResult(found, pause)
	l.gone = l.isGone(found, request.stopped)
	if l.gone {
		l.end()
	}
	request.result <- found.err
	l.pause(ctx, pause, found.err)
}

func (l *healthLoop) check(ctx context.Context, request checkRequest, open *path) checkResult {
	target := l.target
	switch machine, err := l.machines.MachineByKey(ctx, target.Machine.Key); {
	case fault.CodeOf(err) == fault.CodeUsage, err == nil && !machine.SameHost(target.Machine):
		err := fault.Errorf(fault.CodeMachineDisabled, "machine %s was removed or changed after it was selected", target.Machine.Label)
		return checkResult{err: err.WithHint("select the project again")}
	case err == nil: // if machines.json cannot be read, the machine as it was selected is used
		target.Machine = machine
	}
	if !request.attended {
		target.Machine = target.Machine.InBackground()
	}
	select {
	case <-l.sessionEnded():
		// Publish the loss now, because the redial may take long.
		l.publishResult(linkLost(target), 0)
		open = nil
	default:
	}
	return checker{machines: l.machines, limit: l.timing.Check, life: l.life, watch: request.watch}.check(ctx, target, open)
}

func (l *healthLoop) pauseAfter(found checkResult) time.Duration {
	switch {
	case found.path != nil:
		l.redials.Reset()
		return l.timing.Interval
	case origin.IsRefusal(found.err) && fault.CodeOf(found.err) != fault.CodeMachineDisabled:
		return l.timing.Refused
	case origin.IsOutage(found.err):
		return l.redials.NextBackOff()
	default: // asking again costs no login
		return min(l.redials.NextBackOff(), l.timing.Interval)
	}
}

func (l *healthLoop) isGone(found checkResult, stopped bool) bool {
	switch {
	case !found.absent() || l.starts.Load() > 0:
		l.absentSince = time.Time{}
		return false
	case l.absentSince.IsZero():
		l.absentSince = time.Now()
	}
	return stopped || time.Since(l.absentSince) >= l.timing.Absence
}

// sessionEnded is closed when the session has ended. Without a session it is never closed.
func (l *healthLoop) sessionEnded() <-chan struct{} {
	if l.session == nil {
		return nil
	}
	return l.session.Done()
}

// pause ends early if the link is lost, or if a browser is waiting and the login was not refused.
func (l *healthLoop) pause(ctx context.Context, pause time.Duration, failure error) {
	due := time.NewTimer(pause)
	defer due.Stop()
	soonest := time.NewTimer(l.timing.Nudge)
	defer soonest.Stop()
	var nudges <-chan struct{}
	for {
		select {
		case <-soonest.C:
			if !origin.IsRefusal(failure) {
				nudges = l.nudges
			}
			continue
		case <-nudges:
		case <-due.C:
		case <-l.sessionEnded():
		case <-ctx.Done():
		}
		return
	}
}

// publishResult makes a checkResult the forward's condition.
func (l *healthLoop) publishResult(found checkResult, pause time.Duration) {
	before, now := l.condition.Get(), time.Now()
	after := before
	l.session = found.session
	l.tally = l.tally.After(found.err == nil)
	after.path, after.Open = found.path, found.path != nil
	after.Health = l.tally.Level()
	after.NextCheck = now.Add(pause)
	if found.runtime != nil {
		after.Runtime, after.ReadAt = *found.runtime, now
	}
	after.RoundTrip = 0
	if found.err == nil {
		after.Issue, after.Since, after.Transport, after.RoundTrip = nil, time.Time{}, found.session.Transport(), found.roundTrip
	} else {
		after.Issue = fault.AsError(found.err)
		if before.Issue == nil {
			after.Since = now
		}
	}
	if before.path != nil && before.path != after.path {
		after.closedAt = now
		defer before.path.closeIdleConnections() // what is in flight reached the right Runtime, and may finish
	}
	l.condition.Update(func(c *condition) { *c = after })
	l.publish(after.Attachment, eventsBetween(before, after))
}

func eventsBetween(before, after condition) []Event {
	event := Event{Target: after.Target}
	switch {
	case after.path != nil && after.path != before.path:
		event.Kind, event.Text = EventRecovered, "serving again"
		if was, is := before.Runtime.Status.Endpoints.WebPort(), after.path.instance.Port; was != is {
			event.Text += fmt.Sprintf(", from port %d of %s", is, after.Target.Machine.Name())
		}
	case after.path == nil && (before.path != nil || before.Issue.Code != after.Issue.Code):
		event.Kind, event.Text, event.Advice = EventLost, after.Issue.Message, after.Issue.Advice
	case after.path == nil || after.Health == before.Health:
		return nil
	case after.Issue == nil:
		event.Kind, event.Text = EventHealth, "its checks pass again"
	default:
		event.Kind, event.Text, event.Advice = EventHealth, string(after.Health)+": "+after.Issue.Message, after.Issue.Advice
	}
	if rest, named := strings.CutPrefix(event.Text, after.Target.Pair().String()+" "); named {
		event.Text = "it " + rest // an event is shown beside its target
	}
	return []Event{event}
}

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
	// doubt says that the link may be dead without our knowing yet.
	doubt bool
	// attended lets SSH ask its questions.
	attended bool
	// stopped says that the user has just stopped the Runtime, so that its absence is no restart.
	stopped bool
	watch   api.Watcher
	// result has room for the check's.
	result chan error
}

// checkNow waits for a check that begins after the call.
func (f *Forward) checkNow(ctx context.Context, request checkRequest) error {
	request.result = make(chan error, 1)
	select {
	case f.renewals <- request:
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

// healthLoop checks a forward for as long as it lives, and mends it. Its fields belong to one round at a time.
type healthLoop struct {
	*Forward
	origin *origin.Origin
	timing Timing
	// publish hears of each new condition, with the events that led to it.
	publish func(Attachment, []Event)

	line        origin.Session
	tally       health.Tally
	redials     backoff.BackOff
	absentSince time.Time
	// gone is set when the attachment is over.
	gone bool
}

// keep returns true if the Runtime is gone, and false if the forward was closed.
func (k *healthLoop) keep() bool {
	work := func(ctx context.Context) { k.rest(ctx, k.timing.Interval, nil) }
	for {
		ctx, cancel := context.WithCancel(k.life)
		done := make(chan struct{})
		go func(work func(context.Context)) {
			defer close(done)
			work(ctx)
		}(work)
		request := checkRequest{result: make(chan error, 1)}
		select {
		case <-done:
		case request = <-k.renewals:
		}
		cancel()
		<-done
		if work = func(ctx context.Context) { k.round(ctx, request) }; k.life.Err() != nil {
			request.result <- errNoTarget()
			return k.gone
		}
	}
}

// round is one check and the pause after it. A check that was cut short counts for nothing.
func (k *healthLoop) round(ctx context.Context, request checkRequest) {
	before := k.condition.Get()
	if request.doubt {
		k.redials.Reset() // the network may come back a moment after the laptop does
		if k.line != (origin.Session{}) {
			k.line.DropIfSilent(ctx, k.timing.Ping)
		}
	}
	found := k.examine(ctx, request, before.path)
	if ctx.Err() != nil {
		if found.path != nil && found.path != before.path {
			found.path.transport.CloseIdleConnections()
		}
		request.result <- context.Cause(ctx)
		return
	}
	pause := k.pauseAfter(found)
	k.adopt(found, pause)
	if k.gone = k.isGone(found, request.stopped); k.gone {
		k.end()
	}
	request.result <- found.err
	k.rest(ctx, pause, found.err)
}

func (k *healthLoop) examine(ctx context.Context, request checkRequest, open *path) finding {
	target := k.target
	switch machine, err := k.origin.MachineByKey(ctx, target.Machine.Key); {
	case fault.CodeOf(err) == fault.CodeUsage, err == nil && !machine.SameHost(target.Machine):
		return finding{err: fault.Errorf(fault.CodeMachineDisabled, "machine %s is no longer registered as it was when it was selected", target.Machine.Label).
			WithHint("select the project again")}
	case err == nil: // a file that cannot be read is no reason to cut the user off
		target.Machine = machine
	}
	if !request.attended {
		target.Machine = target.Machine.Unattended()
	}
	select {
	case <-k.line.Done():
		// Said before the redial, which may take long.
		k.adopt(linkLost(target), 0)
		open = nil
	default:
	}
	return examiner{origin: k.origin, limit: k.timing.Check, life: k.life, watch: request.watch}.check(ctx, target, open)
}

func (k *healthLoop) pauseAfter(found finding) time.Duration {
	switch {
	case found.path != nil:
		k.redials.Reset()
		return k.timing.Interval
	case origin.IsRefusal(found.err) && fault.CodeOf(found.err) != fault.CodeMachineDisabled:
		return k.timing.Refused
	case origin.IsOutage(found.err):
		return k.redials.NextBackOff()
	default: // asking again costs no login
		return min(k.redials.NextBackOff(), k.timing.Interval)
	}
}

func (k *healthLoop) isGone(found finding, stopped bool) bool {
	switch {
	case !found.absent() || k.starts.Load() > 0:
		k.absentSince = time.Time{}
		return false
	case k.absentSince.IsZero():
		k.absentSince = time.Now()
	}
	return stopped || time.Since(k.absentSince) >= k.timing.Absence
}

// rest ends early if the link does, or if a browser asks and asking can help.
func (k *healthLoop) rest(ctx context.Context, pause time.Duration, failure error) {
	due := time.NewTimer(pause)
	defer due.Stop()
	soonest := time.NewTimer(k.timing.Nudge)
	defer soonest.Stop()
	for nudges := (<-chan struct{})(nil); ; {
		select {
		case <-soonest.C:
			if !origin.IsRefusal(failure) {
				nudges = k.nudges
			}
			continue
		case <-nudges:
		case <-due.C:
		case <-k.line.Done():
		case <-ctx.Done():
		}
		return
	}
}

// adopt makes a finding the forward's condition.
func (k *healthLoop) adopt(found finding, pause time.Duration) {
	before, now := k.condition.Get(), time.Now()
	after := before
	k.line, k.tally = found.line, k.tally.After(found.err == nil)
	after.path, after.Open, after.Health, after.NextCheck = found.path, found.path != nil, k.tally.Level(), now.Add(pause)
	if found.runtime != nil {
		after.Runtime, after.ReadAt = *found.runtime, now
	}
	sample := Sample{At: now}
	if found.err == nil {
		after.Issue, after.Since, after.Transport, sample.RoundTrip = nil, time.Time{}, found.line.Transport(), found.roundTrip
	} else if after.Issue = fault.AsError(found.err); before.Issue == nil {
		after.Since = now
	}
	after.Latency = keepLast(before.Latency, sample, keptSamples)
	if before.path != nil && before.path != after.path {
		after.closedAt = now
		defer before.path.transport.CloseIdleConnections() // what is in flight reached the right Runtime, and may finish
	}
	k.condition.Update(func(c *condition) { *c = after })
	k.publish(after.Attachment, eventsBetween(before, after))
}

func eventsBetween(before, after condition) []Event {
	event := Event{Target: after.Target}
	switch {
	case after.path != nil && after.path != before.path:
		event.Kind, event.Text = EventRecovered, "serving again"
		if was, is := before.Runtime.Status.Endpoints.WebPort(), after.path.instance.port; was != is {
			event.Text += fmt.Sprintf(", from port %d of %s", is, after.Target.Machine.Name())
		}
	case after.path == nil && (before.path != nil || before.Issue.Code != after.Issue.Code):
		event.Kind, event.Text, event.Advice = EventLost, after.Issue.Message, after.Issue.Advice
	case after.path == nil || after.Health == before.Health:
		return nil
	case after.Issue == nil:
		event.Kind, event.Text = EventHealth, string(after.Health)
	default:
		event.Kind, event.Text, event.Advice = EventHealth, string(after.Health)+": "+after.Issue.Message, after.Issue.Advice
	}
	if rest, named := strings.CutPrefix(event.Text, after.Target.Pair().String()+" "); named {
		event.Text = "it " + rest // an event is shown beside its target
	}
	return []Event{event}
}

package alerts

import (
	"context"
	"fmt"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/probe/notify"
)

// Heartbeat pings each heartbeat URL once a minute while allWell, until ctx ends. The processes that call it
// take turns, so the machine pings once however many they are. allWell is asked only when a ping is due.
func (s *Store) Heartbeat(ctx context.Context, allWell func() bool, log func(text string)) {
	log = oneAtATime(log)
	var pings sync.WaitGroup
	defer pings.Wait()
	// unsavedPings holds the times that the disk would not take.
	unsavedPings := map[string]time.Time{}
	for {
		isWell := sync.OnceValue(allWell)
		all, _ := s.destinations() // Deliver and Reach report it
		for _, d := range all {
			if saved, _ := d.settings(); saved.Format != api.FormatHeartbeat {
				continue
			}
			if s.isDue(d, unsavedPings[d.name]) && isWell() && s.claimPing(d, unsavedPings) {
				pings.Go(func() { d.ping(ctx, log) })
			}
		}
		if probe.Pause(ctx, s.timing.poll) != nil {
			return
		}
	}
}

// isDue goes by the distance from the last ping in either direction, so that a clock which is set back does not stop them.
func (s *Store) isDue(d *destination, unsavedPing time.Time) bool {
	now, period := time.Now(), s.timing.ping
	failure := d.lastFailure()
	if failure != nil && failure.Transient {
		period = s.timing.pingRetry
	}
	return now.Sub(d.timeOf(pingedFile)).Abs() >= period && now.Sub(unsavedPing) >= period && failure.wait(now) == 0
}

// claimPing reports whether this process is the one to send the ping that is due.
func (s *Store) claimPing(d *destination, unsavedPings map[string]time.Time) bool {
	unlock, busy := d.tryLock()
	defer unlock()
	if busy || !s.isDue(d, unsavedPings[d.name]) {
		return false
	}
	if d.touch(pingedFile) != nil {
		unsavedPings[d.name] = time.Now()
	}
	return true
}

func (d *destination) ping(ctx context.Context, log func(string)) {
	_, target, err := d.open()
	var failure *notify.Failure
	switch {
	case err != nil:
		failure = &notify.Failure{Kind: notify.Refused, Text: err.Error()}
	case target.Format != api.FormatHeartbeat: // it has just been replaced
		return
	default:
		failure = target.Send(ctx, notify.Message{}).Failure
	}
	switch {
	case ctx.Err() != nil || !d.record(failure):
	case failure == nil:
		log(fmt.Sprintf("pings reach %s again", d.name))
	default:
		log(fmt.Sprintf("a ping has not reached %s: %s", d.name, failure.Text))
	}
}

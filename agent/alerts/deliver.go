package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/probe/notify"
)

// Deliver sends the outbox until ctx ends: in order for each destination, and to all destinations side by side.
// log hears when a destination begins to fail and when it works again, one call at a time.
func (s *Store) Deliver(ctx context.Context, log func(text string)) {
	log = oneAtATime(log)
	var running sync.WaitGroup
	defer running.Wait()
	senders := map[*destination]*sender{}
	ticker := time.NewTicker(s.timing.poll)
	defer ticker.Stop()
	var complaint string
	for posted := false; ; {
		all, err := s.destinations()
		if err != nil && err.Error() != complaint {
			complaint = err.Error()
			log(complaint)
		}
		for d, old := range senders {
			if !slices.Contains(all, d) {
				old.stop()
				delete(senders, d)
			}
		}
		for _, d := range all {
			if len(d.queue()) == 0 {
				continue
			}
			if senders[d] == nil {
				sending, stop := context.WithCancel(ctx)
				started := &sender{destination: d, timing: s.timing, log: log, stop: stop, wake: make(chan bool, 1)}
				senders[d] = started
				running.Go(func() { started.run(sending) })
			}
			senders[d].notice(posted)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.posted:
			posted = true
		case <-ticker.C:
			posted = false
		}
	}
}

func oneAtATime(log func(string)) func(string) {
	var mu sync.Mutex
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		log(text)
	}
}

// AwaitEmpty returns once nothing waits to be sent, or with the cause of ctx's end. Deliver must be running meanwhile.
func (s *Store) AwaitEmpty(ctx context.Context) error {
	return probe.Until(ctx, func() bool {
		all, _ := s.destinations() // nothing can be sent to what cannot be listed
		return !slices.ContainsFunc(all, func(d *destination) bool { return len(d.queue()) > 0 })
	})
}

// sender is this process's part in emptying one destination's outbox.
type sender struct {
	*destination
	timing timing
	log    func(string)
	stop   func()
	// wake says that messages wait. It is true after a Post, which cuts a pause of our own short.
	wake chan bool

	// pause is the one after the latest failure, or 0.
	pause time.Duration
	// blocked is the message over which another process was last found to hold the lock, since blockedAt.
	blocked   entry
	blockedAt time.Time
}

func (s *sender) notice(posted bool) {
	select {
	case waiting := <-s.wake:
		posted = posted || waiting
	default:
	}
	s.wake <- posted // only Deliver sends, so there is room
}

func (s *sender) run(ctx context.Context) {
	var retry <-chan time.Time
	var tried settings
	for {
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case posted := <-s.wake:
			// A test that has succeeded meanwhile ends the pause too, and so does a new URL.
			if now, _ := s.settings(); retry != nil && !posted && now == tried && s.lastFailure() != nil {
				continue
			}
		}
		retry = nil
		tried, _ = s.settings() // an attempt reports settings that cannot be read
		if wait := s.drain(ctx); wait > 0 {
			retry = time.After(wait)
		}
	}
}

// drain sends until the outbox is empty, and returns 0, or until it must wait, and returns how long.
func (s *sender) drain(ctx context.Context) time.Duration {
	s.save()
	for queue := s.queue(); len(queue) > 0 && ctx.Err() == nil; queue = s.queue() {
		if wait := s.sendLocked(ctx, queue[0]); wait > 0 {
			return wait
		}
	}
	s.blocked = ""
	return 0
}

// sendLocked keeps other processes from sending the same message, or a later one, meanwhile.
func (s *sender) sendLocked(ctx context.Context, first entry) (wait time.Duration) {
	unlock, busy := s.tryLock()
	defer unlock()
	switch {
	case !busy:
		s.blocked = ""
	case s.blocked == "" || (s.blocked != first && time.Since(s.blockedAt) < s.timing.stuck):
		s.blocked, s.blockedAt = first, time.Now()
		return s.timing.firstRetry
	case time.Since(s.blockedAt) < s.timing.stuck:
		return s.timing.firstRetry
	default: // that process is frozen, and must not silence the others
	}
	if wait := s.lastFailure().wait(time.Now()); wait > 0 {
		return wait
	}
	return s.send(ctx, first)
}

func (s *sender) send(ctx context.Context, first entry) (wait time.Duration) {
	if s.isDone(first) { // another process has just sent it, or two posted it at the same moment
		s.finish(first)
		return 0
	}
	var alert api.Alert
	data, err := s.read(first)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.finish(first)
		return 0
	case err != nil && !slices.Contains([]fault.Code{api.CodeTooLarge, api.CodeHomeFile}, fault.CodeOf(err)):
		return s.failed(&notify.Failure{Text: err.Error()})
	case json.Unmarshal(data, &alert) != nil:
		s.log(fmt.Sprintf("a damaged message for %s was dropped", s.name))
		s.drop(first)
		return 0
	}
	saved, target, err := s.open()
	if err != nil {
		return s.failed(&notify.Failure{Kind: notify.Refused, Text: err.Error()})
	}
	if saved.Format == api.FormatHeartbeat { // it took messages when this one was queued, and a ping would say that all is well
		s.finish(first)
		return 0
	}
	dropped := s.dropped()
	failure := target.Send(ctx, alertMessage(alert, placeOf(saved), dropped, time.Now())).Failure
	switch {
	case failure == nil:
		s.succeeded(dropped)
		s.finish(first)
		return 0
	case ctx.Err() != nil:
		return 0
	case failure.Kind == notify.Rejected: // it must not hold up the messages behind it
		s.record(failure)
		s.log(fmt.Sprintf("%s rejected an alert, which was dropped: %s", s.name, failure.Text))
		s.drop(first)
		return 0
	default:
		return s.failed(failure)
	}
}

func (s *sender) succeeded(dropped int) {
	s.pause = 0
	if dropped > 0 {
		s.clearDropped()
	}
	if s.record(nil) {
		s.log(fmt.Sprintf("alerts reach %s again", s.name))
	}
}

// failed returns how long to wait.
func (s *sender) failed(failure *notify.Failure) time.Duration {
	s.record(failure)
	if s.pause == 0 {
		s.log(fmt.Sprintf("an alert has not reached %s, and will be tried again: %s", s.name, failure.Text))
	}
	longest := s.timing.lastRetry
	if failure.Kind == notify.Refused {
		longest = s.timing.lastRefusedRetry
	}
	s.pause = min(max(2*s.pause, s.timing.firstRetry), longest)
	if failure.RetryAfter > 0 {
		return max(failure.RetryAfter, s.timing.firstRetry)
	}
	return s.pause
}

package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/probe/health"
)

const (
	// attempts bounds the tries in one round. With the default pauses they span about four minutes.
	attempts = 9
	// rounds bounds the rounds for a subject's latest change, which no later post would replace. They span about 12 hours.
	rounds = 180
	// backlog bounds the changes that wait for a webhook that is down.
	backlog = 256
)

// NotifierOptions configure a Notifier. A zero duration takes its default.
type NotifierOptions struct {
	// URL is a secret. Format is "" to go by it.
	URL    string
	Format api.AlertFormat
	// Quiet is the least time between two posts of one kind about a subject that is flapping.
	Quiet time.Duration
	// FirstRetry doubles with each try.
	FirstRetry time.Duration
	// Watch hears of what could not be delivered, from any goroutine.
	Watch api.Watcher
}

// Notifier posts the changes that watch sees, in order. Of a machine or project that
// keeps changing it posts only the latest now and then, but always the last.
type Notifier struct {
	options     NotifierOptions
	destination Destination
	queue       chan notification
	// notBefore is the end of the wait that the service has asked for. Only Greet and then Run use it.
	notBefore time.Time

	mu       sync.Mutex
	subjects map[api.Pair]*subject
}

// notification is the body of a post in FormatJSON.
type notification struct {
	health.Change
	// Skipped counts the subject's changes since its last post that were not posted.
	Skipped int `json:"skipped,omitempty"`

	// allowance names the rate limit that it counts against.
	allowance    string
	failedRounds int
}

// NewNotifier checks the URL, and does not repeat it in an error.
func NewNotifier(options NotifierOptions) (*Notifier, error) {
	destination, err := Parse(options.URL, options.Format)
	if err != nil {
		return nil, err
	}
	if destination.Format == api.FormatHeartbeat {
		return nil, fault.Errorf(fault.CodeUsage, "the URL is a heartbeat's, which would take the news of an outage as a sign that all is well").
			WithHint("give it to alerts add, and the machine pings it while all is well").Try(fault.Command("help", "alerts", "add"))
	}
	options.Quiet, options.FirstRetry = cmp.Or(options.Quiet, time.Minute), cmp.Or(options.FirstRetry, time.Second)
	return &Notifier{options: options, destination: destination, queue: make(chan notification, backlog), subjects: map[api.Pair]*subject{}}, nil
}

// Greet posts that watching has begun, so that a wrong URL shows now and not at the first outage. It fails only
// for a refusal. A webhook in FormatJSON is sent nothing but changes. It must be called before Run.
func (n *Notifier) Greet(ctx context.Context, watched string) error {
	if n.destination.Format == api.FormatJSON {
		return nil
	}
	failure := n.send(ctx, Message{Title: "alicectl is watching " + watched, Lines: []string{"Changes will be posted here for as long as it runs."}})
	switch {
	case failure == nil || ctx.Err() != nil:
		return ctx.Err()
	case failure.Kind == Unavailable:
		n.options.Watch.Notice(fault.Advice{}, "the first message has not reached the webhook: %s", failure.Text)
		return nil
	default:
		return fault.Errorf(api.CodeAlert, "the webhook refused a message in the format %s: %s", n.destination.Format, failure.Text).
			WithHint("check the URL; if its service takes another format, name that with --format")
	}
}

// Tell takes a change, and does not wait.
func (n *Notifier) Tell(change health.Change) {
	n.mu.Lock()
	defer n.mu.Unlock()
	about := n.subjectOf(change.Machine, change.Project)
	if !about.isNews(change, n.subjectOf(change.Machine, "")) {
		return
	}
	latest := &notification{Change: change, allowance: about.allowanceFor(change)}
	if about.held != nil {
		latest.Skipped = about.held.Skipped + 1
	}
	about.held, about.latest = latest, change.ID
	n.release(about)
}

// subjectOf needs mu.
func (n *Notifier) subjectOf(machine, project string) *subject {
	key := api.Pair{Machine: machine, Project: project}
	if n.subjects[key] == nil {
		n.subjects[key] = newSubject()
	}
	return n.subjects[key]
}

// release needs mu. A full queue holds a change back just as flapping does, so a subject's last is never lost.
func (n *Notifier) release(about *subject) {
	if about.held != nil && len(n.queue) < cap(n.queue) && about.allows(about.held.allowance, n.options.Quiet) {
		n.queue <- *about.held
		about.held = nil
	}
}

// Run posts until ctx ends, and then says if anything was left.
func (n *Notifier) Run(ctx context.Context) {
	ticker := time.NewTicker(n.options.Quiet / 20)
	defer ticker.Stop()
	cutShort := 0
	for ctx.Err() == nil {
		select {
		case next := <-n.queue:
			if failure := n.deliver(ctx, next); failure != nil && ctx.Err() != nil {
				cutShort++
			} else if failure != nil {
				n.failed(next, failure)
			}
		case <-ticker.C:
			n.eachSubject(n.release)
		case <-ctx.Done():
		}
	}
	left := cutShort + len(n.queue)
	n.eachSubject(func(about *subject) {
		if about.held != nil {
			left++
		}
	})
	if left > 0 {
		n.options.Watch.Notice(fault.Advice{}, "events that had not yet been delivered to the webhook: %d", left)
	}
}

func (n *Notifier) failed(last notification, failure *Failure) {
	last.failedRounds++
	again := failure.Kind == Unavailable && last.failedRounds < rounds && n.requeue(last)
	switch {
	case !again:
		n.options.Watch.Notice(fault.Advice{}, "event %s (%s) was not delivered to the webhook: %s", last.ID, last.Text, failure.Text)
	case last.failedRounds == 1:
		n.options.Watch.Notice(fault.Advice{}, "event %s (%s) has not reached the webhook yet, and will be tried again: %s",
			last.ID, last.Text, failure.Text)
	}
}

// requeue puts a change behind the others, unless its subject has a newer one.
func (n *Notifier) requeue(last notification) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	about := n.subjectOf(last.Machine, last.Project)
	if about.latest != last.ID {
		return false
	}
	about.held = &last
	n.release(about)
	return true
}

func (n *Notifier) eachSubject(visit func(*subject)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, about := range n.subjects {
		visit(about)
	}
}

// deliver is one round of tries.
func (n *Notifier) deliver(ctx context.Context, next notification) *Failure {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(n.options.FirstRetry), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(128*n.options.FirstRetry), backoff.WithMaxElapsedTime(0))
	for attempt := 1; ; attempt++ {
		if err := probe.Pause(ctx, time.Until(n.notBefore)); err != nil {
			return &Failure{Text: err.Error()}
		}
		failure := n.send(ctx, next.message(time.Now()))
		if failure == nil || failure.Kind != Unavailable || attempt == attempts || probe.Pause(ctx, pauses.NextBackOff()) != nil {
			return failure
		}
	}
}

func (n *Notifier) send(ctx context.Context, m Message) *Failure {
	failure := n.destination.Send(ctx, m).Failure
	if failure != nil {
		n.notBefore = time.Now().Add(failure.RetryAfter)
	}
	return failure
}

func (c notification) message(now time.Time) Message {
	m := Message{ID: c.ID, Title: c.Text, Urgent: isTrouble(c.Change)}
	if at, err := time.Parse(time.RFC3339, c.At); err == nil {
		m.Lines = Lateness(at, now)
	}
	if c.Detail != "" {
		m.Lines = append(m.Lines, "Detail: "+c.Detail)
	}
	if c.Skipped > 0 {
		skipped := fmt.Sprintf("Earlier changes that were not posted: %d", c.Skipped)
		m.Lines = append(m.Lines, skipped)
		c.Text += "; " + strings.ToLower(skipped)
	}
	switch {
	case m.Urgent && c.Project == "":
		m.Commands = Commands([]fault.Action{fault.OnMachine("status", "--all")}, c.Machine, "")
	case m.Urgent:
		m.Commands = Commands([]fault.Action{fault.OnProject("doctor")}, c.Machine, c.Project)
	}
	m.JSON, _ = json.Marshal(c) // it always encodes
	return m
}

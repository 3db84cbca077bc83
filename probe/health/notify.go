package health

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/time/rate"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const (
	// burst is how many posts about a subject may go at once: enough for a stop and a start, which are two changes each.
	burst = 5
	// attempts bounds the tries in one round. With the default pauses they span about four minutes.
	attempts = 9
	// rounds bounds the rounds for a subject's latest change, which no later post would replace. They span about 12 hours.
	rounds = 180
	// backlog bounds the changes that wait for a webhook that is down.
	backlog = 256
	// postLimit bounds one try.
	postLimit = 10 * time.Second
)

// NotifierOptions configure a Notifier. A zero duration takes its default.
type NotifierOptions struct {
	// URL may hold a secret in all but its host.
	URL string
	// Quiet is the least time between two posts about a subject that is flapping.
	Quiet time.Duration
	// FirstRetry doubles with each try.
	FirstRetry time.Duration
	// Watch hears of what could not be delivered, from any goroutine.
	Watch api.Watcher
}

// Notifier posts changes to a webhook, in order. Of a machine or project that
// keeps changing it posts only the latest now and then, but always the last.
type Notifier struct {
	options NotifierOptions
	address *url.URL
	queue   chan notification

	mu       sync.Mutex
	subjects map[string]*damper
}

// notification is the body of a post.
type notification struct {
	Change
	// Skipped counts the subject's changes since its last post that were not posted.
	Skipped int `json:"skipped,omitempty"`

	failedRounds int
}

type damper struct {
	allowance *rate.Limiter
	held      *notification
	// latest is the id of the subject's newest change.
	latest string
}

// refusal is an HTTP status that a retry would not change.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("HTTP status %d", int(r)) }

// NewNotifier checks the URL, and does not repeat it in an error.
func NewNotifier(options NotifierOptions) (*Notifier, error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Errorf(fault.CodeUsage, "the webhook's address is not an http or https URL")
	}
	options.Quiet, options.FirstRetry = cmp.Or(options.Quiet, time.Minute), cmp.Or(options.FirstRetry, time.Second)
	return &Notifier{options: options, address: address, queue: make(chan notification, backlog), subjects: map[string]*damper{}}, nil
}

// Tell takes a change, and does not wait. How things stood at first is no news, and is not posted.
func (n *Notifier) Tell(change Change) {
	if change.Kind == KindInitial {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	subject := n.subjects[change.subject()]
	if subject == nil {
		subject = &damper{allowance: rate.NewLimiter(rate.Every(n.options.Quiet), burst)}
		n.subjects[change.subject()] = subject
	}
	latest := &notification{Change: change}
	if subject.held != nil {
		latest.Skipped = subject.held.Skipped + 1
	}
	subject.held, subject.latest = latest, change.ID
	n.release(subject)
}

// release needs mu. A full queue holds a change back just as flapping does, so a subject's last is never lost.
func (n *Notifier) release(subject *damper) {
	if subject.held != nil && len(n.queue) < cap(n.queue) && subject.allowance.Allow() {
		n.queue <- *subject.held
		subject.held = nil
	}
}

// Run posts until ctx ends, and then says if anything was left.
func (n *Notifier) Run(ctx context.Context) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	ticker := time.NewTicker(n.options.Quiet / 20)
	defer ticker.Stop()
	cutShort := 0
	for ctx.Err() == nil {
		select {
		case next := <-n.queue:
			if err := n.deliver(ctx, transport, next); err != nil && ctx.Err() != nil {
				cutShort++
			} else if err != nil {
				n.failed(next, err)
			}
		case <-ticker.C:
			n.eachSubject(n.release)
		case <-ctx.Done():
		}
	}
	left := cutShort + len(n.queue)
	n.eachSubject(func(subject *damper) {
		if subject.held != nil {
			left++
		}
	})
	if left > 0 {
		n.options.Watch.Notice(fault.Advice{}, "events that had not yet been delivered to %s: %d", n.address.Host, left)
	}
}

func (n *Notifier) failed(last notification, err error) {
	_, refused := errors.AsType[refusal](err)
	last.failedRounds++
	again := !refused && last.failedRounds < rounds && n.requeue(last)
	switch {
	case !again:
		n.options.Watch.Notice(fault.Advice{}, "event %s (%s) was not delivered to %s: %s",
			last.ID, last.Text, n.address.Host, n.withoutSecret(err))
	case last.failedRounds == 1:
		n.options.Watch.Notice(fault.Advice{}, "event %s (%s) has not reached %s yet, and will be tried again: %s",
			last.ID, last.Text, n.address.Host, n.withoutSecret(err))
	}
}

// requeue puts a change behind the others, unless its subject has a newer one.
func (n *Notifier) requeue(last notification) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	subject := n.subjects[last.subject()]
	if subject.latest != last.ID {
		return false
	}
	subject.held = &last
	n.release(subject)
	return true
}

func (n *Notifier) eachSubject(visit func(*damper)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, subject := range n.subjects {
		visit(subject)
	}
}

func (n *Notifier) deliver(ctx context.Context, transport http.RoundTripper, next notification) error {
	if next.Skipped > 0 {
		next.Text += fmt.Sprintf("; it is flapping, and changes not posted: %d", next.Skipped)
	}
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	// A redirect is not followed: it would take the event to a host that the user did not name.
	client := &http.Client{
		Transport: transport, Timeout: postLimit,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(n.options.FirstRetry), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(128*n.options.FirstRetry), backoff.WithMaxElapsedTime(0))
	post := func() error { return n.post(ctx, client, next.ID, body) }
	return backoff.Retry(post, backoff.WithContext(backoff.WithMaxRetries(pauses, attempts-1), ctx))
}

func (n *Notifier) post(ctx context.Context, client *http.Client, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.options.URL, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fmt.Errorf("HTTP status %d", status)
	default:
		return backoff.Permanent(refusal(status))
	}
}

// withoutSecret drops the URL from an error, and from any answer that the error quotes.
func (n *Notifier) withoutSecret(err error) string {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if secret := n.address.RequestURI(); len(secret) > 1 {
		return strings.ReplaceAll(err.Error(), secret, "/...")
	}
	return err.Error()
}

package notify

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/probe/nss"
)

const (
	// SendLimit bounds one attempt.
	SendLimit = 10 * time.Second
	// MaxRetryAfter bounds the wait that a service can ask for, so that one wrong header cannot silence it for good.
	MaxRetryAfter = time.Hour

	maxAnswer = 64 << 10
)

// FailureKind says whether trying again can help.
type FailureKind int

// The kinds of Failure.
const (
	// Unavailable is a service that could not be reached, is busy, or has a fault of its own.
	Unavailable FailureKind = iota
	// Refused is a URL that takes no message at present, as when its token has been withdrawn.
	Refused
	// Rejected is a request that the service will never take.
	Rejected
)

// Failure is why a message was not delivered.
type Failure struct {
	Kind FailureKind
	// Text is one line. It has the service's own words, if there are any.
	Text string
	// Throttled says that the service has had too many requests. RetryAfter is how long it asked to be left alone, or 0.
	Throttled  bool
	RetryAfter time.Duration
}

// Result is how one attempt ended.
type Result struct {
	// Failure is nil if the service took the message.
	Failure *Failure
	// Unconfirmed says that it took the message without saying that anyone will be shown it.
	Unconfirmed bool
	// LooksLike is the format that the answer to a post in FormatJSON belongs to, or "".
	LooksLike api.AlertFormat
}

// Send makes one attempt. A heartbeat is pinged, whatever the message.
func (d Destination) Send(ctx context.Context, m Message) Result {
	ctx, cancel := context.WithTimeout(ctx, SendLimit)
	defer cancel()
	response, body, err := d.exchange(ctx, m)
	if err != nil {
		return Result{Failure: &Failure{Text: d.quote(describeNetworkError(err))}}
	}
	return d.judge(newAnswer(response, body))
}

// response is what is left of an HTTP response once its body is closed.
type response struct {
	status int
	header http.Header
}

func (d Destination) exchange(ctx context.Context, m Message) (response, []byte, error) {
	r := d.request(m)
	post, err := http.NewRequestWithContext(ctx, r.method, r.address.String(), bytes.NewReader(r.body))
	if err != nil {
		return response{}, nil, err
	}
	post.Header.Set("User-Agent", "alicectl")
	if r.contentType != "" {
		post.Header.Set("Content-Type", r.contentType)
	}
	if d.Format == api.FormatJSON {
		post.Header.Set("Idempotency-Key", url.PathEscape(m.ID))
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DialContext: nss.DialContext}
	if d.Proxy != nil {
		transport.Proxy = http.ProxyURL(d.Proxy)
	}
	// A redirect is not followed: it would take the message to a host that the user did not name.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	answered, err := client.Do(post)
	if err != nil {
		return response{}, nil, err
	}
	defer answered.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(answered.Body, maxAnswer)) // a body that is cut short confirms nothing
	return response{answered.StatusCode, answered.Header}, body, nil
}

// EnvironmentProxy is the proxy that this process's environment names for the destination, or nil.
func (d Destination) EnvironmentProxy() *url.URL {
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: d.address}) // Send reports a bad one
	return proxy
}

func describeNetworkError(err error) string {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name could not be looked up: " + lookup.Err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "it could not be reached: " + errno.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	return "the request failed: " + err.Error()
}

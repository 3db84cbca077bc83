package tunnel

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/feed"
)

// Forward is the way to one selected target, from its selection until it is
// deselected. It outlasts links and restarts, and never leads to another project.
type Forward struct {
	target  origin.Target
	address Address
	secret  string

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	condition feed.Feed[condition]
	// nudges has room for one, since any number of them ask for the same.
	nudges        chan struct{}
	checkRequests chan checkRequest
	// starts counts the starts and restarts under way, during which absence is expected.
	starts atomic.Int32
}

// condition is what the latest check left.
type condition struct {
	Attachment
	// path is nil while no request may pass, as it has been since closedAt.
	path     *path
	closedAt time.Time
	hold     time.Duration
}

// Route is the way that one request takes to the Runtime.
type Route struct {
	forward *Forward
	path    *path
}

// Address is where a browser finds the target.
func (f *Forward) Address() Address { return f.address }

// Secret is new for each selection, because once the port is closed another account may take it and be sent the old cookies.
func (f *Forward) Secret() string { return f.secret }

// Attachment is how the target is doing now.
func (f *Forward) Attachment() Attachment { return f.condition.Get().Attachment }

// Nudge asks for a check or a redial soon. It may be called at any rate.
func (f *Forward) Nudge() {
	select {
	case f.nudges <- struct{}{}:
	default:
	}
}

// Enter returns the way to the Runtime, or why there is none. It waits out the
// first moments of an outage, so that a brief one fails no request.
func (f *Forward) Enter(ctx context.Context) (Route, error) {
	for {
		now, changed := f.condition.Next()
		if f.life.Err() != nil {
			return Route{}, fault.Errorf(CodeNoTarget, "%s is no longer the selected target", f.target.Pair())
		}
		if now.path != nil {
			return Route{forward: f, path: now.path}, nil
		}
		f.Nudge()
		remaining := now.hold - time.Since(now.closedAt)
		if remaining <= 0 {
			return Route{}, now.Issue
		}
		select {
		case <-changed:
		case <-time.After(remaining):
		case <-f.life.Done():
		case <-ctx.Done():
			return Route{}, context.Cause(ctx)
		}
	}
}

// Authority is the host and port by which the Runtime knows itself.
func (r Route) Authority() string { return r.path.authority() }

// RoundTrip sends a request to the Runtime, at most once. Only the path and query of its URL count.
func (r Route) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.path.sendOnce(request)
	if err != nil && request.Context().Err() == nil {
		r.forward.Nudge()
	}
	return response, err
}

// Detour is another way for a request that failed with err, if none of it was read
// or sent and a new way opens soon. The first request after a restart needs one.
func (r Route) Detour(ctx context.Context, err error) (Route, bool) {
	if _, unsent := errors.AsType[noConnection](err); !unsent {
		return Route{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, r.forward.condition.Get().hold)
	defer cancel()
	for now := range r.forward.condition.Values(ctx) {
		if now.path != nil && now.path != r.path {
			return Route{forward: r.forward, path: now.path}, true
		}
	}
	return Route{}, false
}

// leadsTo reports whether a pinned target is the forward's.
func (f *Forward) leadsTo(target origin.Target) bool {
	return f.target.Machine.SameHost(target.Machine) && f.target.Selection == target.Selection
}

// close returns when the port is free and the forward's goroutines have ended.
func (f *Forward) close() {
	f.end()
	f.workers.Wait()
	if p := f.condition.Get().path; p != nil {
		p.closeIdleConnections()
	}
}

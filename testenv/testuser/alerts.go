package testuser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Pager is a server on loopback that a machine sends its alerts to, as JSON, and perhaps its pings.
type Pager struct {
	// URL takes alerts, and URL+"/ping" pings.
	URL string

	u      *User
	mu     sync.Mutex
	alerts []string
	pings  int
	// awaited is how many of the alerts Await has passed.
	awaited int
}

// NewPager lasts until the test ends.
func (u *User) NewPager() *Pager {
	p := &Pager{u: u}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.URL.Path == "/ping" {
			p.pings++
		} else if Field(string(body), "phase") != "test" {
			p.alerts = append(p.alerts, string(body))
		}
	}))
	u.tb.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Pager is NewPager, added as a destination of the selected machine.
func (u *User) Pager(selectors ...string) *Pager {
	u.tb.Helper()
	p := u.NewPager()
	u.Must(append([]string{"alerts", "add", "pager", "--format", "json", "--url", p.URL}, selectors...)...)
	return p
}

// Alerts are the JSON of those so far.
func (p *Pager) Alerts() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.alerts)
}

// Pings counts those so far.
func (p *Pager) Pings() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pings
}

func summary(alert string) string { return Field(alert, "phase") + " " + Field(alert, "incident.kind") }

// Summary is the phase and the kind of each alert so far, as in "opened crash, ended crash".
func (p *Pager) Summary() string {
	var all []string
	for _, alert := range p.Alerts() {
		all = append(all, summary(alert))
	}
	return strings.Join(all, ", ")
}

// Await waits for an alert such as "opened crash", later than the one that it last waited for, and returns its JSON.
func (p *Pager) Await(phaseAndKind string) (alert string) {
	p.u.tb.Helper()
	arrived := eventually(func() bool {
		later := p.Alerts()[p.awaited:]
		index := slices.IndexFunc(later, func(alert string) bool { return summary(alert) == phaseAndKind })
		if index >= 0 {
			alert, p.awaited = later[index], p.awaited+index+1
		}
		return index >= 0
	})
	if !arrived {
		p.u.tb.Fatalf("gave up waiting for the alert %q, after %q", phaseAndKind, p.Alerts())
	}
	return alert
}

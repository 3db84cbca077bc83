// Package webhook has mocks of the services that alerts go to. Each enforces the rules of its service's
// documentation, answers as that service does, and fails the test if a message would mention anyone or hold markup.
package webhook

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
)

// Secret is in every mock's URL.
const Secret = "s3cretT0ken"

// Service names what a mock imitates.
type Service string

// The services. Those that take messages have the names of their formats.
const (
	Slack        = Service(api.FormatSlack)
	Discord      = Service(api.FormatDiscord)
	Telegram     = Service(api.FormatTelegram)
	Ntfy         = Service(api.FormatNtfy)
	Gotify       = Service(api.FormatGotify)
	GoogleChat   = Service(api.FormatGoogleChat)
	Teams        = Service(api.FormatTeams)
	JSON         = Service(api.FormatJSON)
	Healthchecks = Service("healthchecks")
	UptimeKuma   = Service("uptime-kuma")
)

// Message is one that a mock has taken.
type Message struct {
	// Text is what a reader would see. It is "ping" for a heartbeat.
	Text string
	Body string
	At   time.Time
}

// Server is one mock, on loopback.
type Server struct {
	// URL has the shape of the service's own.
	URL string

	tb      testing.TB
	imitate service

	mu       sync.Mutex
	messages []Message
	requests int
	override http.HandlerFunc
	// throttle is the wait, in seconds, that the next request is answered with. No request may come before notBefore.
	throttle  int
	notBefore time.Time
}

// Start starts a mock that lasts until the test ends.
func Start(tb testing.TB, name Service) *Server {
	s := &Server{tb: tb, imitate: serviceOf(name)}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	tb.Cleanup(server.Close)
	s.URL = server.URL + s.imitate.uri
	return s
}

// WrongURL is the URL with a token that the service does not know.
func (s *Server) WrongURL() string {
	return strings.Replace(s.URL, Secret, Secret[:len(Secret)-1]+"X", 1)
}

// Override has handler answer every request in place of the service. nil undoes that.
func (s *Server) Override(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = handler
}

// Fail answers every request with a status, until Override(nil).
func (s *Server) Fail(status int) {
	s.Override(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// Throttle has the service ask the next request to wait, in its own way. If that way names the time,
// it reports true, and a request that comes too soon fails the test.
func (s *Server) Throttle(seconds int) (namesTime bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttle = seconds
	return s.imitate.namesTime
}

// Messages are those that have been taken so far.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Requests counts all requests, whether or not they were taken.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Await waits until there are at least that many messages, and returns all.
func (s *Server) Await(count int) []Message {
	s.tb.Helper()
	s.until(func() bool { return len(s.Messages()) >= count })
	return s.Messages()
}

// AwaitText waits for a message that has the text.
func (s *Server) AwaitText(text string) Message {
	s.tb.Helper()
	hasText := func(m Message) bool { return strings.Contains(m.Text, text) }
	s.until(func() bool { return slices.ContainsFunc(s.Messages(), hasText) })
	messages := s.Messages()
	return messages[slices.IndexFunc(messages, hasText)]
}

// AwaitRequests waits until there have been at least that many requests.
func (s *Server) AwaitRequests(count int) {
	s.tb.Helper()
	s.until(func() bool { return s.Requests() >= count })
}

func (s *Server) until(condition func() bool) {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	if probe.Until(ctx, condition) != nil {
		s.tb.Fatalf("gave up waiting, after %d requests and these messages: %+v", s.Requests(), s.Messages())
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.requests++
	if override := s.override; override != nil {
		s.mu.Unlock()
		override(w, r)
		return
	}
	defer s.mu.Unlock()
	if time.Now().Before(s.notBefore) {
		s.tb.Errorf("a request came %s before the time that the service named", time.Until(s.notBefore))
	}
	x := &exchange{w: w, r: r, body: body}
	switch {
	case !strings.Contains(r.URL.RequestURI(), Secret):
		s.imitate.unknownToken(x)
	case s.throttle > 0:
		s.imitate.throttle(x, s.throttle)
		if s.imitate.namesTime {
			s.notBefore = time.Now().Add(time.Duration(s.throttle) * time.Second)
		}
		s.throttle = 0
	default:
		s.imitate.take(x)
	}
	for _, misuse := range x.misuses {
		s.tb.Errorf("%s, in %s", misuse, body)
	}
	if x.shown != "" {
		s.messages = append(s.messages, Message{Text: x.shown, Body: string(body), At: time.Now()})
	}
}

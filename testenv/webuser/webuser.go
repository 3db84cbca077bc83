// Package webuser is a test user who also sends HTTP requests, as the relay's owner or as another account.
package webuser

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/testenv/account"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/testuser"
)

// User adds HTTP to a testuser.User.
type User struct {
	*testuser.User
	T *testing.T
}

// New makes a user, and marks the test as parallel.
func New(t *testing.T, programs testuser.Programs) User {
	t.Helper()
	t.Parallel()
	return User{User: testuser.New(t, programs), T: t}
}

// Check fails the test on an error.
func (u User) Check(err error) {
	u.T.Helper()
	if err != nil {
		u.T.Fatal(err)
	}
}

// NewProject registers a project, and returns its home.
func (u User) NewProject(machine, key string) string {
	u.T.Helper()
	home := u.Dir + "/" + machine + "-" + key
	u.Must("--machine", machine, "create", "alice-project", "--name", key, "--home", home, "--yes")
	return home
}

// Named is a Runtime that answers every request with its name, and counts them.
type Named struct {
	*fakeruntime.Runtime
	Requests *atomic.Int64
}

// RunNamed starts a Named Runtime in a home, on any port for 0.
func (u User) RunNamed(name, home string, port int) Named {
	u.T.Helper()
	requests := new(atomic.Int64)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, name)
	})
	return Named{Requests: requests, Runtime: fakeruntime.Start(u.T, u.User, fakeruntime.Options{Home: home, Port: port, Handler: handler})}
}

// Reply is an answer read to its end. Its status is 0 if there was none.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Field is a value of the reply's JSON.
func (r Reply) Field(path string) string { return testuser.Field(r.Body, path) }

// Loopback resolves every name as a browser resolves those under localhost.
func Loopback() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}}
}

// Begin sends a request with headers given as name and value in turn, and follows no redirect.
func (u User) Begin(method, address, body string, headers ...string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(u.T.Context(), 90*time.Second)
	u.T.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
		if pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	return Loopback().RoundTrip(request)
}

// Send is Begin, with the answer read to its end.
func (u User) Send(method, address, body string, headers ...string) Reply {
	response, err := u.Begin(method, address, body, headers...)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(content)}
}

// Get sends a GET.
func (u User) Get(address string, headers ...string) Reply {
	return u.Send(http.MethodGet, address, "", headers...)
}

// Answers checks a reply's status, and fields of its JSON given as path and value in turn.
func (u User) Answers(got Reply, status int, fields ...string) Reply {
	u.T.Helper()
	if got.Status != status {
		u.T.Fatalf("want status %d, got %+v", status, got)
	}
	for pair := range slices.Chunk(fields, 2) {
		if got.Field(pair[0]) != pair[1] {
			u.T.Fatalf("want %s to be %q in %s", pair[0], pair[1], got.Body)
		}
	}
	return got
}

// WantClosed allows for another test's relay having taken the port.
func (u User) WantClosed(address string) {
	u.T.Helper()
	if got := u.Get(address); got.Status != 0 && got.Status != http.StatusForbidden {
		u.T.Fatalf("%s still answers: %+v", address, got)
	}
}

// PortOf is the port of a URL.
func (u User) PortOf(address string) string {
	parsed, err := url.Parse(address)
	u.Check(err)
	return parsed.Port()
}

// Keys is the body that names MACHINE/KEY, with an action if there is one.
func Keys(pair string, action ...string) string {
	machine, project, _ := strings.Cut(pair, "/")
	body, _ := json.Marshal(struct {
		api.Pair
		Action string `json:"action,omitempty"`
	}{api.Pair{Machine: machine, Project: project}, strings.Join(action, "")})
	return string(body)
}

// Caller sends requests to one loopback address, as one account.
type Caller struct {
	User
	Dial account.Dialer
	IP   string
}

// OtherAccount is a Caller whose connections belong to a second account.
func (u User) OtherAccount() Caller { return Caller{u, account.Other(u.T), "127.0.0.1"} }

// Get follows no redirect. Headers are name and value in turn.
func (c Caller) Get(address string, headers ...string) Reply {
	c.T.Helper()
	request, err := http.NewRequestWithContext(c.T.Context(), http.MethodGet, address, nil)
	c.Check(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return c.Dial(ctx, network, net.JoinHostPort(c.IP, request.URL.Port()))
	}}
	response, err := transport.RoundTrip(request)
	c.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.Check(err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

// SignIn follows a link, and returns the cookie that it gives.
func (c Caller) SignIn(link string) string {
	c.T.Helper()
	set := c.Answers(c.Get(link), http.StatusSeeOther).Header.Get("Set-Cookie")
	c.Contains(set, "HttpOnly")
	cookie, _, _ := strings.Cut(set, ";")
	return cookie
}

// Interrupt ends a job that runs until it is told to.
func (u User) Interrupt(job *testuser.Job) testuser.Result {
	u.T.Helper()
	u.Check(job.Process.Signal(syscall.SIGINT))
	result := job.Finish()
	if result.Status != 0 {
		u.T.Fatalf("an interruption is no failure: %+v", result)
	}
	return result
}

// OpenedBy gives the user a browser that only records its arguments, and returns a wait for them.
func (u User) OpenedBy() func() string {
	record := u.Dir + "/opened"
	u.Write(u.Dir+"/bin/recorder", "#!/bin/sh\necho \"$@\" >"+record+".new && mv "+record+".new "+record+"\n")
	u.Env = u.Env.With("BROWSER", u.Dir+"/bin/recorder")
	return func() string {
		u.Until("a browser is opened", func() bool {
			_, err := os.Stat(record)
			return err == nil
		})
		defer u.Remove(record)
		return strings.TrimSpace(u.Read(record))
	}
}

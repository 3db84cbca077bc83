package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"alicectl/agent"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/relay"
	"alicectl/origin/tunnel"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/testuser"
)

// never is a timing that a test does not reach.
const never = time.Hour

// brisk checks often, and gives each check all the time that a loaded machine needs.
func brisk() tunnel.Timing {
	const often = 25 * time.Millisecond
	return tunnel.Timing{
		Interval: often, FirstRetry: often, LongestRetry: often, Refused: often, Nudge: often, WakeTick: often,
		Check: time.Minute, Ping: time.Minute, Hold: time.Nanosecond, Absence: never,
	}
}

// idle checks only when it is asked to.
func idle() tunnel.Timing {
	timing := brisk()
	timing.Interval, timing.FirstRetry, timing.LongestRetry, timing.Nudge = never, never, never, never
	return timing
}

// rig is a relay in the test's process, so that its timings can be set.
type rig struct {
	user
	*relay.Relay
	origin *origin.Origin
	token  string
	desk   *desk
}

// desk is a user who says yes to SSH's questions, and counts them.
type desk struct{ questions atomic.Int64 }

func (d *desk) Confirm(context.Context, string) (bool, error) {
	d.questions.Add(1)
	return true, nil
}

func (d *desk) Ask(context.Context, string, bool) (string, error) {
	d.questions.Add(1)
	return "yes", nil
}

func (u user) relay(timing tunnel.Timing) rig {
	u.t.Helper()
	self := agent.Options{Environ: u.Env, Executable: programs.Path("alicectl"), Build: api.Build{Version: api.Release, Identity: testuser.Identity}}
	local, err := agent.New(self)
	u.check(err)
	prompter := new(desk)
	o, err := origin.New(origin.Options{
		Environ: u.Env, Executable: self.Executable, Build: self.Build, FleetLimit: time.Minute, Prompter: prompter,
		ServeLocal: func(pipe io.ReadWriteCloser) error { return local.Serve(context.Background(), pipe) },
	})
	u.check(err)
	u.t.Cleanup(o.Close)
	running, err := relay.Start(u.t.Context(), o, relay.Options{
		Timing: timing, FleetInterval: 100 * time.Millisecond, Spell: func([]fault.Action, origin.Target) []string { return nil },
	})
	u.check(err)
	u.t.Cleanup(running.Close)
	return rig{user: u, Relay: running, origin: o, desk: prompter, token: testuser.Field(u.Read(running.Access.File), "token")}
}

func (u user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// newProject registers a project, and returns its home.
func (u user) newProject(machine, key string) string {
	u.t.Helper()
	home := u.Dir + "/" + machine + "-" + key
	u.Must("--machine", machine, "create", "alice-project", "--name", key, "--home", home, "--yes")
	return home
}

// named is a Runtime that answers every request with its name, and counts them.
type named struct {
	*fakeruntime.Runtime
	requests *atomic.Int64
}

func (u user) runNamed(name, home string, port int) named {
	u.t.Helper()
	requests := new(atomic.Int64)
	return named{requests: requests, Runtime: fakeruntime.Start(u.t, u.User, fakeruntime.Options{Home: home, Port: port, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, name)
	})})}
}

// reply is an answer read to its end. Its status is 0 if there was none.
type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) field(path string) string { return testuser.Field(r.body, path) }

// loopback resolves every name as a browser resolves those under localhost.
func loopback() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}}
}

// begin sends a request with headers given as name and value in turn, and follows no redirect.
func (u user) begin(method, address, body string, headers ...string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(u.t.Context(), 90*time.Second)
	u.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Add(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	return loopback().RoundTrip(request)
}

func (u user) send(method, address, body string, headers ...string) reply {
	response, err := u.begin(method, address, body, headers...)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: string(content)}
}

func (u user) get(address string, headers ...string) reply {
	return u.send(http.MethodGet, address, "", headers...)
}

// answers checks a reply's status, and fields of its JSON given as path and value in turn.
func (u user) answers(got reply, status int, fields ...string) reply {
	u.t.Helper()
	if got.status != status {
		u.t.Fatalf("want status %d, got %+v", status, got)
	}
	for pair := range slices.Chunk(fields, 2) {
		if got.field(pair[0]) != pair[1] {
			u.t.Fatalf("want %s to be %q in %s", pair[0], pair[1], got.body)
		}
	}
	return got
}

// wantClosed allows for another test's relay having taken the port.
func (u user) wantClosed(address string) {
	u.t.Helper()
	if got := u.get(address); got.status != 0 && got.status != http.StatusForbidden {
		u.t.Fatalf("%s still answers: %+v", address, got)
	}
}

func (u user) portOf(address string) string {
	parsed, err := url.Parse(address)
	u.check(err)
	return parsed.Port()
}

func (r rig) read(route string) reply {
	return r.get(r.URL+"/relay/v1/"+route, "Authorization", "Bearer "+r.token)
}

func (r rig) post(route, body string, headers ...string) reply {
	return r.send(http.MethodPost, r.URL+"/relay/v1/"+route, body, append(headers, "Authorization", "Bearer "+r.token)...)
}

// keys is the body that names MACHINE/KEY, with an action if there is one.
func keys(pair string, action ...string) string {
	machine, project, _ := strings.Cut(pair, "/")
	body, _ := json.Marshal(struct {
		api.Pair
		Action string `json:"action,omitempty"`
	}{api.Pair{Machine: machine, Project: project}, strings.Join(action, "")})
	return string(body)
}

// connect selects MACHINE/KEY, and returns its address.
func (r rig) connect(pair string) string {
	r.t.Helper()
	return r.answers(r.post("connect", keys(pair)), http.StatusOK).field("targetUrl")
}

func (r rig) awaitStatus(path, want string) reply {
	r.t.Helper()
	var got reply
	r.Until(path+" is "+want, func() bool { got = r.read("status"); return got.field(path) == want })
	return got
}

func (u user) awaitBody(address, want string) {
	u.t.Helper()
	u.Until(address+" answers "+want, func() bool { return u.get(address).body == want })
}

func (r rig) eventKinds() string {
	var kinds []string
	for _, event := range r.Controller.State().Get().Events {
		kinds = append(kinds, string(event.Kind))
	}
	return strings.Join(kinds, " ")
}

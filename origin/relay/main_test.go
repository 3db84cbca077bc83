package relay_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"alicectl/agent"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/relay"
	"alicectl/origin/tunnel"
	"alicectl/testenv/testuser"
	"alicectl/testenv/webuser"
)

var programs testuser.Programs //nolint:gochecknoglobals // built once, before any test

func TestMain(m *testing.M) { os.Exit(testuser.Main(&programs, m.Run)) }

// user is a web user with the helpers that the tests of this package add.
type user struct{ webuser.User }

func newUser(t *testing.T) user {
	t.Helper()
	return user{webuser.New(t, programs)}
}

func words(line string) []string { return strings.Fields(line) }

// never is a timing that a test does not reach.
const never = time.Hour

// checkOften checks often, and gives each check all the time that a loaded machine needs.
func checkOften() tunnel.Timing {
	const often = 25 * time.Millisecond
	return tunnel.Timing{
		Interval: often, FirstRetry: often, LongestRetry: often, Refused: often, Nudge: often, WakeTick: often,
		Check: time.Minute, Ping: time.Minute, Hold: time.Nanosecond, Absence: never,
	}
}

// checkOnRequest checks only when it is asked to.
func checkOnRequest() tunnel.Timing {
	timing := checkOften()
	timing.Interval, timing.FirstRetry, timing.LongestRetry, timing.Nudge = never, never, never, never
	return timing
}

// testRelay is a relay in the test's process, so that its timings can be set.
type testRelay struct {
	user
	*relay.Relay
	origin   *origin.Origin
	token    string
	prompter *prompter
}

// prompter is a user who says yes to SSH's questions, and counts them.
type prompter struct{ questions atomic.Int64 }

func (d *prompter) Confirm(context.Context, string) (bool, error) {
	d.questions.Add(1)
	return true, nil
}

func (d *prompter) Ask(context.Context, string, bool) (string, error) {
	d.questions.Add(1)
	return "yes", nil
}

func (u user) relay(timing tunnel.Timing) testRelay {
	u.T.Helper()
	self := agent.Options{Environ: u.Env, Executable: programs.Path("alicectl"), Build: api.Build{Version: api.Release, Identity: testuser.Identity}}
	local, err := agent.New(self)
	u.Check(err)
	questions := new(prompter)
	o, err := origin.New(origin.Options{
		Environ: u.Env, Executable: self.Executable, Build: self.Build, FleetLimit: time.Minute, Prompter: questions,
		ServeLocal: func(pipe io.ReadWriteCloser) error { return local.Serve(context.Background(), pipe) },
	})
	u.Check(err)
	u.T.Cleanup(o.Close)
	running, err := relay.Start(u.T.Context(), o, relay.Options{
		Timing: timing, FleetInterval: 100 * time.Millisecond,
		FormatCommands: func(actions []fault.Action, _ origin.Target) (commands []string) {
			for _, action := range actions {
				commands = append(commands, "alicectl "+strings.Join(action.Args, " "))
			}
			return commands
		},
	})
	u.Check(err)
	u.T.Cleanup(running.Close)
	return testRelay{user: u, Relay: running, origin: o, prompter: questions, token: testuser.Field(u.Read(running.Access.File), "token")}
}

func (r testRelay) read(route string) webuser.Reply {
	return r.Get(r.URL+"/relay/v1/"+route, "Authorization", "Bearer "+r.token)
}

func (r testRelay) post(route, body string, headers ...string) webuser.Reply {
	return r.Send(http.MethodPost, r.URL+"/relay/v1/"+route, body, append(headers, "Authorization", "Bearer "+r.token)...)
}

// connect selects MACHINE/KEY, and returns its address.
func (r testRelay) connect(pair string) string {
	r.T.Helper()
	return r.Answers(r.post("connect", webuser.Keys(pair)), http.StatusOK).Field("targetUrl")
}

func (r testRelay) awaitStatus(path, want string) webuser.Reply {
	r.T.Helper()
	var got webuser.Reply
	r.Until(path+" is "+want, func() bool { got = r.read("status"); return got.Field(path) == want })
	return got
}

func (u user) awaitBody(address, want string) {
	u.T.Helper()
	u.Until(address+" answers "+want, func() bool { return u.Get(address).Body == want })
}

func (r testRelay) eventKinds() string {
	var kinds []string
	for _, event := range r.Controller.State().Get().Events {
		kinds = append(kinds, string(event.Kind))
	}
	return strings.Join(kinds, " ")
}

package relay_test

import (
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/webuser"
)

// cutAndFreeze ends the link, and has new ones hang until Thaw.
func cutAndFreeze(link *shape.Proxy) {
	link.Freeze()
	link.Cut()
}

// reservedPort is one that nothing else will take while it changes hands.
func (u user) reservedPort() int {
	port, _ := strconv.Atoi(u.FreePort())
	return port
}

func TestAnOldTabNeverReachesTheProjectThatTookThePort(t *testing.T) {
	u := newUser(t)
	port, other := u.reservedPort(), u.NewProject("local", "other")
	ours := u.RunNamed("ours", u.DefaultHome(""), port)
	r := u.relay(checkOnRequest()) // so no check gives the change away
	address := r.connect("local/default")
	ours.Stop()
	theirs := u.RunNamed("theirs", other, port)
	u.Until("the agent has been asked", func() bool {
		return u.Send(http.MethodPost, address+"/api/order", "buy", "Origin", address).Field("code") == "EIDENTITY"
	})

	u.RunNamed("ours again", u.DefaultHome(""), 0)
	u.Answers(r.post("reconnect", ""), http.StatusOK, "targetUrl", address, "generation", "2")
	u.Equal("the answer", u.Get(address).Body, "ours again")
	if n := theirs.Requests.Load(); n != 0 {
		t.Fatalf("the other project had %d requests", n)
	}
}

func TestARemoteTargetComesBackAfterAnOutage(t *testing.T) {
	for name, options := range map[string]sshd.Options{"forwarded": {}, "through the agent": {NoForwarding: true}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			box := u.Machine(options)
			link := shape.Start(t, box.Address(), 0)
			u.AddHost(box.HostBlock("far", box.Via(link.Port)...))
			u.Must("machine", "add", "far", "--label", "far", "--yes")
			port, other := u.reservedPort(), u.NewProject("far", "other")
			ours := u.RunNamed("ours", box.Home+"/.openalice", port)
			r := u.relay(checkOften())
			address := r.connect("far/default")
			u.Equal("the answer", u.Get(address).Body, "ours")

			cutAndFreeze(link)
			u.Answers(r.awaitStatus("forwardOpen", "false"), http.StatusOK, "targetConnection", "reconnecting", "targetUrl", address)
			u.Answers(u.Get(address+"/api/x"), http.StatusServiceUnavailable, "code", "ELINKLOST")
			u.Contains(u.Answers(u.Get(address+"/inbox", "Accept", "text/html"), http.StatusServiceUnavailable).Body, "outage.js")

			// While we were away, another project took the port and ours moved.
			ours.Stop()
			theirs := u.RunNamed("theirs", other, port)
			u.RunNamed("ours again", box.Home+"/.openalice", 0)
			link.Thaw()
			u.awaitBody(address, "ours again")
			u.Answers(r.awaitStatus("targetHealth", "healthy"), http.StatusOK, "generation", "2", "targetUrl", address)
			if n := theirs.Requests.Load(); n != 0 {
				t.Fatalf("the other project had %d requests", n)
			}
		})
	}
}

func TestWakingOrAskingRedialsAtOnce(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	runtime := u.RunNamed("ours", box.Home+"/.openalice", 0)
	var slept atomic.Int64
	timing := checkOnRequest()
	timing.Clock = func() time.Time { return time.Now().Add(time.Duration(slept.Load())) }
	timing.Ping, timing.Nudge, timing.Hold = 50*time.Millisecond, time.Millisecond, never
	r := u.relay(timing)
	address := r.connect("box/default")

	link.Freeze()
	slept.Add(int64(8 * time.Hour))
	r.awaitStatus("forwardOpen", "false")
	link.Thaw()
	u.Equal("the answer to a request that waited", u.Get(address).Body, "ours")
	u.Contains(r.eventKinds(), "woke lost")

	// No check is due for an hour, so only the browser's asking can find the new Runtime.
	runtime.Stop()
	r.post("reconnect", "")
	u.RunNamed("ours again", box.Home+"/.openalice", 0)
	u.Equal("the answer", u.Get(address).Body, "ours again")
}

func TestAskingStartsTheBackoffAfresh(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.RunNamed("ours", box.Home+"/.openalice", 0)
	timing := checkOnRequest()
	timing.LongestRetry = 1000 * never
	r := u.relay(timing)
	r.connect("box/default")
	link.Close()
	for range 4 { // after which a backoff that had kept growing would be past its jitter
		u.Answers(r.post("reconnect", ""), http.StatusBadGateway)
	}
	if now := r.Controller.State().Get().Attachment; time.Until(now.NextCheck) > timing.FirstRetry*5/4 {
		t.Fatalf("the next redial is at %v", now.NextCheck)
	}
}

func TestARefusedLoginIsNotHammered(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.RunNamed("ours", box.Home+"/.openalice", 0)
	timing := checkOften()
	timing.Refused = never
	r := u.relay(timing)
	address := r.connect("box/default")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	link.Cut()
	u.Answers(r.awaitStatus("targetConnection", "unavailable"), http.StatusOK, "targetIssue.code", "ESSHAUTH")
	logins := link.Accepted()
	for range 50 {
		u.Answers(u.Get(address), http.StatusServiceUnavailable, "code", "ESSHAUTH")
	}
	u.Equal("the count of logins", strconv.Itoa(link.Accepted()), strconv.Itoa(logins))
	u.Write(box.AuthorizedKeysFile, authorized)
	u.Answers(r.post("reconnect", ""), http.StatusOK, "targetConnection", "healthy")

	u.Must("machine", "disable", "box", "--yes")
	r.awaitStatus("targetIssue.code", "EMACHINEDISABLED")
	u.Answers(u.Get(address), http.StatusServiceUnavailable)
}

func TestARequestThatFindsNoConnectionWaitsForTheNewRuntime(t *testing.T) {
	u := newUser(t)
	old := fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: u.DefaultHome(""), Port: u.reservedPort(), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close") // so that the next request must dial
	})})
	timing := checkOnRequest()
	timing.Nudge, timing.Hold = time.Millisecond, never
	r := u.relay(timing)
	address := r.connect("local/default")
	u.Answers(u.Get(address), http.StatusOK)
	old.Stop()
	fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: u.DefaultHome(""), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})})
	u.Equal("the answer", u.Send(http.MethodPost, address, "buy", "Origin", address).Body, "buy")
}

func TestOnlyAnAttendedReconnectAsksQuestions(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.RunNamed("ours", box.Home+"/.openalice", 0)
	r := u.relay(checkOnRequest())
	address := r.connect("box/default")
	u.Write(box.KnownHostsFile, "")
	link.Cut()
	r.awaitStatus("targetIssue.code", "EHOSTKEYUNKNOWN")
	u.Answers(r.post("reconnect", ""), http.StatusBadGateway, "code", "EHOSTKEYUNKNOWN")
	u.Answers(r.post("connect", webuser.Keys("box/default")), http.StatusBadGateway, "code", "EHOSTKEYUNKNOWN")
	u.Answers(r.read("fleet"), http.StatusOK, "machines.1.connection", "unauthorized")
	u.Equal("the count of questions", strconv.FormatInt(r.prompter.questions.Load(), 10), "0")

	u.Check(r.Controller.Reconnect(t.Context(), true, nil))
	u.Equal("the count of questions", strconv.FormatInt(r.prompter.questions.Load(), 10), "1")
	u.Equal("the answer", u.Get(address).Body, "ours")
}

package e2e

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
)

// sever ends the link, and has new ones hang until Thaw.
func sever(link *shape.Proxy) {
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
	port, other := u.reservedPort(), u.newProject("local", "other")
	ours := u.runNamed("ours", u.DefaultHome(""), port)
	r := u.relay(idle()) // so no check gives the change away
	address := r.connect("local/default")
	ours.Stop()
	theirs := u.runNamed("theirs", other, port)
	u.Until("the agent has been asked", func() bool {
		return u.send(http.MethodPost, address+"/api/order", "buy", "Origin", address).field("code") == "EIDENTITY"
	})

	u.runNamed("ours again", u.DefaultHome(""), 0)
	u.answers(r.post("reconnect", ""), http.StatusOK, "targetUrl", address, "generation", "2")
	u.Equal("the answer", u.get(address).body, "ours again")
	if n := theirs.requests.Load(); n != 0 {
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
			port, other := u.reservedPort(), u.newProject("far", "other")
			ours := u.runNamed("ours", box.Home+"/.openalice", port)
			r := u.relay(brisk())
			address := r.connect("far/default")
			u.Equal("the answer", u.get(address).body, "ours")

			sever(link)
			u.answers(r.awaitStatus("forwardOpen", "false"), http.StatusOK, "targetConnection", "reconnecting", "targetUrl", address)
			u.answers(u.get(address+"/api/x"), http.StatusServiceUnavailable, "code", "ELINKLOST")
			u.Contains(u.answers(u.get(address+"/inbox", "Accept", "text/html"), http.StatusServiceUnavailable).body, "outage.js")

			// While we were away, another project took the port and ours moved.
			ours.Stop()
			theirs := u.runNamed("theirs", other, port)
			u.runNamed("ours again", box.Home+"/.openalice", 0)
			link.Thaw()
			u.awaitBody(address, "ours again")
			u.answers(r.awaitStatus("targetHealth", "healthy"), http.StatusOK, "generation", "2", "targetUrl", address)
			if n := theirs.requests.Load(); n != 0 {
				t.Fatalf("the other project had %d requests", n)
			}
		})
	}
}

func TestWakingOrAskingRedialsAtOnce(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	runtime := u.runNamed("ours", box.Home+"/.openalice", 0)
	var slept atomic.Int64
	timing := idle()
	timing.Clock = func() time.Time { return time.Now().Add(time.Duration(slept.Load())) }
	timing.Ping, timing.Nudge, timing.Hold = 50*time.Millisecond, time.Millisecond, never
	r := u.relay(timing)
	address := r.connect("box/default")

	link.Freeze()
	slept.Add(int64(8 * time.Hour))
	r.awaitStatus("forwardOpen", "false")
	link.Thaw()
	u.Equal("the answer to a request that waited", u.get(address).body, "ours")
	u.Contains(r.eventKinds(), "woke lost")

	// No check is due for an hour, so only the browser's asking can find the new Runtime.
	runtime.Stop()
	r.post("reconnect", "")
	u.runNamed("ours again", box.Home+"/.openalice", 0)
	u.Equal("the answer", u.get(address).body, "ours again")
}

func TestAskingStartsTheBackoffAfresh(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.runNamed("ours", box.Home+"/.openalice", 0)
	timing := idle()
	timing.LongestRetry = 1000 * never
	r := u.relay(timing)
	r.connect("box/default")
	link.Close()
	for range 4 { // after which a backoff that had kept growing would be past its jitter
		u.answers(r.post("reconnect", ""), http.StatusBadGateway)
	}
	if now := r.Controller.State().Get().Attachment; time.Until(now.NextCheck) > timing.FirstRetry*5/4 {
		t.Fatalf("the next redial is at %v", now.NextCheck)
	}
}

func TestARefusedLoginIsNotHammered(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.runNamed("ours", box.Home+"/.openalice", 0)
	timing := brisk()
	timing.Refused = never
	r := u.relay(timing)
	address := r.connect("box/default")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	link.Cut()
	u.answers(r.awaitStatus("targetConnection", "unavailable"), http.StatusOK, "targetIssue.code", "ESSHAUTH")
	logins := link.Accepted()
	for range 50 {
		u.answers(u.get(address), http.StatusServiceUnavailable, "code", "ESSHAUTH")
	}
	u.Equal("the count of logins", strconv.Itoa(link.Accepted()), strconv.Itoa(logins))
	u.Write(box.AuthorizedKeysFile, authorized)
	u.answers(r.post("reconnect", ""), http.StatusOK, "targetConnection", "healthy")

	u.Must("machine", "disable", "box", "--yes")
	r.awaitStatus("targetIssue.code", "EMACHINEDISABLED")
	u.answers(u.get(address), http.StatusServiceUnavailable)
}

func TestARequestThatFindsNoConnectionWaitsForTheNewRuntime(t *testing.T) {
	u := newUser(t)
	old := fakeruntime.Start(t, u.User, fakeruntime.Options{Home: u.DefaultHome(""), Port: u.reservedPort(), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close") // so that the next request must dial
	})})
	timing := idle()
	timing.Nudge, timing.Hold = time.Millisecond, never
	r := u.relay(timing)
	address := r.connect("local/default")
	u.answers(u.get(address), http.StatusOK)
	old.Stop()
	fakeruntime.Start(t, u.User, fakeruntime.Options{Home: u.DefaultHome(""), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})})
	u.Equal("the answer", u.send(http.MethodPost, address, "buy", "Origin", address).body, "buy")
}

func TestOnlyAnAttendedReconnectAsksQuestions(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.runNamed("ours", box.Home+"/.openalice", 0)
	r := u.relay(idle())
	address := r.connect("box/default")
	u.Write(box.KnownHostsFile, "")
	link.Cut()
	r.awaitStatus("targetIssue.code", "EHOSTKEYUNKNOWN")
	u.answers(r.post("reconnect", ""), http.StatusBadGateway, "code", "EHOSTKEYUNKNOWN")
	u.answers(r.post("connect", keys("box/default")), http.StatusBadGateway, "code", "EHOSTKEYUNKNOWN")
	u.answers(r.read("fleet"), http.StatusOK, "machines.1.connection", "unauthorized")
	u.Equal("the count of questions", strconv.FormatInt(r.desk.questions.Load(), 10), "0")

	u.check(r.Controller.Reconnect(t.Context(), true, nil))
	u.Equal("the count of questions", strconv.FormatInt(r.desk.questions.Load(), 10), "1")
	u.Equal("the answer", u.get(address).body, "ours")
}

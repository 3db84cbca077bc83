package relay_test

import (
	"bufio"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
	"alicectl/testenv/webuser"
)

func TestTheControlPortIsTheOwnersAlone(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	bearer := "Bearer " + r.token
	for _, route := range []string{"GET fleet", "GET startup-target", "POST connect", "POST reconnect", "POST disconnect", "POST projects/control"} {
		method, route, _ := strings.Cut(route, " ")
		route = r.URL + "/relay/v1/" + route
		r.Answers(r.Send(method, route, ""), http.StatusUnauthorized, "code", "EUNAUTHORIZED")
		r.Answers(r.Send(method, route, "", "Authorization", bearer+"x"), http.StatusUnauthorized)
		r.Answers(r.Send(method, route, "", "Authorization", bearer, "Origin", address), http.StatusForbidden)
	}
	status := r.URL + "/relay/v1/status"
	r.Lacks(r.Answers(r.Get(status), http.StatusOK, "targetUrl", address).Body, r.token)
	r.Answers(r.Get(status, "Origin", address), http.StatusForbidden)
	r.Answers(r.Get(status, "Host", "localhost:"+r.PortOf(r.URL)), http.StatusForbidden)
	r.Answers(r.read("nothing"), http.StatusNotFound)
	r.Equal("the redirect", r.Answers(r.Get(r.URL+"/settings?tab=1"), http.StatusTemporaryRedirect).Header.Get("Location"), address+"/settings?tab=1")
	r.Contains(r.Answers(r.Get(r.URL), http.StatusOK).Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")

	for _, body := range []string{
		webuser.Keys("ada@box/default"), webuser.Keys("local/../x"), webuser.Keys("nowhere/default"), webuser.Keys("local/default", "exec"), "", "{", webuser.Keys("local/default", "start") + "{}",
		`{"machine":"local","project":"default","action":"start","command":"true"}`,
		`{"machine":"local","project":"default","action":"stop","home":"/srv/other"}`,
	} {
		r.Answers(r.post("projects/control", body), http.StatusBadRequest, "code", "EUSAGE")
		r.Answers(r.post("connect", body), http.StatusBadRequest, "code", "EUSAGE")
	}
	r.Answers(r.post("connect", webuser.Keys("local/"+strings.Repeat("a", 20000))), http.StatusRequestEntityTooLarge)
	r.Answers(r.post("disconnect", "", "Idempotency-Key", "two words"), http.StatusBadRequest)

	// Strangers can fill their own places, and not the owner's.
	for range 64 {
		stream, err := r.Begin(http.MethodGet, r.URL+"/relay/v1/events", "")
		r.Check(err)
		defer stream.Body.Close()
	}
	r.Answers(r.Get(status), http.StatusServiceUnavailable, "code", "EBUSY")
	r.Answers(r.read("status"), http.StatusOK, "generation", "1")
}

func TestEventsTellOfEachChange(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	stream, err := r.Begin(http.MethodGet, r.URL+"/relay/v1/events", "")
	r.Check(err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	next := func() string {
		for lines.Scan() {
			if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				return testuser.Field(data, "targetUrl")
			}
		}
		return "the end of the stream"
	}
	r.Equal("the first event's address", next(), address)
	r.post("disconnect", "")
	r.Equal("the second event's address", next(), "null")
}

func TestADuplicateDeliveryChangesNothing(t *testing.T) {
	u := newUser(t)
	r := u.relay(checkOften())
	u.Answers(r.post("projects/control", `{"machine":"local","project":"lab","action":"create","home":"~/lab"}`), http.StatusOK, "outcome", "created")
	u.Must("config", "set", "port", u.FreePort(), "--project", "lab")
	control := func(r testRelay, action, key string) webuser.Reply {
		return r.post("projects/control", webuser.Keys("local/lab", action), "Idempotency-Key", key)
	}
	u.Answers(control(r, "start", "k1"), http.StatusOK, "outcome", "started", "operationId", "k1", "target", "null")
	address := u.Answers(r.post("connect", webuser.Keys("local/lab"), "Idempotency-Key", "k2"), http.StatusOK).Field("targetUrl")
	u.Answers(control(r, "restart", "k3"), http.StatusOK, "outcome", "restarted", "targetUrl", address)
	r.awaitStatus("targetConnection", "healthy")
	u.Answers(u.Get(address+"/api/alice-project"), http.StatusOK, "project.key", "lab")

	pid := u.Status("owner.pid", "--project", "lab")
	u.Answers(control(r, "restart", "k3"), http.StatusOK, "outcome", "restarted")
	u.Answers(control(u.relay(checkOnRequest()), "restart", "k3"), http.StatusOK, "outcome", "restarted") // from the journal
	u.Answers(control(r, "stop", "k3"), http.StatusConflict, "code", "EOPERATIONCONFLICT")
	u.Equal("the Guardian's pid", u.Status("owner.pid", "--project", "lab"), pid)

	r.post("disconnect", "")
	u.Answers(r.post("connect", webuser.Keys("local/lab"), "Idempotency-Key", "k2"), http.StatusOK, "target", "null")
	r.connect("local/lab")
	u.Answers(control(r, "stop", "k4"), http.StatusOK, "outcome", "stopped", "target", "null")
	u.Answers(control(r, "start", "k1"), http.StatusOK)
	u.WantClass("absent", "--project", "lab")
}

func TestACommandProviderIsJudgedByItsAgent(t *testing.T) {
	u := newUser(t)
	program := u.Dir + "/bin/app"
	u.Write(program, "#!/bin/sh\nexec fakealice serve \"$1\"\n")
	u.Must("config", "set", "command", "app {port}")
	u.Must("config", "set", "healthPath", "/healthz")
	u.Must("up", "--port", u.FreePort())
	r := u.relay(checkOften())
	u.Answers(u.Get(r.connect("local/default")+"/healthz"), http.StatusOK)
	u.Write(u.DefaultHome("fakealice-hold"), "")
	r.awaitStatus("targetHealth", "unreachable")
	u.Remove(u.DefaultHome("fakealice-hold"))
	r.awaitStatus("targetHealth", "healthy")
}

func TestForceAndTakeoverEndAFrozenGuardianOnceConfirmed(t *testing.T) {
	need.Time(t)
	for action, want := range map[string]struct{ outcome, class string }{
		"force-stop":    {"stopped", "absent"},
		"force-restart": {"restarted", "running"},
		"takeover":      {"started", "running"},
	} {
		t.Run(action, func(t *testing.T) {
			u := newUser(t)
			u.Must("config", "set", "port", u.FreePort())
			u.Must("up")
			guardian := u.Process("owner.pid")
			u.Signal(guardian, syscall.SIGSTOP)
			r := u.relay(checkOnRequest())

			refused := u.Answers(r.post("projects/control", webuser.Keys("local/default", action)), http.StatusBadRequest, "code", "EUSAGE")
			u.Contains(refused.Body, "needs confirmation", "killed")
			if !guardian.Alive() {
				t.Fatal("the Guardian was ended without confirmation")
			}
			body := `{"machine":"local","project":"default","action":"` + action + `","confirm":true}`
			u.Answers(r.post("projects/control", body), http.StatusOK, "outcome", want.outcome)
			u.Until("the frozen Guardian is gone", func() bool { return !guardian.Alive() })
			u.WantClass(want.class)
		})
	}
}

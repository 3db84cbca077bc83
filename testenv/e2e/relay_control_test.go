package e2e

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	"alicectl/testenv/testuser"
)

func TestTheControlPortIsTheOwnersAlone(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	bearer := "Bearer " + r.token
	for _, route := range []string{"GET fleet", "GET startup-target", "POST connect", "POST reconnect", "POST disconnect", "POST projects/control"} {
		method, route, _ := strings.Cut(route, " ")
		route = r.URL + "/relay/v1/" + route
		r.answers(r.send(method, route, ""), http.StatusUnauthorized, "code", "EUNAUTHORIZED")
		r.answers(r.send(method, route, "", "Authorization", bearer+"x"), http.StatusUnauthorized)
		r.answers(r.send(method, route, "", "Authorization", bearer, "Origin", address), http.StatusForbidden)
	}
	status := r.URL + "/relay/v1/status"
	r.Lacks(r.answers(r.get(status), http.StatusOK, "targetUrl", address).body, r.token)
	r.answers(r.get(status, "Origin", address), http.StatusForbidden)
	r.answers(r.get(status, "Host", "localhost:"+r.portOf(r.URL)), http.StatusForbidden)
	r.answers(r.read("nothing"), http.StatusNotFound)
	r.Equal("the redirect", r.answers(r.get(r.URL+"/settings?tab=1"), http.StatusTemporaryRedirect).header.Get("Location"), address+"/settings?tab=1")
	r.Contains(r.answers(r.get(r.URL), http.StatusOK).header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")

	for _, body := range []string{
		keys("ada@box/default"), keys("local/../x"), keys("nowhere/default"), keys("local/default", "exec"), "", "{", keys("local/default", "start") + "{}",
		`{"machine":"local","project":"default","action":"start","command":"true"}`,
		`{"machine":"local","project":"default","action":"stop","home":"/srv/other"}`,
	} {
		r.answers(r.post("projects/control", body), http.StatusBadRequest, "code", "EUSAGE")
		r.answers(r.post("connect", body), http.StatusBadRequest, "code", "EUSAGE")
	}
	r.answers(r.post("connect", keys("local/"+strings.Repeat("a", 20000))), http.StatusRequestEntityTooLarge)
	r.answers(r.post("disconnect", "", "Idempotency-Key", "two words"), http.StatusBadRequest)

	// Strangers can fill their own places, and not the owner's.
	for range 64 {
		stream, err := r.begin(http.MethodGet, r.URL+"/relay/v1/events", "")
		r.check(err)
		defer stream.Body.Close()
	}
	r.answers(r.get(status), http.StatusServiceUnavailable, "code", "EBUSY")
	r.answers(r.read("status"), http.StatusOK, "generation", "1")
}

func TestEventsTellOfEachChange(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	stream, err := r.begin(http.MethodGet, r.URL+"/relay/v1/events", "")
	r.check(err)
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
	r := u.relay(brisk())
	u.answers(r.post("projects/control", `{"machine":"local","project":"lab","action":"create","home":"~/lab"}`), http.StatusOK, "outcome", "created")
	u.Must("config", "set", "port", u.FreePort(), "--project", "lab")
	control := func(r rig, action, key string) reply {
		return r.post("projects/control", keys("local/lab", action), "Idempotency-Key", key)
	}
	u.answers(control(r, "start", "k1"), http.StatusOK, "outcome", "started", "operationId", "k1", "target", "null")
	address := u.answers(r.post("connect", keys("local/lab"), "Idempotency-Key", "k2"), http.StatusOK).field("targetUrl")
	u.answers(control(r, "restart", "k3"), http.StatusOK, "outcome", "restarted", "targetUrl", address)
	r.awaitStatus("targetConnection", "healthy")
	u.answers(u.get(address+"/api/alice-project"), http.StatusOK, "project.key", "lab")

	pid := u.Status("owner.pid", "--project", "lab")
	u.answers(control(r, "restart", "k3"), http.StatusOK, "outcome", "restarted")
	u.answers(control(u.relay(idle()), "restart", "k3"), http.StatusOK, "outcome", "restarted") // from the journal
	u.answers(control(r, "stop", "k3"), http.StatusConflict, "code", "EOPERATIONCONFLICT")
	u.Equal("the Guardian's pid", u.Status("owner.pid", "--project", "lab"), pid)

	r.post("disconnect", "")
	u.answers(r.post("connect", keys("local/lab"), "Idempotency-Key", "k2"), http.StatusOK, "target", "null")
	r.connect("local/lab")
	u.answers(control(r, "stop", "k4"), http.StatusOK, "outcome", "stopped", "target", "null")
	u.answers(control(r, "start", "k1"), http.StatusOK)
	u.WantClass("absent", "--project", "lab")
}

func TestACommandProviderIsJudgedByItsAgent(t *testing.T) {
	u := newUser(t)
	program := u.Dir + "/bin/app"
	u.Write(program, "#!/bin/sh\nexec fakealice serve \"$1\"\n")
	u.Must("config", "set", "command", "app {port}")
	u.Must("config", "set", "healthPath", "/healthz")
	u.Must("up", "--port", u.FreePort())
	r := u.relay(brisk())
	u.answers(u.get(r.connect("local/default")+"/healthz"), http.StatusOK)
	u.Write(u.DefaultHome("fakealice-hold"), "")
	r.awaitStatus("targetHealth", "unreachable")
	u.Remove(u.DefaultHome("fakealice-hold"))
	r.awaitStatus("targetHealth", "healthy")
}

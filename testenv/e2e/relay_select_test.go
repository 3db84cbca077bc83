package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/tunnel"
	"alicectl/testenv/fakeruntime"
)

func TestASwitchChecksFirstAndClosesTheOldForward(t *testing.T) {
	u := newUser(t)
	first, second := u.runNamed("first", u.DefaultHome(""), 0), u.newProject("local", "lab")
	r := u.relay(idle())
	u.answers(r.read("status"), http.StatusOK, "generation", "0", "target", "null", "targetUrl", "null", "targetConnection", "null")
	old := r.connect("local/default")
	keptOld := func(code string) {
		t.Helper()
		u.answers(r.post("connect", keys("local/lab")), http.StatusBadGateway, "code", code)
		u.answers(r.read("status"), http.StatusOK, "generation", "1", "target.project", "default", "switching", "false")
		u.answers(r.read("startup-target"), http.StatusOK, "target.project", "default")
		u.Equal("the old address's answer", u.get(old).body, "first")
	}
	keptOld("ENOTRUNNING")
	impostor := fakeruntime.Start(t, u.User, fakeruntime.Options{Home: second, ProjectID: "alice-project-someoneelse"})
	keptOld("EIDENTITY")
	impostor.Stop()
	lab := u.runNamed("second", second, 0)
	lab.Sick.Store(true)
	keptOld("EUNHEALTHY")
	lab.Sick.Store(false)

	address := r.connect("local/lab")
	u.Equal("the new address's answer", u.get(address).body, "second")
	u.wantClosed(old)
	u.answers(u.get(address, "Host", old[len("http://"):]), http.StatusForbidden)
	u.answers(r.read("startup-target"), http.StatusOK, "target.project", "lab", "error", "null")
	u.answers(r.post("connect", keys("local/lab")), http.StatusOK, "generation", "2", "targetUrl", address)

	u.answers(r.post("disconnect", ""), http.StatusOK, "generation", "3", "target", "null")
	u.wantClosed(address)
	u.answers(r.post("reconnect", ""), http.StatusServiceUnavailable, "code", "ENOTARGET")
	u.answers(r.read("startup-target"), http.StatusOK, "target.project", "lab")
	u.Equal("the first Runtime's answer", u.get(api.LoopbackURL(first.Port)).body, "first")
	u.Equal("the address on a second visit", r.connect("local/default"), old)
}

func TestOnlyTheUsersChoiceSavesTheDefault(t *testing.T) {
	u := newUser(t)
	u.runNamed("lab", u.newProject("local", "lab"), 0)
	r := u.relay(idle())
	target, err := r.origin.TargetByKeys(t.Context(), api.Pair{Machine: "local", Project: "lab"})
	u.check(err)
	var stages []string
	u.check(r.Controller.Connect(t.Context(), tunnel.Request{Target: target}, func(event api.Event) {
		if work := r.Controller.State().Get().Work; work.Action == tunnel.ActionConnect && work.Stage == event.Text {
			stages = append(stages, work.Stage)
		}
	}))
	if work := r.Controller.State().Get().Work; len(stages) != 4 || work != nil {
		t.Fatalf("the stages were %q, and the work is now %+v", stages, work)
	}
	u.answers(r.post("reconnect", ""), http.StatusOK, "targetConnection", "healthy")
	u.answers(r.read("startup-target"), http.StatusOK, "target", "null")

	// A lock that cannot be opened stands for any failure to write.
	lock := u.Home + "/.config/openalice/.alicectl-write.lock"
	u.Remove(lock)
	u.Link(lock, lock)
	u.Contains(u.answers(r.post("connect", keys("local/lab")), http.StatusOK, "target.project", "lab").field("defaultSaveError"), "the Default was not saved")
	u.Remove(lock)
	u.answers(r.post("connect", keys("local/lab")), http.StatusOK, "defaultSaveError", "null")
	u.answers(r.read("startup-target"), http.StatusOK, "target.project", "lab")
}

func TestATakenPortHasAVisibleFallback(t *testing.T) {
	u := newUser(t)
	u.runNamed("first", u.DefaultHome(""), 0)
	r := u.relay(idle())
	usual := r.connect("local/default")
	r.post("disconnect", "")
	file := u.DefaultHome("state/remote-targets.json")
	u.Contains(u.Read(file), `"localPort": `+u.portOf(usual))
	port, _ := strconv.Atoi(u.portOf(usual))
	u.runNamed("squatter", u.Dir+"/squatter", port)

	fallback := u.answers(r.post("connect", keys("local/default")), http.StatusOK, "usualPort", u.portOf(usual)).field("targetUrl")
	u.Equal("the fallback's answer", u.get(fallback).body, "first")
	u.Contains(r.eventKinds(), "notice")
	u.Contains(u.Read(file), `"localPort": `+u.portOf(usual))
}

func TestALaterChoiceCancelsOneThatHangs(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.runNamed("far", box.Home+"/.openalice", 0)
	u.runNamed("near", u.DefaultHome(""), 0)
	r := u.relay(idle())
	link.Freeze()
	hanging := make(chan reply)
	go func() { hanging <- r.post("connect", keys("box/default"), "Idempotency-Key", "first") }()
	r.awaitStatus("switching", "true")
	address := r.connect("local/default")
	u.answers(<-hanging, http.StatusConflict, "code", "ECANCELLED")
	link.Thaw()
	u.answers(r.post("connect", keys("box/default"), "Idempotency-Key", "first"), http.StatusConflict, "code", "ECANCELLED")
	u.Equal("the answer", u.get(address).body, "near")
	u.answers(r.read("startup-target"), http.StatusOK, "target.machine", "local")
}

func TestOnlyAbsenceEndsAnAttachment(t *testing.T) {
	u := newUser(t)
	runtime := u.runNamed("first", u.DefaultHome(""), 0)
	timing := idle()
	timing.Absence = time.Nanosecond
	r := u.relay(timing)
	address := r.connect("local/default")
	runtime.Sick.Store(true)
	for _, health := range []string{"degraded", "degraded", "unreachable", "unreachable"} {
		u.answers(r.post("reconnect", ""), http.StatusBadGateway, "code", "EUNHEALTHY")
		u.answers(r.read("status"), http.StatusOK, "targetHealth", health, "forwardOpen", "true", "generation", "1")
		u.Equal("a sick Runtime's answer", u.get(address).body, "first")
	}
	runtime.Sick.Store(false)
	u.answers(r.post("reconnect", ""), http.StatusOK, "targetHealth", "healthy", "targetConnection", "healthy", "generation", "1")
	if samples := r.Controller.State().Get().Attachment.Latency; len(samples) != 6 || samples[4].RoundTrip != 0 || samples[5].RoundTrip == 0 {
		t.Fatalf("the samples are %v", samples)
	}

	runtime.Stop()
	r.Until("the attachment has ended", func() bool { return r.post("reconnect", "").field("code") == "ENOTARGET" })
	r.awaitStatus("target", "null")
	u.wantClosed(address)
	u.Equal("the events", r.eventKinds(), "connected health health health lost ended")
}

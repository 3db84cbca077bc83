package relay_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/tunnel"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/testuser"
	"alicectl/testenv/webuser"
)

func TestASwitchChecksFirstAndClosesTheOldForward(t *testing.T) {
	u := newUser(t)
	first, second := u.RunNamed("first", u.DefaultHome(""), 0), u.NewProject("local", "lab")
	r := u.relay(checkOnRequest())
	u.Answers(r.read("status"), http.StatusOK, "generation", "0", "target", "null", "targetUrl", "null", "targetConnection", "null")
	old := r.connect("local/default")
	keptOld := func(code string) {
		t.Helper()
		u.Answers(r.post("connect", webuser.Keys("local/lab")), http.StatusBadGateway, "code", code)
		u.Answers(r.read("status"), http.StatusOK, "generation", "1", "target.project", "default", "switching", "false")
		u.Answers(r.read("startup-target"), http.StatusOK, "target.project", "default")
		u.Equal("the old address's answer", u.Get(old).Body, "first")
	}
	keptOld("ENOTRUNNING")
	impostor := fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: second, ProjectID: "alice-project-someoneelse"})
	keptOld("EIDENTITY")
	impostor.Stop()
	lab := u.RunNamed("second", second, 0)
	lab.Sick.Store(true)
	keptOld("EUNHEALTHY")
	lab.Sick.Store(false)

	address := r.connect("local/lab")
	u.Equal("the new address's answer", u.Get(address).Body, "second")
	u.WantClosed(old)
	u.Answers(u.Get(address, "Host", old[len("http://"):]), http.StatusForbidden)
	u.Answers(r.read("startup-target"), http.StatusOK, "target.project", "lab", "error", "null")
	u.Answers(r.post("connect", webuser.Keys("local/lab")), http.StatusOK, "generation", "2", "targetUrl", address)

	u.Answers(r.post("disconnect", ""), http.StatusOK, "generation", "3", "target", "null")
	u.WantClosed(address)
	u.Answers(r.post("reconnect", ""), http.StatusServiceUnavailable, "code", "ENOTARGET")
	u.Answers(r.read("startup-target"), http.StatusOK, "target.project", "lab")
	u.Equal("the first Runtime's answer", u.Get(api.LoopbackURL(first.Port)).Body, "first")
	u.Equal("the address on a second visit", r.connect("local/default"), old)
}

func TestOnlyTheUsersChoiceSavesTheDefault(t *testing.T) {
	u := newUser(t)
	u.RunNamed("lab", u.NewProject("local", "lab"), 0)
	r := u.relay(checkOnRequest())
	target, err := r.origin.TargetByKeys(t.Context(), api.Pair{Machine: "local", Project: "lab"})
	u.Check(err)
	var stages []string
	u.Check(r.Controller.Connect(t.Context(), tunnel.Request{Target: target}, func(event api.Event) {
		if work := r.Controller.State().Get().Work; work.Verb == "Connect" && work.Stage == event.Text {
			stages = append(stages, work.Stage)
		}
	}))
	if work := r.Controller.State().Get().Work; len(stages) != 4 || work != nil {
		t.Fatalf("the stages were %q, and the work is now %+v", stages, work)
	}
	u.Answers(r.post("reconnect", ""), http.StatusOK, "targetConnection", "healthy")
	u.Answers(r.read("startup-target"), http.StatusOK, "target", "null")

	// A lock that cannot be opened stands for any failure to write.
	lock := u.Home + testuser.ConfigDir + "/.alicectl-write.lock"
	u.Remove(lock)
	u.Link(lock, lock)
	u.Contains(u.Answers(r.post("connect", webuser.Keys("local/lab")), http.StatusOK, "target.project", "lab").Field("defaultSaveError"), "the Default was not saved")
	u.Remove(lock)
	u.Answers(r.post("connect", webuser.Keys("local/lab")), http.StatusOK, "defaultSaveError", "null")
	u.Answers(r.read("startup-target"), http.StatusOK, "target.project", "lab")
}

func TestATakenPortHasAVisibleFallback(t *testing.T) {
	u := newUser(t)
	u.RunNamed("first", u.DefaultHome(""), 0)
	r := u.relay(checkOnRequest())
	usual := r.connect("local/default")
	r.post("disconnect", "")
	file := u.DefaultHome("state/remote-targets.json")
	u.Contains(u.Read(file), `"localPort": `+u.PortOf(usual))
	port, _ := strconv.Atoi(u.PortOf(usual))
	u.RunNamed("squatter", u.Dir+"/squatter", port)

	fallback := u.Answers(r.post("connect", webuser.Keys("local/default")), http.StatusOK, "usualPort", u.PortOf(usual)).Field("targetUrl")
	u.Equal("the fallback's answer", u.Get(fallback).Body, "first")
	u.Contains(r.eventKinds(), "notice")
	u.Contains(u.Read(file), `"localPort": `+u.PortOf(usual))
}

func TestALaterChoiceCancelsOneThatHangs(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.RunNamed("far", box.Home+"/.openalice", 0)
	u.RunNamed("near", u.DefaultHome(""), 0)
	r := u.relay(checkOnRequest())
	link.Freeze()
	hanging := make(chan webuser.Reply)
	go func() { hanging <- r.post("connect", webuser.Keys("box/default"), "Idempotency-Key", "first") }()
	r.awaitStatus("switching", "true")
	address := r.connect("local/default")
	u.Answers(<-hanging, http.StatusConflict, "code", "ECANCELLED")
	link.Thaw()
	u.Answers(r.post("connect", webuser.Keys("box/default"), "Idempotency-Key", "first"), http.StatusConflict, "code", "ECANCELLED")
	u.Equal("the answer", u.Get(address).Body, "near")
	u.Answers(r.read("startup-target"), http.StatusOK, "target.machine", "local")
}

func TestOnlyAbsenceEndsAnAttachment(t *testing.T) {
	u := newUser(t)
	runtime := u.RunNamed("first", u.DefaultHome(""), 0)
	timing := checkOnRequest()
	timing.Absence = time.Nanosecond
	r := u.relay(timing)
	address := r.connect("local/default")
	runtime.Sick.Store(true)
	for _, health := range []string{"degraded", "degraded", "unreachable", "unreachable"} {
		u.Answers(r.post("reconnect", ""), http.StatusBadGateway, "code", "EUNHEALTHY")
		u.Answers(r.read("status"), http.StatusOK, "targetHealth", health, "forwardOpen", "true", "generation", "1")
		u.Equal("a sick Runtime's answer", u.Get(address).Body, "first")
	}
	runtime.Sick.Store(false)
	u.Answers(r.post("reconnect", ""), http.StatusOK, "targetHealth", "healthy", "targetConnection", "healthy", "generation", "1")
	if r.Controller.State().Get().Attachment.RoundTrip == 0 {
		t.Fatal("a check that passed took no time")
	}

	runtime.Stop()
	r.Until("the attachment has ended", func() bool { return r.post("reconnect", "").Field("code") == "ENOTARGET" })
	r.awaitStatus("target", "null")
	u.WantClosed(address)
	u.Equal("the events", r.eventKinds(), "connected health health health lost ended")
}

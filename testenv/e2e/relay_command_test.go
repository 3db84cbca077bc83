package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

// interrupt ends a job that runs until it is told to.
func (u user) interrupt(job *testuser.Job) testuser.Result {
	u.t.Helper()
	u.check(job.Process.Signal(syscall.SIGINT))
	result := job.Finish()
	if result.Status != 0 {
		u.t.Fatalf("an interruption is no failure: %+v", result)
	}
	return result
}

// openedBy gives the user a browser that only records its arguments, and returns a wait for them.
func (u user) openedBy() func() string {
	record := u.Dir + "/opened"
	u.Write(u.Dir+"/bin/recorder", "#!/bin/sh\necho \"$@\" >"+record+".new && mv "+record+".new "+record+"\n")
	u.Env = u.Env.With("BROWSER", u.Dir+"/bin/recorder")
	return func() string {
		u.Until("a browser is opened", func() bool { return exists(record) })
		defer u.Remove(record)
		return strings.TrimSpace(u.Read(record))
	}
}

func TestRelayOpensTheProjectAndLeavesItRunning(t *testing.T) {
	u := newUser(t)
	opened := u.openedBy()
	u.runNamed("lab", u.newProject("local", "lab"), 0)
	u.Fails(1, "ENOTRUNNING", words("relay --project default"), "local/default is not running")

	job := u.Start("relay", "--project", "lab", "--json")
	address, started := opened(), job.SoFar()
	u.Equal("the address", started.Field("result.status.targetUrl"), address)
	u.Contains(address, "http://lab-", ".localhost:")
	u.Equal("the answer", u.get(address).body, "lab")
	file := started.Field("result.tokenFile")
	token := testuser.Field(u.Read(file), "token")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the token file is %v (%v)", info, err)
	}
	control := started.Field("result.url")
	u.answers(u.get(control+"/relay/v1/startup-target", "Authorization", "Bearer "+token), http.StatusOK, "target", "null")
	u.Fails(1, "EADDRINUSE", words("relay --port "+u.portOf(control)), "control port")

	result := u.interrupt(job)
	u.Lacks(result.Stdout+result.Stderr, token)
	u.wantClosed(address)
	u.WantClass("running", "--project", "lab")
	if exists(file) {
		t.Fatal("the token file is left")
	}
}

func TestRelayWithoutARunningDefaultOpensTheDashboard(t *testing.T) {
	u := newUser(t)
	opened := u.openedBy()
	job := u.Start("relay", "--plain-host", "--port", u.FreePort())
	launcher := strings.TrimPrefix(opened(), "file://")
	access := u.Read(strings.TrimSuffix(launcher, "html") + "json")
	control, token := testuser.Field(access, "url"), testuser.Field(access, "token")
	u.Contains(u.Read(launcher), control+"/#token="+token)

	u.runNamed("first", u.DefaultHome(""), 0)
	address := u.send(http.MethodPost, control+"/relay/v1/connect", keys("local/default"), "Authorization", "Bearer "+token).field("targetUrl")
	u.Contains(address, "http://127.0.0.1:")
	u.Equal("the answer", u.get(address).body, "first")
	job.Await("local/default: connected at " + address)
	result := u.interrupt(job)
	u.Contains(result.Stdout, "OpenAlice relay: "+control)
	u.Contains(result.Stderr, "no project is selected: local/default is not running", "try:  alicectl up", "with --plain-host")
	u.Lacks(result.Stdout+result.Stderr, token)
}

func TestWatchTellsTheTerminalAndTheWebhook(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	runtime := u.runNamed("far", box.Home+"/.openalice", 0)
	posts := make(chan string, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer webhook.Close()
	u.Write(u.Home+"/webhook", webhook.URL+"/s3cret\n")
	u.Lacks(u.Fails(2, "EUSAGE", words("watch --notify ftp://host/s3cret"), "not an http").Stderr, "s3cret")
	u.Fails(1, "EPROJECTHOME", words("watch --project nothing"))

	all, one := u.Start(words("watch --all --json --interval 1 --notify @webhook")...), u.Start(words("watch --machine box --interval 1")...)
	both := func(text string) { all.Await(text); one.Await(text) }
	both("box/default is running, healthy")
	all.Await("local/default is absent")
	runtime.Stop()
	both("box/default is absent (was ")
	var posted string
	u.Until("the stop is posted", func() bool {
		if len(posts) > 0 {
			posted = <-posts
		}
		return testuser.Field(posted, "state") == "absent"
	})
	u.Equal("the posted project", testuser.Field(posted, "machine")+"/"+testuser.Field(posted, "project"), "box/default")
	all.Await(`"id":"` + testuser.Field(posted, "id") + `"`)

	u.Must("machine", "disable", "box", "--yes")
	both("box is disabled (was online)")
	both("box/default is unknown (was absent)")
	u.Lacks(u.interrupt(one).Stdout, "local/")
	result := u.interrupt(all)
	u.Lacks(result.Stdout+result.Stderr, "s3cret")
	for line := range strings.Lines(result.Stdout) {
		u.Equal("a line's schema", testuser.Field(line, "schemaVersion"), "1")
	}
}

func TestWatchPostsAlthoughItsOutputCannotBeWritten(t *testing.T) {
	u := newUser(t)
	runtime := u.runNamed("first", u.DefaultHome(""), 0)
	var stopped atomic.Bool
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); testuser.Field(string(body), "state") == "absent" {
			stopped.Store(true)
		}
	}))
	defer webhook.Close()
	job := u.StartCommand(u.Command("sh", "-c", `exec "$0" watch --interval 1 --notify "$1" 1</dev/null`, programs.Path("alicectl"), webhook.URL))
	job.Await("changes are still posted")
	runtime.Stop()
	u.Until("the stop is posted", stopped.Load)
	u.check(job.Process.Signal(syscall.SIGINT))
	job.Finish()
}

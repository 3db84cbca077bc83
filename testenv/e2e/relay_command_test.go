package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/testenv/account"
	"alicectl/testenv/testuser"
	"alicectl/testenv/webuser"
)

func TestRelayOpensTheProjectAndLeavesItRunning(t *testing.T) {
	u := webuser.New(t, programs)
	opened := u.OpenedBy()
	u.RunNamed("lab", u.NewProject("local", "lab"), 0)
	u.Fails(1, "ENOTRUNNING", words("relay --project default"), "local/default is not running")

	job := u.Start("relay", "--project", "lab", "--json")
	address, started := opened(), job.SoFar()
	u.Equal("the address", started.Field("result.status.targetUrl"), address)
	u.Contains(address, "http://lab-", ".localhost:")
	u.Equal("the answer", u.Get(address).Body, "lab")
	file := started.Field("result.tokenFile")
	token := testuser.Field(u.Read(file), "token")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the token file is %v (%v)", info, err)
	}
	control := started.Field("result.url")
	u.Answers(u.Get(control+"/relay/v1/startup-target", "Authorization", "Bearer "+token), http.StatusOK, "target", "null")
	u.Fails(1, "EADDRINUSE", words("relay --port "+u.PortOf(control)), "control port")

	result := u.Interrupt(job)
	u.Lacks(result.Stdout+result.Stderr, token)
	u.WantClosed(address)
	u.WantClass("running", "--project", "lab")
	if exists(file) {
		t.Fatal("the token file is left")
	}
}

func TestRelayWithoutARunningDefaultOpensTheDashboard(t *testing.T) {
	u := webuser.New(t, programs)
	opened := u.OpenedBy()
	job := u.Start("relay", "--plain-host", "--port", u.FreePort())
	launcher := strings.TrimPrefix(opened(), "file://")
	access := u.Read(strings.TrimSuffix(launcher, "html") + "json")
	control, token := testuser.Field(access, "url"), testuser.Field(access, "token")
	u.Contains(u.Read(launcher), control+"/#token="+token)

	u.RunNamed("first", u.DefaultHome(""), 0)
	address := u.Send(http.MethodPost, control+"/relay/v1/connect", webuser.Keys("local/default"), "Authorization", "Bearer "+token).Field("targetUrl")
	u.Contains(address, "http://127.0.0.1:")
	u.Equal("the answer", u.Get(address).Body, "first")
	job.Await("local/default: connected at " + address)
	result := u.Interrupt(job)
	u.Contains(result.Stdout, "OpenAlice relay: "+control)
	u.Contains(result.Stderr, "no project is selected: local/default is not running", "try:  alicectl up", "with --plain-host")
	u.Lacks(result.Stdout+result.Stderr, token)
}

func TestWatchTellsTheTerminalAndTheWebhook(t *testing.T) {
	u := webuser.New(t, programs)
	box, _ := u.AddMachine("box")
	runtime := u.RunNamed("far", box.Home+"/.openalice", 0)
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
	all.Await("local/default is stopped")
	runtime.Stop()
	both("box/default is stopped, trading off in lite (was ")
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
	both("box/default is unknown (was stopped, trading off in lite)")
	u.Lacks(u.Interrupt(one).Stdout, "local/")
	result := u.Interrupt(all)
	u.Lacks(result.Stdout+result.Stderr, "s3cret")
	for line := range strings.Lines(result.Stdout) {
		u.Equal("a line's schema", testuser.Field(line, "schemaVersion"), "1")
	}
}

func TestWatchPostsAlthoughItsOutputCannotBeWritten(t *testing.T) {
	u := webuser.New(t, programs)
	runtime := u.RunNamed("first", u.DefaultHome(""), 0)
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
	u.Check(job.Process.Signal(syscall.SIGINT))
	job.Finish()
}

func TestRelaySignsInABrowserThatWasRefused(t *testing.T) {
	u := webuser.New(t, programs)
	other, opened := u.OtherAccount(), u.OpenedBy()
	u.RunNamed("first", u.DefaultHome(""), 0)
	job := u.Start("relay")
	address := opened()
	u.Contains(u.Answers(other.Get(address, "Accept", "text/html"), http.StatusForbidden).Body, "sign-in link")

	launcher := opened()
	file := strings.TrimPrefix(launcher, "file://")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the launcher is %v (%v)", info, err)
	}
	cookie := other.SignIn(regexp.MustCompile(`http://[^"]+`).FindString(u.Read(file)))
	u.Equal("the answer", other.Get(address, "Cookie", cookie).Body, "first")

	result := u.Interrupt(job)
	_, key, _ := strings.Cut(cookie, "=")
	u.Contains(result.Stdout, "Sign-in link: "+launcher)
	u.Lacks(result.Stdout+result.Stderr+address+launcher, key)
	if exists(file) {
		t.Fatal("the launcher is left")
	}
}

func TestTheBuiltinRuntimeServesOnlyItsOwner(t *testing.T) {
	u := webuser.New(t, programs)
	other := u.OtherAccount()
	endpoint := u.DefaultHome("state/cli-endpoint.json")
	u.Write(endpoint, "{}")
	u.Check(os.Chmod(endpoint, 0o644))
	u.Must("up")
	web := u.Status("endpoints.web")
	for _, path := range []string{"/", "/api/overview", "/api/alice-project", "/api/inbox/history", "/cli/project/data/manifest"} {
		u.Contains(u.Answers(other.Get(web+path, api.BuiltinKeyHeader, "guess"), http.StatusForbidden).Body, "alicectl relay")
	}
	u.Answers(other.Get(web+"/api/auth/status"), http.StatusOK)
	u.Answers(u.Get(web+"/api/overview"), http.StatusOK)
	if info, err := os.Stat(endpoint); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the file with the key is %v (%v)", info, err)
	}

	// exec gets in although the kernel names another account.
	parsed, err := url.Parse(web)
	u.Check(err)
	u.Write(endpoint, strings.Replace(u.Read(endpoint), parsed.Host, account.Forwarder(t, parsed.Host), 1))
	u.Must(words("exec alice inbox list")...)
}

func TestDoctorLooksForOtherAccounts(t *testing.T) {
	newUser(t).doctor().finds("machine.accounts", "pass", "this machine")
}

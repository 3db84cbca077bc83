package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/ports"
	"alicectl/probe"
	"alicectl/testenv/testuser"
)

// occupy listens on a free port from this process.
func (u user) occupy() string {
	u.t.Helper()
	port := u.FreePort()
	number, _ := strconv.Atoi(port)
	u.listen(number)
	return port
}

func (u user) listen(port int) {
	u.t.Helper()
	listener, err := probe.Listen(u.t.Context(), port)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { listener.Close() })
}

// createProjects registers projects that run the stand-in for a native release.
func (u user) createProjects(keys ...string) {
	u.t.Helper()
	u.Release(u.DefaultHome(""), "0.94.0", "aaaaaaaaaaaaaaaa")
	for _, key := range keys {
		u.Must("create", "alice-project", "--name", key, "--home", u.Home+"/"+key, "--yes")
	}
}

// portsOf reads what a project's Guardian was told.
func (u user) portsOf(key string) ports.Set {
	u.t.Helper()
	environ, set := u.Process("owner.pid", "--project", key).Environ(), ports.Set{}
	for _, role := range ports.Roles() {
		set[role], _ = strconv.Atoi(environ.Get(role.Variable()))
	}
	return set
}

func TestProjectsKeepFourPortsOfTheirOwnInAnyOrder(t *testing.T) {
	u := newUser(t)
	keys := words("a b c")
	u.createProjects(keys...)
	var jobs []*testuser.Job
	for _, key := range keys {
		jobs = append(jobs, u.Start("up", "--project", key))
	}
	owners, first := map[int]string{}, map[string]ports.Set{}
	for i, key := range keys {
		u.Equal("the exit status", strconv.Itoa(jobs[i].Finish().Status), "0")
		first[key] = u.portsOf(key)
		for role, port := range first[key] {
			if port == 0 || owners[port] != "" {
				t.Fatalf("the %s port of %s is %d, beside %v", role, key, port, owners)
			}
			owners[port] = key
		}
	}

	u.Must("down", "--all", "--yes")
	for _, key := range words("c b a") {
		u.Must("up", "--project", key)
		u.Lacks(u.Must("restart", "--project", key).Stderr, "keeping")
		u.Equal("the UTA port of "+key, strconv.Itoa(u.portsOf(key)[ports.UTA]), strconv.Itoa(first[key][ports.UTA]))
	}
	if exists(u.Home + "/a/data/config/ports.json") {
		t.Fatal("ports.json was written")
	}
	u.Lacks(u.Read(u.Home+testuser.ConfigDir+"/config.json"), `"port"`)
}

func TestAnAutomaticPortThatWasTakenIsReplaced(t *testing.T) {
	u := newUser(t)
	u.createProjects("a")
	u.Must("up", "--project", "a")
	before := u.portsOf("a")
	u.Must("down", "--project", "a")
	u.listen(before[ports.UTA])
	u.Must("up", "--project", "a")
	if u.portsOf("a")[ports.UTA] == before[ports.UTA] {
		t.Fatal("orders would go to the program that took the UTA port")
	}
}

// Nothing listens on the stand-in's UTA port, as with trading off.
func TestAPromisedUTAPortIsNotGivenAway(t *testing.T) {
	u := newUser(t)
	u.createProjects("a", "b")
	u.Must("up", "--project", "a")
	uta := strconv.Itoa(u.portsOf("a")[ports.UTA])
	u.Fails(1, "EADDRINUSE", words("up --project b --port "+uta), "the UTA port of", "project a")
	u.Env = u.Env.With("OPENALICE_UTA_PORT", uta)
	u.Fails(1, "EADDRINUSE", words("up --project b"), "pinned by OPENALICE_UTA_PORT", "project a")
}

func TestConfigSetRefusesAPortThatWouldCollide(t *testing.T) {
	u := newUser(t)
	u.createProjects("a", "b")
	port := u.FreePort()
	u.Fails(1, "EADDRINUSE", words("config set port --defaults "+port), "would collide")
	u.Must("config", "set", "port", port, "--project", "a")
	u.Fails(1, "EADDRINUSE", words("config set port --project b "+port), "the Web port of project a")
	u.Fails(1, "EADDRINUSE", words("config set env.OPENALICE_UTA_PORT --project b "+port), "the Web port of project a")
	u.Fails(1, "EADDRINUSE", words("config set env.OPENALICE_MCP_PORT --project a "+port), "this project's Web port")
	u.Fails(1, "EADDRINUSE", words("config set port 47333 --project b"), "47333")
	u.Fails(1, "EADDRINUSE", words("config set port --project b "+u.occupy()), "(pid "+strconv.Itoa(os.Getpid())+")")

	u.Must("up", "--project", "a")
	uta := strconv.Itoa(u.portsOf("a")[ports.UTA])
	u.Must("down", "--project", "a")
	u.Fails(1, "EADDRINUSE", words("config set port --project b "+uta), "the UTA port of project a")
	u.Equal("b's port is automatic", u.Must("project", "list", "--json").Field(`projects.#(key=="b").portAutomatic`), "true")
}

func TestStatusAndDoctorFailWhenTheUTAPortIsAnsweredByAnother(t *testing.T) {
	u := newUser(t)
	u.createProjects("a")
	u.Must("project", "use", "a")
	u.Must("up")
	uta := u.portsOf("a")[ports.UTA]
	u.Signal(u.Process("componentDetail.uta.pid"), syscall.SIGKILL)
	u.WantClass("running")

	u.listen(uta)
	status := u.Run("status", "--json")
	u.Equal("the exit status", strconv.Itoa(status.Status), "1")
	u.Equal("the class", status.Field("result.status.class"), "running")
	u.Equal("the fault", status.Field("result.fault.code"), "EPORTSHARED")
	u.Contains(u.Run("status").Stderr, "orders may reach the wrong account", "(pid "+strconv.Itoa(os.Getpid())+")", "alicectl restart")
	all := u.Run("status", "--all")
	u.Equal("the exit status with --all", strconv.Itoa(all.Status), "1")
	u.Contains(all.Stderr, "local/a: orders may reach the wrong account")
	u.Contains(u.Must("up").Stderr, "orders may reach the wrong account")
	u.doctor().finds("runtime.port", "fail", strconv.Itoa(uta))

	u.Must("restart")
	u.WantClass("running")
}

func TestABusyPinnedPortNamesItsSourceAndItsHolder(t *testing.T) {
	u := newUser(t)
	port, holder := u.FreePort(), "(pid "+strconv.Itoa(os.Getpid())+")"
	u.Must("config", "set", "port", port)
	number, _ := strconv.Atoi(port)
	u.listen(number)
	u.Fails(1, "EADDRINUSE", words("up"), "config.json", holder)
	u.Must("config", "unset", "port")
	u.Fails(1, "EADDRINUSE", words("up --port "+port), "pinned by --port", holder)

	u.Write(u.DefaultHome("data/config/ports.json"), `{"web":`+port+`}`)
	u.Fails(1, "EADDRINUSE", words("up"), "ports.json", "config set port")
	u.Contains(u.Must("config", "show").Stdout, port, "ports.json")

	u.Env = u.Env.With("OPENALICE_WEB_PORT", port)
	u.Fails(1, "EADDRINUSE", words("up"), "pinned by OPENALICE_WEB_PORT")

	u.Write(u.DefaultHome("data/config/ports.json"), "{\n\"web\": }")
	u.Fails(1, "EPROJECTCONFIG", words("up"), "ports.json", "line 2")
	u.wantNothingLeft()
}

func TestThePortThatOpenAliceWritesPinsNothing(t *testing.T) {
	u := newUser(t)
	u.createProjects("a", "b")
	for _, key := range words("a b") {
		u.Write(u.Home+"/"+key+"/data/config/ports.json", `{"web":3002}`)
		u.Equal("the warnings", u.Must("up", "--project", key).Stderr, "")
	}
	if a, b := u.portsOf("a")[ports.Web], u.portsOf("b")[ports.Web]; a == b {
		t.Fatalf("both are on port %d", a)
	}
}

func TestARestartKeepsItsPortUntilPortsJSONIsEdited(t *testing.T) {
	u := newUser(t)
	first, pinned, edited := u.FreePort(), u.FreePort(), u.FreePort()
	u.Write(u.DefaultHome("fakealice-pin"), `{"web":`+pinned+`}`)
	u.Contains(u.Must("up", u.Checkout("app"), "--port", first).Stdout, first)
	u.Contains(u.Must("restart").Stdout, "127.0.0.1:"+first)
	u.doctor().finds("runtime.port", "warn", "pins the next fresh start to port "+pinned)
	u.Must("down")
	u.Contains(u.Must("up").Stdout, "127.0.0.1:"+pinned)
	u.Contains(u.Must("up", "--port", first).Stderr, "is not in effect")

	u.Write(u.DefaultHome("data/config/ports.json"), `{"web":`+edited+`}`)
	if out := u.Must("restart").Stdout; !strings.Contains(out, "127.0.0.1:"+edited) {
		t.Fatal(out)
	}
}

func TestARuntimesOwnVariablesPinNothingInItsTerminal(t *testing.T) {
	u := newUser(t)
	u.createProjects("a", "b")
	u.Must("up", "--project", "a")
	u.Env = u.Process("componentDetail.alice.pid", "--project", "a").Environ()
	u.Contains(u.Must("restart").Stdout, "Provider: bun")
	u.Env = u.Env.Without("OPENALICE_HOME")
	u.Contains(u.Must("up", "--project", "b").Stdout, "Provider: bun")
	if a, b := u.portsOf("a"), u.portsOf("b"); a[ports.UTA] == b[ports.UTA] || a[ports.Web] == b[ports.Web] {
		t.Fatalf("a has %v, and b %v", a, b)
	}
}

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// superviseTrader puts the real OpenAlice under a supervisor with default settings.
func (t trial) superviseTrader(u *testuser.User) *testuser.Pager {
	if !t.isUsual() {
		t.Skip("a supervisor has one project")
	}
	t.startTrader(u, 1)
	u.SaveQuietSettings()
	pager := u.Pager()
	u.Supervise("--interrupt")
	return pager
}

// trades asks Alice directly, so that no command of ours runs.
func (t trial) trades(web string) bool {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, web+"/api/trading/uta", nil) // the address is our own
	response, err := (&http.Client{Timeout: time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return testuser.Field(string(answer), "utas.0.health.status") == "healthy"
}

// awaitTrading waits until the victim is gone and trading is back. That may take monit several minutes.
func (t trial) awaitTrading(web string, victim proc.Process) {
	for began := time.Now(); victim.Alive() || !t.trades(web); {
		if time.Since(began) > 6*time.Minute || probe.Pause(t.Context(), 100*time.Millisecond) != nil {
			t.Fatalf("trading is not back after a fault of %s", victim)
		}
	}
}

// monitControl has monit poll at Debian's default interval, and restart the project at the first failed check.
const monitControl = `set daemon 120
set pidfile %[1]s/monit.pid
set statefile %[1]s/monit.state
set idfile %[1]s/monit.id
check host openalice with address 127.0.0.1
  start program = "%[2]s up"
  restart program = "%[2]s restart --force --interrupt"
  if failed port %[3]d protocol http request "/api/auth/status" then restart
  if failed port %[4]d protocol http request "/__uta/health" then restart
`

// startMonit has monit watch the same ports. It returns halfway through a cycle, which is when the average fault comes.
func (t trial) startMonit(u *testuser.User) {
	told := ports.Told(u.Process("componentDetail.alice.pid").Environ())
	script := u.Dir + "/bin/alicectl-for-monit" // monit gives its programs an environment of its own
	u.Write(script, "#!/bin/sh\nexec env "+strings.Join(u.Env, " ")+` alicectl "$@"`+"\n")
	u.Write(u.Dir+"/monitrc", fmt.Sprintf(monitControl, u.Dir, script, told[ports.Web], told[ports.UTA]))
	if err := os.Chmod(u.Dir+"/monitrc", 0o600); err != nil {
		t.Fatal(err)
	}
	u.StartCommand(u.Command(need.Program(t, "monit"), "-I", "-c", u.Dir+"/monitrc"))
	_ = probe.Pause(t.Context(), time.Minute)
}

func mending(t trial) {
	for _, fault := range []struct {
		name, pid, alert string
		signal           syscall.Signal
		most             float64
	}{
		{"a killed UTA", "componentDetail.uta.pid", "opened trading-down", syscall.SIGKILL, 15},
		{"a frozen UTA", "componentDetail.uta.pid", "opened trading-down", syscall.SIGSTOP, 40},
		{"a killed Alice", "componentDetail.alice.pid", "opened crash", syscall.SIGKILL, 20},
		{"a frozen Alice", "componentDetail.alice.pid", "opened hang", syscall.SIGSTOP, 60},
	} {
		t.part(fault.name, func(t trial) {
			strike := func(u *testuser.User, meanwhile func()) figure {
				web, victim, began := u.Status("endpoints.web"), u.Process(fault.pid), time.Now()
				u.Signal(victim, fault.signal)
				meanwhile()
				t.awaitTrading(web, victim)
				return figure{time.Since(began).Seconds(), "s"}
			}
			u := t.newUser()
			pager := t.superviseTrader(u)
			var alerting series
			ours := strike(u, func() { alerting.time(func() { pager.Await(fault.alert) }) })
			u.Must("down")
			t.within("after "+fault.name+": trading is back in", ours, fault.most)
			t.within("after "+fault.name+": the alert arrives in", figure{alerting.median().value / 1000, "s"}, 30)

			peer := t.newUser()
			t.startTrader(peer, 1)
			t.startMonit(peer)
			t.note(row{what: "after " + fault.name + ", beside monit", ours: ours, peer: "monit", theirs: strike(peer, func() {})})
		})
	}
}

func supervisorIdle(t trial) {
	u := t.newUser()
	t.superviseTrader(u)
	pid := u.Supervisor().PID
	t.within("an idle supervisor: share of a core", t.load(pid, func() { _ = probe.Pause(t.Context(), 6*idleTime) }), 0.5)
	t.within("an idle supervisor: memory", mib(t.numberIn(procFile(pid, "status"), "VmRSS:")/1024), 20)
}

func supervisorLoaded(t trial) {
	u := t.newUser()
	pager := t.superviseTrader(u)
	before := []proc.Process{u.Process("componentDetail.alice.pid"), u.Process("componentDetail.uta.pid")}
	for range runtime.NumCPU() {
		u.StartCommand(u.Command("sh", "-c", "while :; do :; done"))
	}
	_ = probe.Pause(t.Context(), 10*time.Minute)
	restarts := 0.0
	for _, process := range before {
		if !process.Alive() {
			restarts++
		}
	}
	t.within("false restarts in 10 minutes with all "+strconv.Itoa(runtime.NumCPU())+" cores saturated", figure{value: restarts}, 0)
	u.Equal("the alerts", pager.Summary(), "")
}

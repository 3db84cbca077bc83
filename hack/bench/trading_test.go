package bench

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strings"
	"syscall"

	"alicectl/testenv/isolation"
	"alicectl/testenv/testuser"
)

const usualAccounts = 5

// tradingStatus measures against a running built-in Runtime, whose status reads no trading.
func tradingStatus(t trial) {
	u := t.newUser()
	t.startTrader(u, usualAccounts*t.scale)
	u.Must("create", "alice-project", "--name", "plain", "--home", u.Home+"/plain", "--yes")
	u.Must("up", "--project", "plain", "--provider", "builtin")
	added := func(rounds int, flags ...string) figure {
		var trader, plain series
		for range rounds {
			shown := t.run(&trader, u, "alicectl", append(flags, "status", "--json", "--home", u.DefaultHome(""))...)
			if state := testuser.Field(shown, "result.status.trading.state"); state != "ready" {
				t.Fatalf("trading is %q: %s", state, shown)
			}
			t.run(&plain, u, "alicectl", append(flags, "status", "--json", "--home", u.Home+"/plain")...)
		}
		return figure{trader.median().value - plain.median().value, "ms"}
	}
	t.within(t.sized("`status` with %d accounts: time added by trading", usualAccounts), added(100), 25)
	if !t.isUsual() {
		return
	}

	t.distantServer(u)
	remote := added(21, "--keep", "10m", "--machine", "far")
	t.note(row{what: "the same on a kept link, 50 ms: time added", ours: remote})
	t.within("the same: round trips added", figure{value: math.Floor(max(0, remote.value) / milliseconds(roundTrip).value)}, 0)

	for _, frozen := range []struct{ name, pid, field, want string }{
		{"UTA", "componentDetail.uta.pid", "trading.state", "down"},
		{"Alice", "componentDetail.alice.pid", "class", "unhealthy"},
		{"Guardian", "owner.pid", "class", "unhealthy"},
	} {
		var usual, hung series
		for range 5 {
			t.run(&usual, u, "alicectl", "status", "--json")
		}
		process := u.Process(frozen.pid)
		u.Signal(process, syscall.SIGSTOP)
		for range 3 {
			u.Equal(frozen.field, testuser.Field(t.run(&hung, u, "alicectl", "status", "--json"), "result.status."+frozen.field), frozen.want)
		}
		u.Signal(process, syscall.SIGCONT)
		u.Until("trading is ready again", func() bool { return u.Status("trading.state") == "ready" })
		t.within("`status`, "+frozen.name+" frozen: time added", figure{hung.median().value - usual.median().value, "ms"}, 2000)
	}
}

// realRelease is the directory of the real OpenAlice. Without it, the trial is skipped.
func (t trial) realRelease() string {
	if !isolation.IsInside() {
		t.Skip("this needs " + releaseVariable + ", which make bench sets")
	}
	return os.Getenv(releaseVariable)
}

// installRelease puts the real OpenAlice on the user's PATH.
func (t trial) installRelease(u *testuser.User) {
	release := t.realRelease()
	u.Link(release+"/bin/openalice", u.Dir+"/bin/openalice")
	u.Env = append(u.Env, "OPENALICE_NO_UPDATE_CHECK=1", "OPENALICE_BROKER_PACK_AUTO_UPDATE=0")
}

// quietHome turns off what would keep a Runtime busy calling out.
func quietHome(u *testuser.User, home string) {
	u.Write(home+"/data/config/news.json", `{"enabled":false,"feeds":[]}`)
	u.Write(home+"/data/config/market-data.json", `{"enabled":false}`)
}

// addAccounts gives a running OpenAlice simulator accounts, and puts it in pro.
func (t trial) addAccounts(web string, accounts int) {
	for i := range accounts {
		const account = `{"label":"Paper %d","presetId":"mock-simulator","enabled":true,"guards":[],"presetConfig":{}}`
		t.send("POST", web+"/api/trading/config/uta", fmt.Sprintf(account, i))
	}
	t.send("PUT", web+"/api/config/trading", `{"mode":"pro"}`)
}

// startTrader starts the real OpenAlice as the default project, in pro, with simulator accounts.
func (t trial) startTrader(u *testuser.User, accounts int) {
	t.installRelease(u)
	quietHome(u, u.DefaultHome(""))
	u.Must("up")
	t.addAccounts(u.Status("endpoints.web"), accounts)
	u.Must("restart") // each change above restarts UTA, and the last of those must be over
	u.Until("trading is ready", func() bool { return u.Status("trading.state") == "ready" })
	u.Equal("the accounts", u.Status("trading.accounts.#"), fmt.Sprint(accounts))
}

func (t trial) send(method, url, body string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: status %d: %s", method, url, response.StatusCode, answer)
	}
}

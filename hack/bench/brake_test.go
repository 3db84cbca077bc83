package bench

import (
	"fmt"
	"strings"

	"alicectl/testenv/testuser"
)

// brake lowers a fleet with one running project on each machine. Two are the real OpenAlice, and the others are built-in.
func brake(t trial) {
	const usualSize, realCount = 20, 2
	u := t.newUser()
	t.installRelease(u)
	size := usualSize * t.scale
	t.fleet(u, size)
	var traders []string
	for i := range size {
		machine := fmt.Sprintf("m%04d", i)
		if i < realCount {
			t.startRemoteTrader(u, machine)
			traders = append(traders, machine)
		} else {
			u.Must("--machine", machine, "up", "--provider", "builtin", "--port", u.FreePort())
		}
	}
	raise := func(machines ...string) {
		for _, machine := range machines {
			u.Must("--machine", machine, "mode", "pro", "--yes")
			u.Until("trading is ready", func() bool { return u.Status("trading.state", "--machine", machine) == "ready" })
		}
	}
	// One Runtime is timed without SSH, by the command line of its own machine.
	here := []string{"HOME=" + strings.TrimSuffix(u.Status("home", "--machine", traders[0]), "/.openalice"), "alicectl"}

	var braking, status, lowering, reading series
	for range t.rounds(7, 1) {
		raise(traders...)
		t.run(&status, u, "alicectl", "status", "--all", "--json")
		shown := t.run(&braking, u, "alicectl", "mode", "readonly", "--all", "--json")
		if confirmed := strings.Count(shown, "readonly, confirmed (was pro)"); confirmed != realCount {
			t.Fatalf("%d Runtimes confirmed the mode, want %d: %s", confirmed, realCount, shown)
		}
		u.Equal("the projects lowered", testuser.Field(shown, `result.targets.#(state=="done")#|#`), fmt.Sprint(size))

		u.Until("UTA is back", func() bool { return u.Status("trading.state", "--machine", traders[0]) == "ready" })
		raise(traders[0])
		t.run(&reading, u, "env", append(here, "version")...)
		u.Contains(t.run(&lowering, u, "env", append(here, "mode", "readonly")...), "readonly, confirmed (was pro)")
	}
	confirming := figure{lowering.median().value - reading.median().value, "ms"}
	what := t.sized("`mode readonly --all`, %d projects, 50 ms", usualSize)
	t.versus(what, &braking, "`status --all`", &status, nil)
	t.note(row{what: what + ": one Runtime confirms in", ours: confirming})
	t.note(row{
		what: what + ", less that time", ours: figure{braking.median().value - confirming.value, "ms"},
		peer: "`status --all`", theirs: status.median(), most: new(1.5),
	})
}

// startRemoteTrader starts the real OpenAlice as a machine's default project, with one simulator account.
func (t trial) startRemoteTrader(u *testuser.User, machine string) {
	u.SaveQuietSettings("--machine", machine)
	quietHome(u, u.Status("home", "--machine", machine))
	u.Must("--machine", machine, "up", "--port", u.FreePort())
	t.addAccounts(u.Status("endpoints.web", "--machine", machine), 1)
	u.Must("--machine", machine, "restart", "--interrupt") // each change above restarts UTA, and the last of those must be over
}

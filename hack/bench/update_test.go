package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/mirror"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const (
	// usualFiles, of 20 KB each, are in the Workspaces of a home of the usual size.
	usualFiles = 2500
	// updateAllowance is what an update may add to two plain restarts.
	updateAllowance = 15 * time.Second
)

// updateInterruption times how long the real OpenAlice on a distant server cannot trade, as seen from its Web port.
func updateInterruption(t trial) {
	u := t.newUser()
	t.installRelease(u)
	release, err := mirror.Load(t.realRelease())
	if err != nil {
		t.Fatal(err)
	}
	u.Remove(u.Dir + "/bin/openalice")
	server := mirror.Start(t)
	server.Publish(api.ChannelStable, release)
	u.Env = server.Use(u.Env)
	box := u.Machine(sshd.Options{OpenSSH: true})
	u.AddHost(box.HostBlock("far", box.Via(shape.Start(t, box.Address(), roundTrip).Port)...))
	u.Must("machine", "add", "far", "--label", "far", "--yes")
	u.Must("project", "use", "far/default")
	u.SaveQuietSettings("--machine", "far")
	home := box.Home + "/.openalice"
	quietHome(u, home)
	for i := range usualFiles * t.scale {
		u.Write(fmt.Sprintf("%s/workspaces/workspaces/ws-%d/notes-%d.md", home, i/100, i), strings.Repeat("margins and guidance\n", 1000))
	}
	u.Must("install")
	u.Must("up")
	web := u.Status("endpoints.web")
	t.addAccounts(web, usualAccounts)
	u.Must("restart") // each change above restarts UTA, and the last of those must be over

	var restart series
	for range t.rounds(3, 1) {
		t.interruption(&restart, u, web, 0, "restart")
	}
	most := 2*restart.median().value + milliseconds(updateAllowance).value
	for i, update := range []struct {
		name, code string
		status     int
	}{{"exits", "exit 1", 1}, {"hangs", "exec sleep 600", 1}, {"is good", "true", 0}} {
		server.Publish(api.ChannelStable, release.WithVersion(fmt.Sprint("0.95.", i)).BeforeStart(update.code))
		var ours series
		t.interruption(&ours, u, web, update.status, "update")
		what := t.sized("`update` to a release that "+update.name+", with %d files: trading interrupted", usualFiles)
		t.atAnySize().within(what, ours.median(), most)
	}
	t.note(row{what: t.sized("`restart`, with %d files: trading interrupted", usualFiles), ours: restart.median()})
}

// interruption runs a command, and adds to into the time from when trading first fails until it last comes back.
func (t trial) interruption(into *series, u *testuser.User, web string, status int, command string) {
	u.Until("it trades", func() bool { return trades(t.Context(), web) })
	watching, stop := context.WithCancel(t.Context())
	defer stop()
	gap := make(chan time.Duration, 1)
	go func() {
		var first, last time.Time
		for watching.Err() == nil || !trades(t.Context(), web) {
			if !trades(t.Context(), web) {
				last = time.Now()
			}
			if first.IsZero() {
				first = last
			}
			if probe.Pause(t.Context(), 20*time.Millisecond) != nil {
				break
			}
		}
		gap <- last.Sub(first)
	}()
	u.Equal("the exit status of "+command, fmt.Sprint(u.Run(command).Status), fmt.Sprint(status))
	u.Until("it trades again", func() bool { return trades(t.Context(), web) })
	stop()
	*into = append(*into, <-gap)
}

func trades(ctx context.Context, web string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, web+"/api/trading/status", nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: time.Second}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // a cut answer has neither field
	return testuser.Field(string(answer), "available") == "true" && testuser.Field(string(answer), "mode") == "pro"
}

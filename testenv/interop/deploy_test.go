//go:build linux

package interop

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"alicectl/testenv/sshd"
)

func TestDeployTakesABareServerToAGuardedOpenAlice(t *testing.T) {
	skipOnCheckout(t)
	w := newEmptyWorld(t)
	box := w.Machine(sshd.Options{})
	server, pager := w.useMirror(w.realRelease()), w.NewPager()
	w.Write(w.Home+"/url", pager.URL)
	w.Write(box.Home+"/.local/bin/claude", "#!/bin/sh\n")
	deploy := []string{"deploy", box.User + "@box", "--name", "lab", "--alerts", "@url", "--detached", "--yes"}

	first := w.Must(deploy...)
	w.Equal("the logins", fmt.Sprint(box.Connections()), "1")
	w.Contains(first.Stdout, "Deployed box/lab, which is running.", "OpenAlice: 0.94.0", "Guard: guarded; alerts go to json",
		"Survives a crash: yes", "log an agent CLI in", "add a broker account")
	w.Equal("the release", w.Status("provider.contentIdentity"), realIdentity)

	guardian := w.Process("owner.pid")
	again := w.Must(append(deploy, "--archive", w.npmPackage(), "--json")...)
	w.want(again, "result.outcome", "unchanged", "result.status.owner.pid", strconv.Itoa(guardian.PID))
	w.Equal("the downloads", fmt.Sprint(server.Downloads()), "1")

	w.Signal(guardian, syscall.SIGKILL)
	pager.Await("opened crash")
	w.AwaitClass("running")
	w.Must("down")
	w.want(w.Must(append(deploy, "--json")...), "result.outcome", "unchanged", "result.status.class", "absent")
}

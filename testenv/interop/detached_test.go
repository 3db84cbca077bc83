//go:build linux

package interop

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
)

func TestADetachedServiceBringsTheRealOpenAliceBack(t *testing.T) {
	w := newReleaseWorld(t)
	w.quietHome(w.DefaultHome(""))
	w.SaveQuietSettings()
	w.Supervise()
	account := w.addAccount("paper")
	w.Contains(w.Must("status").Stdout, "\nGuard: guarded, but nobody would be told", "alerts add NAME")
	guardian := w.Process("owner.pid")
	w.Signal(guardian, syscall.SIGKILL)
	w.Until("doctor fails on the incident", func() bool { return strings.Contains(w.Run("doctor").Stdout, "[FAIL] incident.crash") })
	w.Until("another Guardian runs", func() bool {
		status := w.Run("status", "--json")
		return status.Field("result.status.class") == "running" && status.Field("result.status.owner.pid") != strconv.Itoa(guardian.PID)
	})
	w.site().awaitAccount(account)
	w.Must("service", "uninstall", "--yes", "--interrupt")
	w.Equal("what still runs", proc.Names(w.Processes()), "")
}

//go:build linux

package interop

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
)

// supervise puts the project that the selectors name under a detached service, and returns when its Runtime is ready.
// A service inherits nothing, so the world's variables become settings, and leave the user's own environment.
func (w world) supervise(selectors ...string) {
	w.t.Helper()
	for _, variable := range w.shared {
		name, value, _ := strings.Cut(variable, "=")
		setting := "env." + name
		switch name {
		case "OPENALICE_NO_UPDATE_CHECK":
			setting, value = "updateChecks", "false"
		case "OPENALICE_APP_HOME":
			setting = "appDir"
		}
		w.Env = w.Env.Without(name)
		w.Must(append([]string{"config", "set", setting, value}, selectors...)...)
	}
	w.Supervise(selectors...)
}

func TestADetachedServiceBringsTheRealOpenAliceBack(t *testing.T) {
	w := newReleaseWorld(t)
	w.quietHome(w.DefaultHome(""))
	w.supervise()
	account := w.addAccount("paper")
	guardian := w.Process("owner.pid")
	w.Signal(guardian, syscall.SIGKILL)
	w.Until("another Guardian runs", func() bool {
		status := w.Run("status", "--json")
		return status.Field("result.status.class") == "running" && status.Field("result.status.owner.pid") != strconv.Itoa(guardian.PID)
	})
	w.site().awaitAccount(account)
	w.Must("service", "uninstall", "--yes", "--interrupt")
	w.Equal("what still runs", proc.Names(w.Processes()), "")
}

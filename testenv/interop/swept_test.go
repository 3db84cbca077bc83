//go:build linux

package interop

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestOpenAliceIsManagedWithoutItsSweptSocket(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.createProject("local", w.Home+"/"+strings.Repeat("deep-", 14), "lab")
	lab.userHome = w.Home
	sweep := func() {
		if err := os.RemoveAll(fmt.Sprint(w.Env.Get("TMPDIR"), "/openalice-guardian-", os.Getuid())); err != nil {
			t.Fatal(err)
		}
	}
	lab.must("up")
	lab.turnTradingOn()
	lab.leaveAwaitingApproval("the plan")
	before := lab.must("status", "--json")
	sweep()

	after := lab.must("status", "--json")
	w.contains(after.Field("result.status.detail"), "has been removed")
	for _, field := range strings.Fields(`class productVersion provider endpoints pendingActivation owner.pid owner.mode
		componentDetail.alice.pid componentDetail.uta.pid trading.state trading.mode trading.pendingOrders`) {
		w.want(after, "result.status."+field, before.Field("result.status."+field))
	}
	w.want(lab.run("restart", "--idle-wait", "1", "--json"), "error.code", "ENOTIDLE")

	alice := lab.process(aliceRole())
	lab.wantDropped(lab.must("mode", "readonly"), "the plan")
	w.want(lab.must("status", "--json"), "result.status.trading.mode", "readonly")
	if !alice.Alive() {
		t.Fatal("the mode was set by a restart")
	}
	lab.must("restart")
	w.want(lab.must("status", "--json"), "result.status.detail", "", "result.status.trading.mode", "readonly")
	sweep()
	lab.must("down")
	w.want(lab.must("status", "--json"), "result.status.class", "absent", "result.status.crash", "", "result.status.detail", "")
}

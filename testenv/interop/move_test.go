//go:build linux

package interop

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/testenv/testuser"
)

// maxMoveOrders bounds the ledger, all of which OpenAlice writes for each order.
const maxMoveOrders = 400

func TestAMoveWhileOrdersAreFilledLosesNoneAndNeverTradesTwice(t *testing.T) {
	w := newReleaseWorld(t)
	box := w.box()
	busy := &busyProject{project: w.createProject("local", w.Home, "live")}
	busy.must("up")
	busy.turnTradingOn()
	w.Must("project", "use", "live")
	busy.web = busy.site().base
	busy.workspace = testuser.Field(busy.site().ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace.dir")
	if err := busy.order(); err != nil {
		t.Fatal(err)
	}
	oldUTA := busy.process(utaRole())
	moved, flags := busy.copyAs("box", box.Home, "moved")

	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	var workers errgroup.Group
	workers.Go(func() error {
		// The pauses let the project be idle, which the move waits for. Orders go on until the source no longer takes them.
		for busy.orders.Load() < maxMoveOrders && busy.order() == nil && probe.Pause(ctx, 15*time.Millisecond) == nil {
			continue
		}
		return nil
	})
	workers.Go(func() error {
		for probe.Pause(ctx, 20*time.Millisecond) == nil {
			var traders []proc.Process
			for _, uta := range w.running(utaRole()) {
				if uta.Environ().Get("OPENALICE_HOME") == moved.home {
					traders = append(traders, uta)
				}
			}
			if len(traders) > 0 && oldUTA.Alive() {
				return fmt.Errorf("both copies have a UTA: %d and %d", oldUTA.PID, traders[0].PID)
			}
		}
		return nil
	})
	done := w.Run(append(strings.Fields("project transfer --yes --json --stop-source --start --from live"), flags...)...)
	stop()
	if err := workers.Wait(); err != nil || done.Status != 0 {
		t.Fatalf("%v: %.2000s", err, done.Stderr)
	}
	w.want(done, "started", "true", "defaultMoved", "true")

	acknowledged := int(busy.orders.Load())
	t.Logf("%d orders were acknowledged", acknowledged)
	if acknowledged < 3 {
		t.Fatal("no orders were filled during the move")
	}
	moved.site().awaitAccount(moved.account)
	shown := moved.site().ask("GET", "/api/trading/uta/"+moved.account+"/wallet/log?limit=1000000", "")
	for order := 1; order <= acknowledged; order++ {
		w.contains(shown, fmt.Sprintf(`"order %d."`, order))
	}
	busy.wantRole("absent", "retired", "lite")
	moved.wantRole("running", "active", "pro")
	moved.wantOrdersTaken(true)
	const baseline = "/.alice/template-upgrade/baseline.json.gz"
	if w.Read(moved.home+strings.TrimPrefix(busy.workspace, busy.home)+baseline) != w.Read(busy.workspace+baseline) {
		t.Fatal("OpenAlice's baseline has changed on its way")
	}
}

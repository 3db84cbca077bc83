//go:build linux

package interop

import (
	"os"
	"syscall"
	"testing"

	"alicectl/testenv/webapi"
)

func TestATornLedgerIsMendedAndReportedBeforeAnyUTAReadsIt(t *testing.T) {
	p, pager := superviseTrader(t)
	p.must("restart") // each change to the account has restarted UTA, and the last of those must be over
	w, site, path := p.w, p.site(), webapi.LedgerFile(p.home, p.account)
	var placed []string
	// Each order has UTA write the ledger as it knows it.
	wantHistory := func(message string) {
		t.Helper()
		site.awaitAccount(p.account)
		w.Until("it takes "+message, func() bool { return site.order(p.account, message) })
		placed = append(placed, message)
		w.Contains(w.Read(path), placed...)
	}
	// The native release makes the file longer before it writes, and a stop may come in between.
	tear := func() {
		t.Helper()
		if err := os.Truncate(path, int64(len(w.Read(path)))+4096); err != nil {
			t.Fatal(err)
		}
	}
	wantReport := func() { w.Contains(pager.Await("once ledger-damaged"), "half written", "commit.json.torn-") }
	wantHistory("the first order")
	w.want(p.run("doctor", "--json"), `result.doctor.checks.#(id=="trading.ledgers").status`, "pass")

	uta := p.process(utaRole())
	w.Signal(uta, syscall.SIGSTOP)
	tear()
	w.Signal(uta, syscall.SIGKILL)
	wantReport()
	wantHistory("after a killed UTA")

	tear()
	wantReport()
	wantHistory("after a write that failed")

	tear()
	p.must("restart")
	wantReport()
	wantHistory("after a restart")

	p.must("down")
	tear()
	w.want(p.run("doctor", "--json"), `result.doctor.checks.#(id=="trading.ledgers").status`, "fail")
	p.must("up")
	wantReport()
	site = p.site()
	wantHistory("after a start")

	w.want(p.run("doctor", "--json"), `result.doctor.checks.#(id=="trading.ledgers").status`, "warn")
	w.Contains(p.must("history").Stdout, "ledger damaged")
}

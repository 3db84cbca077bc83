package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/trading"
	"alicectl/probe"
)

// writeTime is how long a ledger must stay as it is to count as torn, and not as being written.
const writeTime = 500 * time.Millisecond

func (p Project) ledgers(ctx context.Context) api.Check {
	const id = "trading.ledgers"
	for _, ledger := range trading.Ledgers(p.Home) {
		if ledger.Read().IsTorn() && probe.Pause(ctx, writeTime) == nil && slices.ContainsFunc(trading.Ledgers(p.Home), ledger.Is) {
			return api.Fail.Check(id, "the trade ledger of account %s is torn", ledger.Account).WithDetail(ledger.Path).
				WithAdvice("a start by alicectl puts its whole entries back; OpenAlice's own would begin a new ledger", fault.OnProject("restart"))
		}
	}
	if kept := trading.KeptLedgers(p.Home); len(kept) > 0 {
		return api.Warn.Check(id, "a trade ledger was torn, and may lack orders").WithDetail(strings.Join(kept, ", ")).
			WithAdvice("compare the ledger with the orders at the broker, and then delete the torn file", fault.OnProject("history"))
	}
	return api.Pass.Check(id, "no trade ledger is torn")
}

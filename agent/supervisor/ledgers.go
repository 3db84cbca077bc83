package supervisor

import (
	"context"
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
	"alicectl/agent/trading"
)

// ledgerWatch remembers each ledger of the last check, by its account. A file is read only when it has changed.
type ledgerWatch map[string]ledgerState

type ledgerState struct {
	trading.Ledger
	torn bool
	// firstHash is that of the last whole content.
	firstHash string
}

// look returns the ledgers that were torn at the last look and have not been written since, and the accounts whose history is gone.
func (w *ledgerWatch) look(ledgers []trading.Ledger) (torn []trading.Ledger, lost []string) {
	before := *w
	*w = ledgerWatch{}
	for _, ledger := range ledgers {
		state := before[ledger.Account]
		if ledger.Is(state.Ledger) {
			(*w)[ledger.Account] = state
			if state.torn {
				torn = append(torn, ledger)
			}
			continue
		}
		content := ledger.Read()
		state.Ledger, state.torn = ledger, content.IsTorn()
		if first := content.FirstHash(); !state.torn && first != "" {
			if state.firstHash != "" && first != state.firstHash {
				lost = append(lost, ledger.Account)
			}
			state.firstHash = first
		}
		(*w)[ledger.Account] = state
	}
	return torn, lost
}

// checkLedgers mends nothing beside a process that does not answer, which may be in the middle of its write.
func (w *watch) checkLedgers(ctx context.Context, checkup lifecycle.Checkup) {
	h, err := w.target.Home()
	if err != nil || (checkup.UTA.Sign != lifecycle.Answers && checkup.UTA.Sign != lifecycle.Unused) {
		return
	}
	torn, lost := w.ledgers.look(trading.Ledgers(h))
	for _, account := range lost {
		w.target.TellOfLostLedger(ctx, account)
	}
	for _, ledger := range torn {
		if err := w.target.MendLedger(ctx, w.records, ledger); err != nil && !errors.Is(err, lifecycle.ErrLeftAlone) && ctx.Err() == nil {
			w.reporter.raise(ctx, tornLedgerProblem(ledger.Account, err))
		}
	}
	if len(torn) == 0 {
		w.reporter.clear(ctx, api.IncidentLedger)
	}
}

func tornLedgerProblem(account string, cause error) problem {
	return problem{
		kind: api.IncidentLedger, text: "OpenAlice left the trade ledger of account " + account + " half written", subjects: []string{account},
		done: "the supervisor keeps trying to mend it: " + cause.Error(), next: []fault.Action{fault.OnProject("doctor")},
	}
}

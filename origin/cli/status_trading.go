package cli

import (
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
)

// drawTrading is the mode and the trading state, and the settings that might change them.
func (a *app) drawTrading(status api.Status) {
	trading := standingOf(api.StatusResult{Status: status}).Trading
	state := trading.Word()
	if trading.Detail != "" {
		state += " (" + trading.Detail + ")"
	}
	a.field("Mode", trading.ModeText())
	a.field("Trading", state)
	a.field("Role", trading.Role)
	a.field("Pending settings", fleet.PendingText(status))
}

// drawTradingWork is the accounts, and what the project is doing on them.
func (a *app) drawTradingWork(trading fleet.Trading) {
	for _, account := range trading.Accounts {
		a.field("Account", fmt.Sprintf("%s (%s)", account.Name, account.Health))
	}
	a.field("Orders", trading.Orders)
	a.field("Tasks", trading.Tasks)
	a.field("Next Issue", trading.NextIssue)
}

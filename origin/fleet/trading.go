package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

// Trading is what a project does at its brokers. Its texts come from the machine, and are empty where there is nothing to say.
type Trading struct {
	health.Trading
	// SetBy is what decides the mode, and Detail why the state is not fine.
	SetBy, Detail string
	// Role is one line for a standby, a retired project, or one with an original left to retire.
	Role     string
	Accounts []Account
	// Orders, Tasks and NextIssue are for a Runtime that was asked.
	Orders, Tasks, NextIssue string
	// HasOrders says that some are staged or await approval. A stop would drop them.
	HasOrders bool
}

// Account is one broker account, as it is shown.
type Account struct {
	Name   string
	Health api.AccountHealth
	Tone   health.Tone
}

// unknownTrading is that of a project with no current reading.
func unknownTrading() Trading { return Trading{Trading: health.TradingOf(api.Status{})} }

func tradingOf(status api.Status, clash origin.Clash) Trading {
	trading := Trading{Trading: health.TradingOf(status)}
	trading.Clash, trading.AtRisk = clash.TradesTwice(), clash.Dormant
	reported := status.Trading
	if reported == nil {
		return trading
	}
	trading.SetBy, trading.Detail = reported.ModeSetBy, reported.Detail
	trading.Role = reported.Role.Text()
	for _, account := range reported.Accounts {
		trading.Accounts = append(trading.Accounts, accountOf(account))
	}
	if status.Class != api.ClassRunning || reported.ModeSource == api.ModeFromProduct {
		return trading
	}
	trading.Orders, trading.Tasks = ordersText(reported.StagedOrders, reported.PendingOrders), api.Unknown
	trading.HasOrders = isPositive(reported.StagedOrders) || isPositive(reported.PendingOrders)
	if reported.RunningTasks != nil {
		trading.Tasks = format.Count(*reported.RunningTasks, "task") + " running"
	}
	if issue := reported.NextIssue; issue != nil {
		trading.NextIssue = issue.Workspace + "/" + issue.ID
		if due, err := time.Parse(time.RFC3339, issue.DueAt); err == nil {
			trading.NextIssue += " at " + format.Time(due.Local())
		}
	}
	return trading
}

func isPositive(count *int) bool { return count != nil && *count > 0 }

func accountOf(reported api.TradingAccount) Account {
	account := Account{Name: cmp.Or(reported.Label, reported.ID), Health: reported.Health}
	switch reported.Health {
	case api.AccountHealthy:
		account.Tone = health.ToneGood
	case api.AccountOff:
		account.Tone = health.ToneDim
	case api.AccountOffline, api.AccountMissing:
		account.Tone = health.ToneBad
	case api.AccountDegraded:
		account.Tone = health.ToneWarn
	default:
		account.Health, account.Tone = api.AccountUnknown, health.ToneWarn
	}
	return account
}

func ordersText(staged, pending *int) string {
	if staged == nil || pending == nil {
		return api.Unknown
	}
	var parts []string
	if *staged != 0 {
		parts = append(parts, format.Count(*staged, "order")+" staged")
	}
	if *pending != 0 {
		parts = append(parts, format.Count(*pending, "order")+" awaiting approval")
	}
	return cmp.Or(strings.Join(parts, ", "), "none staged or awaiting approval")
}

// ModeText is the mode with what set it.
func (t Trading) ModeText() string {
	if t.SetBy == "" {
		return string(t.Mode)
	}
	return string(t.Mode) + " (set by " + t.SetBy + ")"
}

// Problem is one line that says how trading is not fine, or "".
func (t Trading) Problem() string {
	if t.Detail == "" {
		return ""
	}
	return "trading is " + string(t.State) + ": " + t.Detail
}

// PendingText says which settings wait for a restart, or is "".
func PendingText(status api.Status) string {
	if len(status.PendingSettings) == 0 {
		return ""
	}
	return "a restart is needed for " + strings.Join(status.PendingSettings, ", ")
}

// ClashOf is the Clash of a pinned target, under whichever name its machine and its home are listed.
func (s Snapshot) ClashOf(target origin.Target) origin.Clash {
	index := s.index(target.Machine.Key)
	if index < 0 {
		return origin.Clash{}
	}
	machine := s.Machines[index]
	if machine.SameAs != nil {
		machine = s.Machines[s.index(machine.SameAs.Key)]
	}
	found := slices.IndexFunc(machine.Projects, func(p Project) bool { return p.Status.Home == target.Selection.Home })
	if found < 0 {
		return origin.Clash{}
	}
	key := machine.Projects[found].Project.Key
	if first, repeated := machine.SameHomeAs[key]; repeated {
		machine, key = s.Machines[s.index(first.Machine.Key)], first.Selection.Project
	}
	return machine.Clashes[key]
}

package origin

import (
	"cmp"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Clash says that another running project has one of a project's broker accounts.
type Clash struct {
	// Certain makes it a failure. Otherwise it is a warning, whose text says what is not known.
	Certain bool
	// Dormant says that the two do not both trade now, though nothing keeps them from it.
	Dormant bool
	Problem *fault.Error
}

// TradesTwice reports whether two projects are known to trade on one account now.
func (c Clash) TradesTwice() bool { return c.Certain && !c.Dormant }

// Failure is the Problem of a Clash that is certain, and otherwise nil.
func (c Clash) Failure() *fault.Error {
	if c.Certain {
		return c.Problem
	}
	return nil
}

// trader is one project, under one of its names, for findClashes.
type trader struct {
	target Target
	// host is api.Hello.Host.
	host   string
	status api.Status
}

// liveAccounts are the accounts on which it may be placing orders. A mode that cannot be read may be pro.
func (t trader) liveAccounts() (accounts []api.TradingAccount) {
	trading := t.status.Trading
	if trading == nil || t.status.Class == api.ClassAbsent || !trading.Mode.Above(api.TradingReadonly) {
		return nil
	}
	for _, account := range trading.Accounts {
		if account.Enabled && account.ID != "" {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// holding is a trader's use of one account.
type holding struct {
	*trader
	account api.TradingAccount
}

// findClashes gives the Clash of each trader, which is zero for most. No two traders may be names for one home.
func findClashes(traders []trader) []Clash {
	holders := map[string][]holding{}
	for i := range traders {
		for _, account := range traders[i].liveAccounts() {
			holders[account.ID] = append(holders[account.ID], holding{&traders[i], account})
		}
	}
	clashes := make([]Clash, len(traders))
	for i := range traders {
		for _, account := range traders[i].liveAccounts() {
			clash := holding{&traders[i], account}.worstClash(holders[account.ID])
			if clashes[i].Problem == nil || (clash.Certain && !clashes[i].Certain) {
				clashes[i] = clash
			}
		}
	}
	return clashes
}

func (h holding) worstClash(holders []holding) (worst Clash) {
	for _, other := range holders {
		if other.trader == h.trader {
			continue
		}
		clash := h.clashWith(other)
		if clash.Certain {
			return clash
		}
		worst = cmp.Or(worst, clash)
	}
	return worst
}

// clashWith judges two holdings of one account id.
//
// IBKR's id is a hash of the gateway's host and port and the client id. On two hosts a loopback address may lead to
// two unrelated gateways, or through a tunnel to one. Only the account's number, which is optional, can tell.
func (h holding) clashWith(other holding) Clash {
	ours, theirs := h.account, other.account
	sameHost := h.target.Machine.Key == other.target.Machine.Key || (h.host != "" && h.host == other.host)
	numbered := ours.NumberHash != "" && theirs.NumberHash != ""
	name := fmt.Sprintf("%.64q", cmp.Or(ours.Label, ours.ID))
	otherName := other.target.Name()
	switch {
	case !sameHost && numbered && ours.NumberHash != theirs.NumberHash:
		return Clash{}
	case !sameHost && !numbered && (ours.LocalGateway || theirs.LocalGateway):
		return Clash{Problem: fault.Errorf(fault.CodeTwoCopies,
			"%s may trade on account %s too: each uses an IBKR gateway on its own loopback, with the same port and client id",
			otherName, name).
			WithHint("fill in the Account ID of both in OpenAlice's Web UI, which tells them apart; if one is a copy, stop it")}
	case h.status.Trading.Mode != api.TradingPro || other.status.Trading.Mode != api.TradingPro:
		return Clash{Problem: fault.Errorf(fault.CodeTwoCopies,
			"%s may trade on account %s too: both run, and the mode of one cannot be read", otherName, name).
			WithHint("stop one of the two, unless you know that it is not in pro")}
	default:
		return Clash{Certain: true, Problem: fault.Errorf(fault.CodeTwoCopies,
			"%s also runs in pro with account %s, so orders may be placed twice", otherName, name).
			WithHint("stop one of the two, and then check the orders at the broker").Try(fault.OnProject("down"))}
	}
}

// markClashes sets Clashes in readings whose aliases are marked.
func markClashes(readings []Reading) {
	var traders []trader
	var owners []*Reading
	for i := range readings {
		reading := &readings[i]
		reading.Clashes = nil
		for _, project := range reading.Inventory.Projects {
			_, repeated := reading.SameHomeAs[project.Project.Key]
			if reading.SameAs == nil && !repeated && project.Status.Class != api.ClassAbsent {
				traders = append(traders, trader{reading.Target(project), reading.Inventory.Hello.Host, project.Status})
				owners = append(owners, reading)
			}
		}
	}
	for i, clash := range findClashes(traders) {
		if clash.Problem == nil {
			continue
		}
		if owners[i].Clashes == nil {
			owners[i].Clashes = map[string]Clash{}
		}
		owners[i].Clashes[traders[i].target.Selection.Project] = clash
	}
}

// addClashChecks gives each report of a project that may be trading a check of whether another one does so too.
func addClashChecks(reports []Report) {
	const id = "trading.copies"
	traders := make([]trader, len(reports))
	var unread []string
	for i, report := range reports {
		if report.Status == nil {
			unread = append(unread, report.Target.Machine.Selector())
			continue
		}
		traders[i] = trader{report.Target, report.host, *report.Status}
	}
	for i, clash := range findClashes(traders) {
		check := api.Pass.Check(id, "no other project that was examined runs in pro with one of its accounts")
		switch {
		case len(traders[i].liveAccounts()) == 0:
			continue
		case clash.Certain:
			check = api.Fail.Because(id, clash.Problem)
		case clash.Problem != nil:
			check = api.Warn.Because(id, clash.Problem)
		case len(unread) > 0:
			check = api.Unverified.Check(id, "a copy may be trading on a machine that was not examined: %.200s", strings.Join(unread, ", "))
		}
		reports[i].Checks = append(reports[i].Checks, check)
	}
}

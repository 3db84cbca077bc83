package doctor

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
	"alicectl/agent/trading"
	"alicectl/probe/health"
)

func (p Project) trading() api.Check {
	const id = "trading.state"
	reported, summary := p.Status.Trading, health.TradingOf(p.Status)
	switch {
	case reported == nil:
		return api.Unverified.Check(id, "trading was not read")
	case summary.IsFine():
		return api.Pass.Check(id, "trading is %s", summary)
	case summary.State == api.TradingStateUnknown:
		return api.Unverified.Check(id, "it is not known whether the project trades").WithDetail(reported.Detail)
	default:
		advice := lifecycle.TradingAdvice(*reported)
		if p.Status.Crash != nil {
			advice = p.Advice
		}
		return api.Fail.Check(id, "trading is %s", summary).WithDetail(reported.Detail).WithAdvice(advice.Hint, advice.Next...)
	}
}

func (p Project) pendingSettings() api.Check {
	const id = "config.pending"
	if keys := p.Status.PendingSettings; len(keys) > 0 {
		return api.Warn.Check(id, "the Runtime was started before these settings changed: %s", strings.Join(keys, ", ")).
			WithAdvice("they take effect when it restarts", fault.OnProject("restart"))
	}
	return api.Pass.Check(id, "no setting waits for a restart")
}

// role checks that a home which must not trade does not, and that OpenAlice's own programs would not trade from it.
func (p Project) role() api.Check {
	const id = "trading.role"
	role := p.Desired.Role
	saved, _ := trading.SavedMode(p.Home) // one that cannot be read is not lite
	switch {
	case p.Desired.RoleErr != nil:
		return api.Fail.Because(id, p.Desired.RoleErr)
	case role.MayTrade():
		return api.Pass.Check(id, "the project is neither retired nor a standby")
	case p.RoleFault != nil:
		return api.Fail.Because(id, p.RoleFault)
	case saved != api.TradingLite && p.Home.OpenAliceMark() != "":
		return api.Warn.Check(id, "its role is %s, but OpenAlice's own CLI and desktop app could trade from its home", role.Name).
			WithAdvice("down puts lite in OpenAlice's own file", fault.OnProject("down"))
	default:
		return api.Pass.Check(id, "its role is %s", role.Text())
	}
}

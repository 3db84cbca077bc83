package transfer

import (
	"fmt"
	"slices"

	"alicectl/agent/api"
)

func isPack(one api.Runnable) bool { return one.Kind == api.BrokerPack }

// addMissingPacks finds the enabled accounts that could not trade at the destination, and puts them first among the warnings.
func (p *Plan) addMissingPacks(scan api.HomeScan, report api.DestinationReport) {
	const install = "install the pack there in OpenAlice's Web UI as soon as the project has started"
	p.MissingPacks = []MissingPack{}
	var warnings []string
	for _, need := range scan.NeededPacks {
		missing := MissingPack{Engine: need.Engine, Accounts: need.Accounts, Hint: install}
		switch {
		case slices.Contains(report.Packs, need.Engine):
			continue
		case p.Arrived:
			missing.Reason = "the project has arrived without it"
		case !need.AtSource:
			missing.Reason = "the source has none that can be copied"
		case scan.Platform != report.Platform:
			missing.Reason = fmt.Sprintf("the source's is built for %s, and the destination is %s", scan.Platform, report.Platform)
		case p.SwitchedOff:
			missing.Reason, missing.Hint = "it is a program, and the source is not trusted", "give --trust-source, or "+install
		default:
			continue
		}
		p.MissingPacks, warnings = append(p.MissingPacks, missing), append(warnings, missing.String())
	}
	p.warnings = append(warnings, p.warnings...)
}

// MissingPack is a Broker Pack that enabled accounts need, and that the destination will not have.
type MissingPack struct {
	Engine   string   `json:"engine"`
	Accounts []string `json:"accounts"`
	Reason   string   `json:"reason"`
	Hint     string   `json:"hint"`
}

func (m MissingPack) String() string {
	return fmt.Sprintf("%s will NOT trade at the destination, which will lack the Broker Pack %s (%s); %s",
		shortList(m.Accounts), m.Engine, m.Reason, m.Hint)
}

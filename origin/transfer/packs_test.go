package transfer

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestAPlanSaysWhichAccountWillLackItsPack(t *testing.T) {
	here, other := api.DestinationReport{Platform: "linux-x64"}, api.DestinationReport{Platform: "darwin-arm64"}
	for name, test := range map[string]struct {
		atSource, untrusted bool
		report              api.DestinationReport
		want                string
	}{
		"it travels":          {true, false, here, ""},
		"not trusted":         {true, true, here, "give --trust-source"},
		"another platform":    {true, true, other, "is darwin-arm64); install"},
		"the source has none": {false, false, here, "has none"},
		"the ancestor has it": {true, true, api.DestinationReport{Packs: []string{"alpaca"}}, ""},
	} {
		scan := api.HomeScan{NeededPacks: []api.NeededPack{{Engine: "alpaca", Accounts: []string{"Stocks"}, AtSource: test.atSource}}}
		scan.Platform = here.Platform
		plan := Plan{SwitchedOff: test.untrusted}
		plan.addMissingPacks(scan, test.report)
		if got := strings.Join(plan.Warnings(), "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

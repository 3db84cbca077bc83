package desired

import (
	"fmt"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/provider"
)

func TestAnUpdateThatLosesItsProcessEndsOnOneRelease(t *testing.T) {
	build := func(version string) provider.Build {
		return provider.Build{Kind: api.ProviderBun, Version: version, AppDir: "/r/cli/releases/" + version + "/share/openalice"}
	}
	for _, test := range []struct {
		phase    Phase
		rollback bool
		// want is whether the data goes back, the release, the Runtime to start, what is passed over, and whether there is a way back.
		want string
	}{
		{PhaseStopping, false, "false from from to false"},
		{PhaseProbation, false, "true from from to false"},
		{PhasePassed, false, "false to to to true"},
		{PhaseStopping, true, "false from from  false"},
		{PhaseRestoring, true, "true to to to false"},
		{PhasePassed, true, "false to to to false"},
	} {
		record := Releases{Current: build("from"), Update: &Update{
			Phase: test.phase, Rollback: test.rollback, From: build("from"), To: build("to"),
			Resume: &provider.Running{Version: "from"}, ResumeOnTo: &provider.Running{Version: "to"},
		}}
		record.Interrupted()
		restores := record.Update.Phase == PhaseRestoring
		record.Settle("to", nil)
		record.Interrupted() // once it is settled, nothing changes that
		got := fmt.Sprintf("%t %s %s %s %t", restores, record.Current.Version, record.Update.Resume.Version, record.PassedOver, record.Previous != nil)
		if got != test.want || record.Update.IsUnsettled() {
			t.Errorf("%s, rollback %t: got %q, want %q", test.phase, test.rollback, got, test.want)
		}
	}
}

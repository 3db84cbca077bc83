package desired

import (
	"fmt"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/provider"
)

func TestAnUpdateThatLosesItsProcessEndsOnOneRelease(t *testing.T) {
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
		record := Releases{Current: native("from"), Update: &Update{
			Phase: test.phase, Rollback: test.rollback, From: native("from"), To: native("to"),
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

func native(version string) provider.Build {
	return provider.Build{Kind: api.ProviderBun, Version: version, AppDir: "/r/cli/releases/" + version + "/share/openalice"}
}

func TestDataGetsASnapshotUnlessItIsKnownToHaveMetTheRelease(t *testing.T) {
	checkout := provider.Build{Kind: api.ProviderSource, AppDir: "/src"}
	pulled := provider.Build{Kind: api.ProviderSource, AppDir: "/src", Version: "0.95.0"}
	for name, test := range map[string]struct {
		record  Releases
		next    provider.Build
		want    bool
		wayBack provider.Build
	}{
		"no record":           {Releases{}, native("0.95.0"), true, provider.Build{}},
		"not OpenAlice":       {Releases{}, provider.Build{}, false, provider.Build{}},
		"came from an older":  {Releases{ArrivedWith: "0.94.0"}, native("0.95.0"), true, provider.Build{Version: "0.94.0"}},
		"came from the same":  {Releases{ArrivedWith: "0.95.0"}, native("0.95.0"), false, provider.Build{Version: "0.95.0"}},
		"only assumed":        {Releases{Current: native("0.95.0"), Assumed: true}, native("0.95.0"), true, native("0.95.0")},
		"wrongly assumed":     {Releases{Current: native("0.95.0"), Assumed: true, ArrivedWith: "0.93.0"}, native("0.95.0"), true, provider.Build{Version: "0.93.0"}},
		"its own":             {Releases{Current: native("0.95.0"), ArrivedWith: "0.94.0"}, native("0.95.0"), false, native("0.95.0")},
		"a newer":             {Releases{Current: native("0.94.0")}, native("0.95.0"), true, native("0.94.0")},
		"an older":            {Releases{Current: native("0.95.0")}, native("0.94.0"), false, native("0.95.0")},
		"no version was kept": {Releases{Current: checkout}, pulled, true, checkout},
		"none is ever known":  {Releases{Current: checkout}, checkout, false, checkout},
	} {
		if got, wayBack := test.record.NeedsSnapshot(test.next), test.record.WayBack(false); got != test.want || wayBack != test.wayBack {
			t.Errorf("%s: got %t and %+v, want %t and %+v", name, got, wayBack, test.want, test.wayBack)
		}
	}
}

func TestSettlingVouchesForNoReleaseThatTheDataDoesNotSuit(t *testing.T) {
	for name, test := range map[string]struct {
		update  Update
		abandon bool
		// want is the release, its migrations, and what a rollback goes to.
		want string
	}{
		"failed":             {Update{Failure: "x"}, false, "from [a b] -"},
		"failed, assumed":    {Update{Failure: "x", FromAssumed: true}, false, " [] -"},
		"failed, outgrown":   {Update{Failure: "x", FromOutgrown: true}, false, "from [a] -"},
		"passed, assumed":    {Update{FromAssumed: true}, false, "to [a b] OpenAlice from"},
		"passed, outgrown":   {Update{FromOutgrown: true}, false, "to [a b] an unknown release"},
		"update abandoned":   {Update{Failure: "x"}, true, "to [a b] OpenAlice from"},
		"rollback abandoned": {Update{Rollback: true}, true, "from [a b] -"},
	} {
		test.update.From, test.update.To, test.update.Mode = native("from"), native("to"), api.TradingLite
		record := Releases{Current: native("from"), Migrations: []string{"a"}, Update: &test.update}
		if test.abandon {
			record.Abandon()
		}
		record.Settle("", []string{"a", "b"})
		previous := "-"
		if record.Previous != nil {
			previous = record.Previous.Text()
		}
		if got := fmt.Sprintf("%s %v %s", record.Current.Version, record.Migrations, previous); got != test.want || record.Update.Mode != "" {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

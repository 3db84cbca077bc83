package lifecycle

import (
	"testing"

	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

func TestACopyIsNoGoodOnceItsDataHasChangedRelease(t *testing.T) {
	during := func(phase desired.Phase) func(*desired.Releases) {
		return func(record *desired.Releases) { record.Update = &desired.Update{Phase: phase, Failure: "it exited"} }
	}
	failedAndEnded := func(record *desired.Releases) {
		during(desired.PhaseRestoring)(record)
		record.Settle("", nil)
		record.Update = nil
	}
	for name, test := range map[string]struct {
		edit    func(*desired.Releases)
		journal string
		isGood  bool
	}{
		"a restart":               {func(record *desired.Releases) { record.Migrations = []string{} }, "{}", true},
		"an update that stops it": {during(desired.PhaseStopping), "{}", true},
		"a probation":             {during(desired.PhaseProbation), "{}", false},
		"data that goes back":     {during(desired.PhaseRestoring), "{}", false},
		"a whole failed update":   {failedAndEnded, "{}", false},
		"an unseen migration":     {func(*desired.Releases) {}, `{"appliedMigrations":[{"id":"0099"}]}`, false},
	} {
		r := &Runtime{machine: Machine{StateDir: t.TempDir()}, home: home.Home{Dir: t.TempDir()}}
		r.launch.ID = "lab"
		check := r.WatchRelease()
		if _, err := r.Desired().EditReleases(test.edit); err != nil {
			t.Fatal(err)
		}
		if err := file.Write(r.home.Config("_meta.json"), []byte(test.journal)); err != nil {
			t.Fatal(err)
		}
		if err := check(); (err == nil) != test.isGood {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package desired

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

// FuzzRole checks that a record which cannot be understood starts nothing, and that one which can gives back only the mode that it names.
func FuzzRole(f *testing.F) {
	f.Add([]byte(`{"name":"standby","recordedMode":"readonly","standby":{"id":"s","from":{"project":"a","home":"/a"},"copiedAt":"2026-01-02T03:04:05Z"}}`))
	f.Add([]byte(`{"name":"retired","recordedMode":"pro","retired":{"to":{"machine":"box","project":"a","home":"/a"}}}`))
	f.Add([]byte(`{"name":"active","recordedMode":"lite","ifUnsealed":{},"awaitsKey":true,"unretired":[{"project":"a"}]}`))
	f.Add([]byte(`{"name":"retired","recordedMode":"read-only","retired":{}}`))
	f.Add([]byte(`{"name":"retired"}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, content []byte) {
		store := traderHome(t)
		if err := os.WriteFile(store.RolePath(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		want := store.Read("")
		if want.RoleErr != nil {
			undoErr, promoteErr := store.UndoRetirement(), store.Promote(nil)
			kept, _ := os.ReadFile(store.RolePath())
			if want.CheckStart() == nil || undoErr == nil || promoteErr == nil || !bytes.Equal(kept, content) {
				t.Fatalf("it starts, or was changed, in spite of %v", want.RoleErr)
			}
			return
		}
		if want.Role.MayTrade() {
			if want.Role.Name != api.RoleActive {
				t.Fatalf("%+v may trade", want.Role)
			}
			return
		}
		if store.UndoRetirement() != nil || store.Promote(nil) != nil {
			return // as for a time that cannot be written again
		}
		if saved, err := trading.SavedMode(store.home()); err != nil || saved != want.Role.Mode {
			t.Fatalf("the recorded mode %q came back as %q: %v", want.Role.Mode, saved, err)
		}
	})
}

// FuzzReleases settles the update in any record, as a start does. Only one that has passed, or a rollback under way, ends on its new release.
func FuzzReleases(f *testing.F) {
	const builds = `"from":{"provider":"bun","version":"1.0.0","appDir":"/old"},"to":{"provider":"bun","version":"2.0.0","appDir":"/new"}`
	for _, phase := range []Phase{PhaseStopping, PhaseProbation, PhasePassed, PhaseResuming, "probatoin", ""} {
		f.Add([]byte(`{"migrations":["1"],"update":{"id":"u","phase":"` + string(phase) + `",` + builds + `}}`))
	}
	f.Add([]byte(`{"update":{"phase":"restoring","rollback":true,"fromOutgrown":true,` + builds + `},"previous":{"version":"0.9.0","untried":true}}`))
	store := Store{StateDir: f.TempDir()}
	store.Launch.ID = "id"
	if err := file.MakeDir(releasesDir(store.StateDir)); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(store.ReleasesPath(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		record, readErr := store.Releases()
		_, editErr := store.EditReleases(func(*Releases) {})
		if kept, _ := os.ReadFile(store.ReleasesPath()); !bytes.Equal(kept, content) || (readErr != nil && editErr == nil) {
			t.Fatalf("the record became %q: %v, %v", kept, readErr, editErr)
		}
		if record.Update == nil || record.Update.Phase == PhaseResuming {
			return
		}
		found := *record.Update
		if needed := record.Needed(); !slices.Contains(needed, found.From) || !slices.Contains(needed, found.To) {
			t.Fatalf("only %+v are kept from pruning", needed)
		}
		record.Interrupted()
		record.Settle("", nil)
		mayMove := found.Failure == "" && (found.Phase == PhasePassed || (found.Phase == PhaseRestoring && found.Rollback))
		if record.Update.IsUnsettled() || (!mayMove && record.Current.Exists() && record.Current != found.From) {
			t.Fatalf("%+v was settled on %+v", found, record.Current)
		}
	})
}

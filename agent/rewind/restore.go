package rewind

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
)

const (
	ledgersDir  = "data/trading"
	markersFile = "workspaces/state/schedule-markers.json"
)

// homes are the home that a snapshot was taken of, and the snapshot as a home.
func homes(h home.Home, taken desired.Snapshot) (live, saved home.Home) {
	dir := filepath.Join(taken.Dir, "home")
	return home.Home{Dir: h.Dir, LauncherRoot: taken.LauncherRoot}, home.Home{Dir: dir, LauncherRoot: filepath.Join(dir, "workspaces")}
}

func compare(ctx context.Context, h home.Home, taken desired.Snapshot, staying []string) (*snapshot.Comparison, error) {
	live, saved := homes(h, taken)
	return snapshot.Compare(ctx, taken.Dir, sourceOf(live, saved.Dir), func(name string) bool {
		return slices.ContainsFunc(staying, func(kept string) bool { return name == kept || strings.HasPrefix(name, kept+"/") })
	})
}

// staysInRollback is what the broker remembers, and the logins: a token that was replaced must not come back.
func staysInRollback() []string {
	return []string{ledgersDir, markersFile, "data/config/auth.json", "data/config/sessions.json"}
}

// staysAfterFailure is the ledgers and markers that have gone on since the snapshot.
// Any other goes back, which loses nothing, and mends one that the failed release has spoilt.
func staysAfterFailure(h home.Home, taken desired.Snapshot) []string {
	live, saved := homes(h, taken)
	now, nowErr := trading.ReadRecords(live)
	then, thenErr := trading.ReadRecords(saved)
	if nowErr != nil || thenErr != nil {
		return []string{ledgersDir, markersFile}
	}
	var staying []string
	for account, ledger := range now.Ledgers {
		if ledger.Commits > then.Ledgers[account].Commits {
			staying = append(staying, ledgersDir+"/"+account+"/commit.json")
		}
	}
	for issue, firedAt := range now.Markers {
		if firedAt.After(then.Markers[issue]) {
			return append(staying, markersFile)
		}
	}
	return staying
}

// Restore takes the data back to an update's snapshot, and keeps what it replaces in AsideDir.
// Nothing may be writing to the home. It may be repeated, and must be if it has not returned.
func Restore(ctx context.Context, h home.Home, update desired.Update) error {
	staying := staysInRollback()
	if !update.Rollback {
		staying = staysAfterFailure(h, update.Snapshot)
	}
	differences, err := compare(ctx, h, update.Snapshot, staying)
	if err != nil {
		return err
	}
	return differences.Restore(ctx, AsideDir(h, update.ID))
}

// Preview says what a rollback to the snapshot would change. It fails if the snapshot is not whole.
func Preview(ctx context.Context, h home.Home, taken desired.Snapshot) (api.Rewind, error) {
	preview := api.Rewind{Snapshot: taken.Dir, TakenAt: taken.TakenAt}
	found, err := compare(ctx, h, taken, staysInRollback())
	if err != nil {
		return preview, err
	}
	for _, difference := range found.Differences {
		if !difference.IsDir {
			preview.Files.Add(difference.Path, difference.Change)
		}
	}
	live, saved := homes(h, taken)
	preview.Accounts = trading.AccountChanges(accountsOf(live), accountsOf(saved))
	return preview, nil
}

// accountsOf is a home's list of accounts, or nil if that cannot be read.
func accountsOf(h home.Home) json.RawMessage {
	secrets, err := h.ReadSecrets(h.Config("accounts.json"))
	switch {
	case err != nil:
		return nil
	case secrets.Document == nil:
		return json.RawMessage("[]")
	default:
		return secrets.Document
	}
}

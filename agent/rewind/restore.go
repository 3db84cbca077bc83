package rewind

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
	"alicectl/registry/file"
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
	return append(loginFiles(), ledgersDir, markersFile)
}

func loginFiles() []string { return []string{"data/config/auth.json", "data/config/sessions.json"} }

// staysAfterFailure is the ledgers and markers that have gone on since the snapshot, and the logins that can be read.
// Any other goes back, which loses nothing, and mends one that the failed release has spoilt.
func staysAfterFailure(h home.Home, taken desired.Snapshot) []string {
	live, saved := homes(h, taken)
	staying := slices.DeleteFunc(loginFiles(), func(name string) bool {
		content, err := file.Read(filepath.Join(h.Dir, name), home.MaxConfigSize)
		return err != nil || !json.Valid(content)
	})
	now, nowErr := trading.ReadRecords(live)
	then, thenErr := trading.ReadRecords(saved)
	if nowErr != nil || thenErr != nil {
		return append(staying, ledgersDir, markersFile)
	}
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

func compareFor(ctx context.Context, h home.Home, update desired.Update) (*snapshot.Comparison, error) {
	if update.Rollback {
		return compare(ctx, h, update.Snapshot, staysInRollback())
	}
	return compare(ctx, h, update.Snapshot, staysAfterFailure(h, update.Snapshot))
}

// CheckRestore fails with api.CodeNoRollback if the snapshot lacks something that Restore needs. It writes nothing.
func CheckRestore(ctx context.Context, h home.Home, update desired.Update) error {
	_, err := compareFor(ctx, h, update)
	return err
}

// Restore takes the data back to an update's snapshot, and keeps what it replaces in AsideDir.
// Nothing may be writing to the home. It may be repeated, and must be if it has not returned.
func Restore(ctx context.Context, h home.Home, update desired.Update) error {
	differences, err := compareFor(ctx, h, update)
	if err != nil {
		return err
	}
	return differences.Restore(ctx, unusedDir(AsideDir(h, update.ID)))
}

// unusedDir is aside or, if an earlier attempt has used that, a new directory in it. A file may have been written again since.
func unusedDir(aside string) string {
	dir := aside
	for attempt := 2; ; attempt++ {
		if _, err := os.Lstat(dir); err != nil {
			return dir
		}
		dir = filepath.Join(aside, "attempt-"+strconv.Itoa(attempt))
	}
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

// ModeOf is the trading mode that the files in a snapshot give.
func ModeOf(h home.Home, taken desired.Snapshot) api.TradingMode {
	_, saved := homes(h, taken)
	return trading.NextMode(saved, nil).Value
}

// Package rewind keeps the snapshot that precedes a newer release, and takes a home's data back to it. It knows
// what belongs in such a snapshot, and what must never go back. Package snapshot does the copying.
//
// Snapshots are kept in the home, so that they are on its disk and as private as it is. No copy of the home has them.
package rewind

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

const (
	// spareBytes are left free by a snapshot, since OpenAlice stops when it cannot write.
	spareBytes = 100 << 20

	snapshotPrefix = "snapshot-"
	asidePrefix    = "replaced-"
	packsDir       = "runtime/broker-packs"
)

// NewID names one update. Later ones sort after earlier ones.
func NewID() string {
	return time.Now().UTC().Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text()[:6])
}

func updatesDir(h home.Home) string { return filepath.Join(h.Dir, home.UpdatesDir) }

// AsideDir holds the files that were replaced when the update with that id took the data back.
func AsideDir(h home.Home, id string) string { return filepath.Join(updatesDir(h), asidePrefix+id) }

// sourceOf chooses a home's data, and the Broker Packs that are active in the home at packsOf.
func sourceOf(h home.Home, packsOf string) snapshot.Source {
	source := snapshot.Source{Dir: h.Dir, Keep: func(_ context.Context, item snapshot.Item) bool {
		dir, name := path.Split(item.Path)
		switch dir {
		case "":
			return slices.Contains([]string{"data", "workspaces", "runtime", "sealing.key", "provider-keys.json"}, name)
		case "runtime/":
			return item.Path == packsDir
		case "data/":
			return name != "logs" && name != "control"
		}
		engine, isRelease := strings.CutSuffix(dir, "/releases/")
		if !isRelease || path.Dir(engine) != packsDir {
			return true
		}
		active, _ := file.Read(filepath.Join(packsOf, engine, "active.json"), home.MaxConfigSize) // without it, none is active
		return gjson.GetBytes(active, "release").Str == name
	}}
	if h.LauncherRoot != filepath.Join(h.Dir, "workspaces") {
		source.Elsewhere = map[string]string{"workspaces": h.LauncherRoot}
	}
	return source
}

// Measure is the size of a snapshot of the home. It fails if the disk has no room for one.
func Measure(ctx context.Context, h home.Home) (api.Totals, error) {
	listed, err := sourceOf(h, h.Dir).List(ctx, func(snapshot.Item) error { return nil })
	if err != nil {
		return api.Totals{}, err
	}
	totals := listed.Totals
	// A small file takes a whole block.
	needed := uint64(totals.Bytes-totals.HoleBytes) + uint64(totals.Entries())*4096 + spareBytes
	if space, err := h.Space(); err == nil && space.Bytes < needed {
		return totals, fault.Errorf(api.CodeNoSpace, "a snapshot of %s needs %d MiB on its disk, and %s", h.Dir, needed>>20+1, space).
			WithHint("make room; no project starts on a newer release without a snapshot")
	}
	return totals, nil
}

// Taking is a snapshot that has been copied ahead.
type Taking struct {
	home   home.Home
	dir    string
	mirror *snapshot.Mirror
	watch  api.Watcher
}

// Begin copies the data of a home that may be running. Prune removes the copy unless it is then recorded as needed.
func Begin(ctx context.Context, h home.Home, id string, watch api.Watcher) (*Taking, error) {
	watch.Stage("copying the data for a snapshot")
	if _, err := Measure(ctx, h); err != nil {
		return nil, err
	}
	t := &Taking{home: h, dir: filepath.Join(updatesDir(h), snapshotPrefix+id), watch: watch}
	var err error
	if t.mirror, err = snapshot.OpenMirror(ctx, t.dir, snapshot.MirrorOptions{}); err != nil {
		return nil, fault.Wrap(err, "no snapshot can be taken")
	}
	if _, err := t.pass(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Taking) pass(ctx context.Context) (snapshot.Result, error) {
	result, err := t.mirror.Update(ctx, sourceOf(t.home, t.home.Dir))
	if err == nil {
		err = t.mirror.Save(ctx)
	}
	if err != nil {
		return result, fault.Wrap(err, "no snapshot can be taken")
	}
	return result, nil
}

// Finish copies what has changed since Begin. Nothing may be writing to the home. The snapshot then outlasts a power cut.
func (t *Taking) Finish(ctx context.Context) (desired.Snapshot, error) {
	t.watch.Stage("finishing the snapshot")
	result, err := t.pass(ctx)
	if missed := result.Missed; missed.Count > 0 {
		t.watch.Important(fault.Advice{}, "the snapshot lacks what cannot be read, %d in all, such as %s: %s",
			missed.Count, missed.Paths[0].Path, missed.Paths[0].Note)
	}
	return desired.Snapshot{Dir: t.dir, LauncherRoot: t.home.LauncherRoot, TakenAt: time.Now().UTC(), Migrations: Migrations(t.home)}, err
}

// Close leaves the files where they are.
func (t *Taking) Close() error { return t.mirror.Close() }

// Prune removes the snapshots that the record does not name. No snapshot of the home may be being taken.
// Replaced files are never removed, since they may be the only copy of a user's work.
func Prune(h home.Home, record desired.Releases) error {
	var needed []string
	if record.Previous != nil {
		needed = append(needed, filepath.Base(record.Previous.Snapshot.Dir))
	}
	if record.Update != nil {
		needed = append(needed, filepath.Base(record.Update.Snapshot.Dir))
	}
	entries, _ := os.ReadDir(updatesDir(h)) // there may be none
	var failures []error
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, snapshotPrefix) && !slices.Contains(needed, name) {
			failures = append(failures, os.RemoveAll(filepath.Join(updatesDir(h), name)))
		}
	}
	return errors.Join(failures...)
}

// unreadableJournal stands for the migrations of a journal that cannot be read. Any may have run.
const unreadableJournal = "(data/config/_meta.json cannot be read)"

// Migrations are the ids in OpenAlice's journal of the migrations that a home has had. It is never nil.
func Migrations(h home.Home) []string {
	ids := []string{}
	journal, err := file.Read(h.Config("_meta.json"), home.MaxConfigSize)
	if errors.Is(err, os.ErrNotExist) {
		return ids
	}
	if err != nil || !gjson.ValidBytes(journal) {
		return []string{unreadableJournal}
	}
	for _, id := range gjson.GetBytes(journal, "appliedMigrations.#.id").Array() {
		ids = append(ids, id.String())
	}
	return ids
}

// MigratedSince are the migrations that the home has had, and that are not among known.
func MigratedSince(h home.Home, known []string) []string {
	return slices.DeleteFunc(Migrations(h), func(id string) bool { return slices.Contains(known, id) })
}

// Drift is how the home's journal differs from the migrations that were recorded for it: those that it has gained,
// and whether it has lost any, as when older data is put back. Without a record, or a journal that can be read, nothing is known.
func Drift(h home.Home, recorded []string) (gained []string, lost bool) {
	if recorded == nil || slices.Contains(recorded, unreadableJournal) {
		return nil, false
	}
	now := Migrations(h)
	if slices.Contains(now, unreadableJournal) {
		return nil, false
	}
	lost = slices.ContainsFunc(recorded, func(id string) bool { return !slices.Contains(now, id) })
	return slices.DeleteFunc(now, func(id string) bool { return slices.Contains(recorded, id) }), lost
}

package transfer

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/release"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

// No real broker can be traded with unless the home has its Broker Pack, and OpenAlice fetches none that is
// missing. A pack is built for one platform, and is code that runs with the broker's keys.

const runtimeDir = "runtime"

// activePacks gives the path in the home of each engine's active release. One behind a link would not be copied, and does not count.
func activePacks(dir string) map[string]string {
	packs := map[string]string{}
	realHome, _ := filepath.EvalSymlinks(dir)                    // a pass reports a home that cannot be read
	engines, _ := os.ReadDir(filepath.Join(dir, brokerPacksDir)) // many homes have none
	for _, engine := range engines {
		name := trading.PackRelease(home.Home{Dir: dir}, engine.Name())
		if place, _ := filepath.EvalSymlinks(filepath.Join(dir, name)); name != "" && place == filepath.Join(realHome, name) {
			packs[engine.Name()] = name
		}
	}
	return packs
}

// engineAt names the engine in whose directory a path is, or is "".
func engineAt(name string) string {
	rest, found := strings.CutPrefix(name, brokerPacksDir+"/")
	if !found {
		return ""
	}
	engine, _, _ := strings.Cut(rest, "/")
	return engine
}

func packRunnable(engine string) api.Runnable {
	return api.Runnable{Kind: api.BrokerPack, Path: strings.ToValidUTF8(path.Join(brokerPacksDir, engine), "?")}
}

// takenPacks are the activePacks that the copy gets. One without credentials has no accounts that would need them.
func (s Source) takenPacks() map[string]string {
	if s.Packing.WithoutCredentials || (!s.Packing.Backup && !s.WithPacks) {
		return nil
	}
	return activePacks(s.Home.Dir)
}

// isOfPack reports whether a path is a part of a pack that is taken, or a directory above one.
func (w *walker) isOfPack(name string) bool {
	if name == runtimeDir || name == brokerPacksDir {
		return len(w.packs) > 0
	}
	engine := engineAt(name)
	active, taken := w.packs[engine]
	if !taken {
		return false
	}
	_, inside := within(name, active)
	_, above := within(active, name)
	return inside || above || name == path.Join(brokerPacksDir, engine, "active.json")
}

// describePacks lists the packs among what runs, even if they stay, since trust would let them travel.
func (w *walker) describePacks() {
	if w.source.Packing.WithoutCredentials {
		return
	}
	active := activePacks(w.source.Home.Dir)
	var runnable []api.Runnable
	for _, engine := range slices.Sorted(maps.Keys(active)) {
		runnable = append(runnable, packRunnable(engine))
	}
	w.HomeScan.Runnable = append(runnable, w.HomeScan.Runnable...)
	w.addRunnable()
	needs, _ := trading.NeededPacks(w.source.Home) // accounts that cannot be read are a blocker
	for _, engine := range slices.Sorted(maps.Keys(needs.Engines)) {
		if accounts := needs.Engines[engine]; len(accounts) > 0 {
			w.HomeScan.NeededPacks = append(w.HomeScan.NeededPacks, api.NeededPack{Engine: engine, Accounts: accounts, AtSource: active[engine] != ""})
		}
	}
}

// takesPack reports whether an entry belongs to a pack that fits this machine and is trusted.
func (s *stage) takesPack(entry api.Entry) bool {
	if s.Platform != release.Platform() {
		return false
	}
	if engine := engineAt(entry.Path); engine != "" {
		return s.trusts(packRunnable(engine))
	}
	return entry.Kind == api.KindDirectory && (entry.Path == runtimeDir || entry.Path == brokerPacksDir)
}

// checkCarried refuses what no transfer sends, such as programs in the place of OpenAlice's own.
// A refused directory can have no content, so the rules need not look above an entry.
func (s *stage) checkCarried(entry api.Entry) error {
	stays := func(name string) bool {
		p := rulePathOf(snapshot.Item{Entry: api.Entry{Path: name}})
		return named(name, installationMarks) || engineAt(name) != "" || p.transferExclusion(false) != ""
	}
	spelledOtherwise := !s.Move.TrustAll && stays(folded(entry.Path)) && s.ignoresCase()
	if (stays(entry.Path) || spelledOtherwise) && !s.takesPack(entry) {
		return refused("it includes %.200q, which a transfer must not carry", entry.Path)
	}
	return nil
}

func (s *stage) ignoresCase() bool {
	return file.MayExist(filepath.Join(s.dir, strings.ToUpper(stageLock)))
}

// dropForeignPacks keeps a restore from bringing packs that could not be loaded here. No link has been made yet.
func (s *stage) dropForeignPacks() error {
	if !s.restoring || s.Platform == "" || s.Platform == release.Platform() ||
		!slices.ContainsFunc(s.entries, func(entry api.Entry) bool { return entry.Path == brokerPacksDir }) {
		return nil
	}
	s.Watch.Notice(fault.Advice{}, "the backup's Broker Packs are built for %.40q, so they are not restored", s.Platform)
	s.entries = slices.DeleteFunc(s.entries, func(entry api.Entry) bool { return entry.Path == brokerPacksDir || engineAt(entry.Path) != "" })
	return s.root.RemoveAll(brokerPacksDir)
}

// warnOfMissingPacks names the enabled accounts of a restored home that cannot trade.
func warnOfMissingPacks(h home.Home, watch api.Watcher) {
	needs, _ := trading.NeededPacks(h) // a backup without credentials has no accounts that can be read
	for _, engine := range slices.Sorted(maps.Keys(needs.Engines)) {
		if _, err := trading.PackVersion(h, engine); err != nil && len(needs.Engines[engine]) > 0 {
			watch.Important(fault.Advice{Hint: "start the project, and install the pack in OpenAlice's Web UI"},
				"%s cannot trade here, since the Broker Pack %s %v", strings.Join(needs.Engines[engine], ", "), engine, err)
		}
	}
}

// ancestorPacks are the paths to move from a retired home: the packs that have not arrived with the project.
func ancestorPacks(aside, final string) (names []string) {
	if !file.MayExist(filepath.Join(final, brokerPacksDir)) {
		return []string{brokerPacksDir}
	}
	for engine := range activePacks(aside) {
		if name := path.Join(brokerPacksDir, engine); !file.MayExist(filepath.Join(final, name)) {
			names = append(names, name)
		}
	}
	return names
}

// carryPacks keeps each pack that works now. Any other comes from the backup, if that has it.
func (p PutBack) carryPacks(ctx context.Context, staged *os.Root) error {
	if len(activePacks(staged.Name())) == 0 {
		return carry(ctx, p.Home.Dir, staged, brokerPacksDir, true)
	}
	for engine := range activePacks(p.Home.Dir) {
		if err := carry(ctx, p.Home.Dir, staged, path.Join(brokerPacksDir, engine), true); err != nil {
			return err
		}
	}
	return nil
}

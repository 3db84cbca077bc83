package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/trading"
	"alicectl/registry"
	"alicectl/registry/file"
)

const markersFile = "workspaces/state/schedule-markers.json"

// PutBack replaces a project's home with one of its own backups. Going back in time never rewinds
// a role, a mode, a setting, a ledger or a schedule, and never brings back a login that has been revoked.
type PutBack struct {
	Project api.SourceProject
	Home    home.Home
	// Launch has the project's settings, which stay as they are.
	Launch registry.Launch
	Watch  api.Watcher
}

// Check refuses a home that cannot be swapped for another, or whose role is not known.
func (p PutBack) Check(stateDir string) error {
	dir, err := filepath.EvalSymlinks(p.Home.Dir)
	if err != nil {
		return fault.Errorf(fault.CodeHomeMissing, "project %s has no home to replace: %w", p.Project.Key, err)
	}
	var own, above unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &own), unix.Stat(filepath.Dir(dir), &above)); err != nil {
		return err
	}
	realState, _ := filepath.EvalSymlinks(stateDir) // it may not exist yet
	_, holdsState := within(cmp.Or(realState, stateDir), dir)
	switch {
	case own.Dev != above.Dev:
		return notReplaceable("the home %s is a mount point, so it cannot be moved aside", dir)
	case holdsState:
		return notReplaceable("the home %s holds the Supervisor root, which must not go back in time", dir)
	case p.Home.LauncherRoot != filepath.Join(p.Home.Dir, launcherDir):
		return notReplaceable("AQ_LAUNCHER_ROOT keeps the Workspaces in %s, where they would not be replaced", p.Home.LauncherRoot)
	}
	_, err = desired.ReadRole(p.Home)
	return err
}

func notReplaceable(format string, args ...any) error {
	return fault.Errorf(api.CodeNotReplaceable, format, args...).WithHint("restore the backup as a new project, with --to-project and --to-home")
}

func (p PutBack) checkOwn(contents api.Contents) error {
	switch from := contents.Source; {
	case from.ProjectID != p.Project.ProjectID:
		return notReplaceable("the backup is of project %.64s in %.200s, and not of project %s", from.Key, from.Home, p.Project.Key)
	case from.Identity != "" && from.Identity != p.Project.Identity:
		return notReplaceable("the backup is of project %.64s on another machine", from.Key)
	case contents.WithoutCredentials:
		return notReplaceable("the backup is without credentials, so project %s would lose its accounts and keys", p.Project.Key)
	default:
		return nil
	}
}

// Plan checks the whole backup, and changes nothing.
func (p PutBack) Plan(ctx context.Context, from Stored) (plan api.Replacement, err error) {
	err = from.read(p.Watch, func(a *archiveReader) error {
		if err := p.checkOwn(a.Contents); err != nil {
			return err
		}
		files := accountFiles{}
		if err := a.unpack(ctx, files); err != nil {
			return err
		}
		plan = p.describe(a.Contents, files)
		return nil
	})
	return plan, err
}

func (p PutBack) describe(contents api.Contents, backup accountFiles) api.Replacement {
	role, _ := desired.ReadRole(p.Home) // Check has read it
	plan := api.Replacement{
		Project: p.Project.Key, Home: p.Home.Dir, Contents: contents, Role: role.Name, Mode: modeOfFiles(p.Home),
		Changes: trading.AccountChanges(readAccountFiles(p.Home.Dir).document(), backup.document()), Kept: []string{}, Rewound: []string{},
	}
	for _, name := range append(ledgersIn(p.Home.Dir), markersFile) {
		switch content, err := file.Read(filepath.Join(p.Home.Dir, name), 1<<30); {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && json.Valid(file.TrimBOM(content)):
			plan.Kept = append(plan.Kept, name)
		default:
			plan.Rewound = append(plan.Rewound, name)
		}
	}
	plan.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", contents.ID, contents.CreatedAt, plan.Changes, plan.Rewound)))
	return plan
}

// modeOfFiles is the mode that a home has when no variable sets one. If that cannot be told, it is lite.
func modeOfFiles(h home.Home) api.TradingMode {
	if mode := trading.NextMode(h, nil).Value; mode != api.TradingUnknown {
		return mode
	}
	return api.TradingLite
}

// ledgersIn names the ledgers that a home may have, with those of old releases.
func ledgersIn(dir string) []string {
	var names []string
	accounts, _ := os.ReadDir(filepath.Join(dir, "data/trading")) // then none can be read
	for _, account := range accounts {
		if !account.Type().IsRegular() {
			names = append(names, path.Join("data/trading", account.Name(), "commit.json"))
		}
	}
	return append(names, "data/crypto-trading/commit.json", "data/securities-trading/commit.json")
}

// Apply builds the new home beside the old, and swaps the two. Its caller is the home's only writer.
// It fails, with nothing changed, unless its plan has that digest.
func (p PutBack) Apply(ctx context.Context, from Stored, digest string) (done api.Replacement, err error) {
	dir, err := filepath.EvalSymlinks(p.Home.Dir)
	if err != nil {
		return done, err
	}
	err = from.read(p.Watch, func(a *archiveReader) error {
		if err := p.checkOwn(a.Contents); err != nil {
			return err
		}
		s := &stage{Receiver: Receiver{Watch: p.Watch}, manifest: &manifest{Contents: a.Contents}, restoring: true, dir: stagingDir(dir)}
		s.receipt.DestinationHome = p.Home.Dir
		if err := s.takeLock(ctx); err != nil {
			return err
		}
		defer s.close()
		if err := p.prepare(s); err != nil {
			return err
		}
		if err := s.unpackBackup(ctx, a); err != nil {
			return err
		}
		if done = p.describe(a.Contents, readAccountFiles(s.root.Name())); done.Digest != digest {
			return fault.Errorf(api.CodeSourceChanged, "the backup, or the accounts or ledgers of project %s, changed after the plan", p.Project.Key).
				WithHint("run the same command again")
		}
		s.Inheritance = &api.Inheritance{} // carryOver gives the role and the mode
		s.settingsOff = changedSettings(a.held, p.Launch)
		if err := s.finish(ctx, nil); err != nil {
			return err
		}
		if err := p.carryOver(ctx, s.root, done); err != nil {
			return err
		}
		_ = os.Remove(filepath.Join(s.dir, pendingName)) // no registration follows; if it stays, so does an empty directory
		if done.KeptAt, err = swap(dir, s.root.Name()); done.KeptAt != "" {
			s.announceSettingsOff("the project keeps its present settings, and these were different in the backup")
		}
		return err
	})
	return done, err
}

func (p PutBack) prepare(s *stage) error {
	staged := filepath.Join(s.dir, stagedHome)
	if err := errors.Join(os.RemoveAll(staged), file.MakeDir(staged)); err != nil {
		return err
	}
	space, err := home.Home{Dir: staged}.Space()
	if err != nil {
		return err
	}
	if free, needed := int64(space.Bytes), s.RequiredFreeBytes(); free < needed {
		return fault.Errorf(api.CodeNoSpace, "the disk of %s has %d MiB free, and %d MiB are needed, since the present home is kept",
			p.Home.Dir, free>>20, needed>>20+1)
	}
	s.root, err = os.OpenRoot(staged)
	return err
}

// carryOver gives the staged home what must stay as it is now.
func (p PutBack) carryOver(ctx context.Context, staged *os.Root, plan api.Replacement) error {
	// With our lock in it, the new home is never free for OpenAlice's own CLI to start.
	copied := []string{desired.RoleFile, receiptName, "state/runtime.lock"}
	for _, name := range plan.Kept {
		if name != markersFile {
			name = path.Dir(name) // with the account's other records
		}
		copied = append(copied, name)
	}
	for _, name := range []string{"data/config/auth.json", "data/config/sessions.json"} {
		if content, _ := file.Read(filepath.Join(p.Home.Dir, name), home.MaxConfigSize); json.Valid(content) {
			copied = append(copied, name)
		}
	}
	for _, name := range copied {
		if err := carry(ctx, p.Home.Dir, staged, name, false); err != nil {
			return err
		}
	}
	// No backup has OpenAlice's own programs, and other projects may be running from them.
	for _, name := range slices.Concat(installationPaths(staged.Name()), installationPaths(p.Home.Dir)) {
		if err := carry(ctx, p.Home.Dir, staged, name, true); err != nil {
			return err
		}
	}
	if err := p.carryPacks(ctx, staged); err != nil {
		return err
	}
	if err := p.keepMode(home.Home{Dir: staged.Name()}, plan.Mode); err != nil {
		return err
	}
	return file.SyncTree(ctx, staged.Name())
}

// keepMode saves the mode where OpenAlice would choose a higher one, as for accounts that come back.
func (p PutBack) keepMode(staged home.Home, mode api.TradingMode) error {
	saved, _ := trading.SavedMode(p.Home) // if it cannot be read, mode is lite
	if err := trading.SaveMode(staged, saved); err != nil {
		return err
	}
	if next := trading.NextMode(staged, nil).Value; next != mode && next.Above(mode) {
		return trading.SaveMode(staged, mode)
	}
	return nil
}

// swap returns where the old home is afterwards. A crash between its two renames leaves no home, which cannot be started, and loses nothing.
func swap(dir, staged string) (aside string, err error) {
	aside = dir + ".replaced-" + time.Now().UTC().Format("2006-01-02T150405.000Z")
	if err := os.Rename(dir, aside); err != nil {
		return "", fault.Errorf(api.CodeNotReplaceable, "the home cannot be moved aside: %w", err)
	}
	if err := os.Rename(staged, dir); err != nil {
		return "", fault.Errorf(api.CodeDestHome, "the restored home cannot be put in place: %w", errors.Join(err, os.Rename(aside, dir)))
	}
	_ = os.RemoveAll(home.Home{Dir: aside}.RuntimeLock()) // one that stays ends with this process
	return aside, file.Sync(filepath.Dir(dir))
}

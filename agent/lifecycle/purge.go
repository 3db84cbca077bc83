package lifecycle

import (
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/home/workspace"
	"alicectl/agent/purge"
	"alicectl/agent/release"
	"alicectl/agent/trading"
)

// maxNamedEntries bounds the names of a home that a plan shows.
const maxNamedEntries = 30

// PlanPurge says what Purge would delete, by the same checks, and changes nothing. It leaves the plan's Project empty.
func (r *Runtime) PlanPurge(ctx context.Context) (api.PurgePlan, error) {
	plan, _, err := r.planPurge(ctx)
	return plan, err
}

func (r *Runtime) planPurge(ctx context.Context) (plan api.PurgePlan, tree *purge.Tree, err error) {
	if err := r.CheckAtRest(ctx); err != nil {
		return plan, nil, err
	}
	if err := r.checkOnlyItsHome(ctx); err != nil {
		return plan, nil, err
	}
	if plan.Services, err = r.removableServices(); err != nil {
		return plan, nil, err
	}
	r.watch.Stage("measuring %s", r.home.Dir)
	if tree, err = purge.Survey(ctx, r.home.Dir, home.UpdatesDir); err != nil {
		return plan, nil, orRemove(err, r.launch.Key.Value)
	}
	plan.Files, plan.Bytes, plan.ChangedAt = tree.Files, tree.Bytes, tree.ChangedAt
	plan.Entries = tree.Entries[:min(len(tree.Entries), maxNamedEntries)]
	plan.MoreEntries = len(tree.Entries) - len(plan.Entries)
	plan.Outside = append([]string{}, tree.Outside...)
	if !tree.Holds(r.home.LauncherRoot) {
		plan.Outside = append(plan.Outside, r.home.LauncherRoot)
	}
	plan.SetAside = r.copiesSetAside()
	plan.Role = r.Desired().Read("").Role
	accounts, err := trading.StoredAccounts(r.home)
	if err != nil {
		r.warn(fault.Wrap(err, "the home may have broker accounts, which cannot be read"))
	}
	plan.Accounts = len(accounts)
	if plan.LastBackup, err = backuplog.Of(r.machine.StateDir, r.launch.ID).LastGood(); err != nil {
		r.warn(fault.Wrap(err, "the record of the project's backups cannot be read"))
	}
	return plan, tree, nil
}

// copiesSetAside are the homes that were in this one's place, before a restore or a move back.
func (r *Runtime) copiesSetAside() []string {
	parent, name := filepath.Split(r.home.Dir)
	entries, _ := os.ReadDir(parent) // they are only named
	found := []string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+".replaced-") || strings.HasPrefix(entry.Name(), name+".retired-") {
			found = append(found, filepath.Join(parent, entry.Name()))
		}
	}
	return found
}

// orRemove adds the way out of a refusal to delete a home.
func orRemove(err error, key string) error {
	if fault.CodeOf(err) != api.CodeNotDeleted {
		return err
	}
	refusal := fault.AsError(err)
	refusal.Hint = strings.TrimPrefix(refusal.Hint+"; without --purge, the project is unregistered and its files stay", "; ")
	return refusal.Try(fault.OnMachine("project", "remove", key))
}

// checkOnlyItsHome makes the checks that need no walk through the directory.
func (r *Runtime) checkOnlyItsHome(ctx context.Context) error {
	key := r.launch.Key.Value
	// A purge that was cut short has left the role, and perhaps nothing else.
	_, noRole := os.Lstat(r.Desired().RolePath())
	if _, err := r.Home(); err != nil && noRole != nil {
		missing := fault.Errorf(api.CodeNotDeleted, "nothing was deleted: %w", err).WithHint("its disk may only be unmounted")
		return orRemove(missing, key)
	}
	needs, err := r.machine.needs(ctx, r.launch.ID)
	if err != nil {
		return err
	}
	if err := purge.CheckNeeds(r.home.Dir, slices.Concat(needs, r.programNeeds(), r.machine.BackupNeeds())); err != nil {
		return orRemove(err, key)
	}
	if _, err := os.Stat(r.home.Config("")); err != nil && noRole != nil {
		return orRemove(fault.Errorf(api.CodeNotDeleted, "nothing was deleted: %s has no data/config, so it may not be a home", r.home.Dir), key)
	}
	return nil
}

// needs are the paths that the account, and every project but the one with that id, cannot do without.
func (m Machine) needs(ctx context.Context, exceptID string) ([]purge.Need, error) {
	needs := []purge.Need{
		{Path: m.UserHome, What: "the account's home directory"},
		{Path: m.Registry.Root(), What: "the Supervisor root"},
		{Path: m.Executable, What: "this program"},
		{Path: m.Host().DataDir(), What: "alicectl's agents and services"},
		{Path: release.Root(m.Environ, m.UserHome), What: "the directory of OpenAlice's installer"},
	}
	if account, err := user.Current(); err == nil {
		needs = append(needs, purge.Need{Path: account.HomeDir, What: "the account's home directory"})
	}
	// This fails if two homes overlap, so no other home is around this one either.
	if _, err := m.Registry.Projects(ctx); err != nil {
		return nil, err
	}
	others, err := m.Runtimes(ctx)
	for _, other := range others {
		if other.launch.ID != exceptID && other.launch.Registered {
			needs = slices.Concat(needs, other.DataNeeds(), other.programNeeds())
		}
	}
	return needs, err
}

// BackupNeeds are the backups on this machine that it has a record of.
func (m Machine) BackupNeeds() (needs []purge.Need) {
	for _, path := range backuplog.Places(m.StateDir) {
		needs = append(needs, purge.Need{Path: path, What: "backups"})
	}
	return needs
}

// DataNeeds are where the project's files are. A home that was copied by hand still uses the original's Workspaces.
func (r *Runtime) DataNeeds() []purge.Need {
	of := " of project " + r.launch.Key.Value
	needs := []purge.Need{
		{Path: r.home.Dir, What: "the home" + of},
		{Path: r.home.Config(""), What: "the data" + of},
		{Path: filepath.Join(r.home.Dir, "data", "trading"), What: "the ledgers" + of},
		{Path: r.home.LauncherRoot, What: "the Workspaces" + of},
	}
	for _, dir := range workspace.Of(r.home, r.environ).NamedDirs() {
		needs = append(needs, purge.Need{Path: dir, What: "a Workspace" + of})
	}
	return needs
}

func (r *Runtime) programNeeds() []purge.Need {
	last, _ := r.launchFile.Load() // without it, the settings still tell
	runs := " that project " + r.launch.Key.Value + " runs"
	return []purge.Need{
		{Path: r.launch.AppDir.Value, What: "the OpenAlice" + runs},
		{Path: last.AppDir, What: "the OpenAlice" + runs},
		{Path: r.launch.Node.Value, What: "the Node" + runs},
	}
}

// Purge deletes the project's service, home and records, and calls unregister once only an empty shell of the home is left.
// If it fails before that, the project is retired and still registered, and Purge can be repeated.
func (r *Runtime) Purge(ctx context.Context, unregister func() error) (api.PurgePlan, error) {
	// Taking the lock writes in the directory, so that must be known for a home first.
	if err := r.checkOnlyItsHome(ctx); err != nil {
		return api.PurgePlan{}, err
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return api.PurgePlan{}, err
	}
	defer unlock()
	plan, tree, err := r.planPurge(ctx)
	if err != nil {
		return plan, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.RemoveServices(ctx); err != nil {
		return plan, fault.Wrap(err, "the home was not deleted, because its service could not be removed")
	}
	if err := r.emptyHome(ctx, tree); err != nil {
		return plan, err
	}
	if err := unregister(); err != nil {
		return plan, fault.Wrap(err, "the project's files are deleted, but it is still registered")
	}
	if err := errors.Join(r.removeRecords(), tree.Empty(nil, nil)); err != nil {
		return plan, fault.Wrap(err, "the project is deleted, but not all of its records are")
	}
	if err := os.Remove(tree.Dir); err != nil {
		r.watch.Notice(fault.Advice{}, "the home's empty directory stays: %v", err)
	}
	return plan, nil
}

// emptyHome leaves the locks and the role. The accounts go first, so that a home which is half deleted can never trade.
// A full disk does not stop it, since this may be how the user makes room.
func (r *Runtime) emptyHome(ctx context.Context, tree *purge.Tree) error {
	lock, err := r.lockAsWriter(ctx)
	if err == nil {
		defer lock.Release() //nolint:errcheck // its directory is deleted next, or else the lock ends with this process
		err = r.keepRoleLocked(ctx)
	}
	if err == nil {
		err = r.Desired().MarkDeleting()
	}
	if err != nil && !fault.IsDiskFault(err) {
		return fault.Wrap(err, "the home was not deleted")
	}
	r.watch.Stage("deleting %s", r.home.Dir)
	accounts := []string{"data/config/accounts.json", "sealing.key", home.UpdatesDir} // a snapshot has them too
	if err := tree.Empty(accounts, []string{"state", desired.RoleFile}); err != nil {
		return fault.Wrap(err, "%s is only partly deleted, and the project is retired", r.home.Dir).
			WithHint("remove the cause, and run the same command again")
	}
	return nil
}

// removeRecords goes by the names of the files, so that it needs no list of who keeps what.
func (r *Runtime) removeRecords() error {
	if _, err := r.Backups().RemoveSchedule(); err != nil { // it is still there only if its secrets could not be kept
		return err
	}
	kinds, err := os.ReadDir(r.machine.StateDir)
	if os.IsNotExist(err) {
		return nil
	}
	for _, kind := range kinds {
		dir := filepath.Join(r.machine.StateDir, kind.Name())
		records, _ := os.ReadDir(dir) // a file has none
		for _, record := range records {
			if id, _, _ := strings.Cut(record.Name(), "."); id == r.launch.ID {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, record.Name())))
			}
		}
	}
	return err
}

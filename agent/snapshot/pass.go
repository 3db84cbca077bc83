package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

// maxRounds bounds how often a directory is read in one pass. Each round after the first reads only what has changed.
const maxRounds = 10

// BeingMoved is the note on a directory among the Unsteady that may lack files, as a repository does if git never stops repacking it.
const BeingMoved = "its files were being moved all the while, so some may be missing"

// errVanished says that an entry was deleted, or replaced by another kind, after it was listed.
var errVanished = errors.New("the entry has gone")

// pass is one reading of a home.
type pass struct {
	*Copy
	source Source
	// list, if set, is given each entry in place of the target, and no file is read.
	list func(Item) error
	// home is the source's directory, with links resolved.
	home string
	read api.Totals
	// missed, unsteady, brought and outside become the api.CopyReport.
	missed, unsteady, brought, outside notes
	// waited is how long the pass has waited for files that are not vital.
	waited time.Duration
	buffer []byte
}

func newPass(source Source, into *Copy) *pass {
	return &pass{Copy: into, source: source, missed: notes{}, unsteady: notes{}, brought: notes{}, outside: notes{}}
}

func (p *pass) run(ctx context.Context) (Result, error) {
	root, err := p.openHome()
	if err != nil {
		return Result{}, fault.Errorf(fault.CodeHomeMissing, "the home %s cannot be read: %w", p.source.Dir, file.WithoutPath(err))
	}
	defer root.file.Close()
	if err := p.readDirectory(ctx, root); err != nil {
		return Result{}, err
	}
	report := api.CopyReport{
		Missed: p.missed.list(), Unsteady: p.unsteady.list(), Brought: p.brought.list(), OutsideLinks: p.outside.list(),
	}
	return Result{Totals: p.totals, Read: p.read, CopyReport: report}, nil
}

func (p *pass) openHome() (_ *directory, err error) {
	if p.home, err = filepath.EvalSymlinks(p.source.Dir); err != nil {
		return nil, err
	}
	root, err := p.openDirectory(nil, Item{Entry: api.Entry{Path: "."}, DiskPath: p.home}, place{unix.AT_FDCWD, p.home})
	if err == nil {
		root.node = p.root
	}
	return root, err
}

func (p *pass) openDirectory(above *directory, item Item, at place) (*directory, error) {
	opened, err := at.open(unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	dir := &directory{Item: item, above: above, file: opened}
	for name := range p.source.Elsewhere {
		if parent(name) == item.Path {
			dir.more = append(dir.more, path.Base(name))
		}
	}
	var stat unix.Stat_t
	if err = unix.Fstat(int(opened.Fd()), &stat); err == nil {
		dir.describe(&stat)
		err = dir.list()
	}
	if err != nil {
		opened.Close()
		return nil, err
	}
	dir.isGit = above != nil && isGitDir(item.Path, dir.has)
	return dir, nil
}

// readDirectory reads a directory again for as long as things are moved within it, as when git repacks.
func (p *pass) readDirectory(ctx context.Context, dir *directory) error {
	for range maxRounds {
		before := dir.movable()
		if err := p.readInOrder(ctx, dir); err != nil {
			return err
		}
		if p.list != nil || slices.Equal(before, dir.movable()) {
			return nil
		}
		if err := p.listAgain(dir); err != nil {
			return err
		}
	}
	p.unsteady[dir.Path] = BeingMoved
	return nil
}

// listAgain keeps the earlier names if it must, and then counts the directory as not read in full.
func (p *pass) listAgain(dir *directory) error {
	if err := dir.list(); err != nil {
		return p.noteMissed(dir.Item, err)
	}
	return nil
}

func (p *pass) readInOrder(ctx context.Context, dir *directory) error {
	rankOf := dir.order()
	if rankOf == nil {
		return p.readNames(ctx, dir, func(string) bool { return true })
	}
	for rank := range lastRank + 1 {
		// What has been read may refer to something that is newer than the last listing.
		if rank > 0 {
			if err := p.listAgain(dir); err != nil {
				return err
			}
		}
		if err := p.readNames(ctx, dir, func(name string) bool { return rankOf(strings.ToLower(name)) == rank }); err != nil {
			return err
		}
	}
	return nil
}

// readNames reads the wanted entries of a directory. One that vanishes may have been renamed, so it then looks for new names.
func (p *pass) readNames(ctx context.Context, dir *directory, wanted func(name string) bool) error {
	var done []string
	for range maxRounds {
		for name := range dir.node.Children {
			if !wanted(name) || dir.has(name) {
				continue
			}
			if err := p.remove(ctx, dir.node, dir.pathOf(name)); err != nil {
				return err
			}
		}
		vanished := map[string]bool{}
		for _, name := range dir.names {
			if !wanted(name) || among(done, name) {
				continue
			}
			found, err := p.visitWithDatabase(ctx, dir, name)
			if err != nil {
				return err
			}
			if !found {
				vanished[name] = true
			}
		}
		if len(vanished) == 0 || p.list != nil {
			return nil
		}
		done = slices.DeleteFunc(slices.Clone(dir.names), func(name string) bool { return vanished[name] })
		if err := p.listAgain(dir); err != nil {
			return err
		}
	}
	return nil
}

// visitWithDatabase is visit, which for an SQLite journal also makes sure that its database has not changed since that was read.
func (p *pass) visitWithDatabase(ctx context.Context, dir *directory, name string) (found bool, err error) {
	database := databaseOf(name)
	for round := 1; ; round++ {
		found, err = p.visit(ctx, dir, name)
		taken := dir.node.Children[database]
		if err != nil || taken == nil || !taken.Type.IsRegular() || p.list != nil {
			return found, err
		}
		if now, _, _ := p.inspect(dir, database); now.Stamp == taken.Stamp {
			return found, nil
		}
		if round == maxPuts {
			p.unsteady[dir.pathOf(database)] = "the database kept changing, and may not match its journal"
			return found, nil
		}
		if _, err := p.visit(ctx, dir, database); err != nil {
			return found, err
		}
	}
}

// visit brings one entry up to date, and reports whether it was still there.
func (p *pass) visit(ctx context.Context, dir *directory, name string) (found bool, err error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	item, at, unreadable := p.inspect(dir, name)
	delete(p.missed, item.Path)
	switch {
	case errors.Is(unreadable, errVanished):
		err = errVanished
	case !p.keeps(ctx, item):
		return true, p.remove(ctx, dir.node, item.Path)
	case unreadable != nil:
		err = p.miss(ctx, dir, item, unreadable)
	default:
		err = p.take(ctx, dir, item, at)
	}
	if errors.Is(err, errVanished) {
		return false, p.remove(ctx, dir.node, item.Path)
	}
	return true, err
}

func (p *pass) keeps(ctx context.Context, item Item) bool {
	if item.Path == home.UpdatesDir || (item.Kind == api.KindDirectory && item.Stamp.sameFile(p.avoid)) {
		return false
	}
	wanted := p.source.Keep == nil || p.source.Keep(ctx, item)
	return wanted && item.Kind != KindSpecial && !IsLock(item)
}

// inspect describes an entry or, if it is to be brought from elsewhere, what it stands for.
func (p *pass) inspect(dir *directory, name string) (Item, place, error) {
	item, at := dir.child(name), dir.place(name)
	if moved := p.source.Elsewhere[item.Path]; moved != "" {
		return p.bring(dir, item, moved)
	}
	stat, err := at.stat()
	if err != nil {
		return item, at, orVanished(err)
	}
	item.describe(&stat)
	if len(item.Path) > MaxPath {
		return item, at, unix.ENAMETOOLONG
	}
	if item.Kind != api.KindSymlink {
		return item, at, nil
	}
	if item.LinkTarget, err = at.readLink(); errors.Is(err, unix.EINVAL) {
		return item, at, errVanished
	} else if err != nil {
		return item, at, orVanished(err)
	}
	if HoldsState(item.Path) || (isOwn(item.Path) && (!StaysInside(item.Path, item.LinkTarget) || p.leadsOut(dir, item))) {
		return p.bring(dir, item, item.DiskPath)
	}
	return item, at, nil
}

// orVanished knows the errors of an entry that is gone, or is no longer of its kind.
func orVanished(err error) error {
	for _, gone := range []error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP} {
		if errors.Is(err, gone) {
			return errVanished
		}
	}
	return err
}

// leadsOut reports whether what a link leads to would not be in the copy.
func (p *pass) leadsOut(dir *directory, link Item) bool {
	target, err := filepath.EvalSymlinks(link.DiskPath)
	if err != nil {
		return !StaysInside(link.Path, link.LinkTarget)
	}
	for ; dir != nil; dir = dir.above {
		if target == dir.DiskPath || below(target, dir.DiskPath) {
			return false
		}
	}
	return true
}

// bring describes what is at from, under the path of item.
func (p *pass) bring(dir *directory, item Item, from string) (Item, place, error) {
	named := from
	if item.Kind == api.KindSymlink {
		named = item.LinkTarget
	}
	item.Kind, item.LinkTarget = "", ""
	target, err := filepath.EvalSymlinks(from)
	at := place{unix.AT_FDCWD, target}
	var stat unix.Stat_t
	if err == nil {
		stat, err = at.stat()
	}
	if err != nil {
		return item, at, fmt.Errorf("it leads to %s: %w", named, file.WithoutPath(err))
	}
	if dir.isWithin(StampOf(&stat)) || target == "/" || below(p.home, target) {
		return item, at, fmt.Errorf("it leads to %s, which holds the link itself", named)
	}
	item.DiskPath, item.Brought = target, true
	item.describe(&stat)
	return item, at, nil
}

// miss leaves out an entry that cannot be read.
func (p *pass) miss(ctx context.Context, dir *directory, item Item, why error) error {
	if errors.Is(why, errVanished) {
		return why
	}
	if err := p.noteMissed(item, why); err != nil {
		return err
	}
	return p.remove(ctx, dir.node, item.Path)
}

func (p *pass) noteMissed(item Item, why error) error {
	if isVital(item) || item.Path == "." {
		hint := "mount its disk, or make it readable for this user"
		if _, isErrno := errors.AsType[syscall.Errno](why); isErrno && !errors.Is(why, fs.ErrNotExist) && !errors.Is(why, fs.ErrPermission) {
			hint = fault.Explain(why).Hint
		}
		return fault.Errorf(api.CodeUnreadable, "%s cannot be read, and a copy is of no use without it: %w", p.nameInHome(item), file.WithoutPath(why)).
			WithHint("%s", hint)
	}
	p.missed[item.Path] = file.WithoutPath(why).Error()
	return nil
}

func (p *pass) nameInHome(item Item) string { return filepath.Join(p.source.Dir, item.Path) }

func (p *pass) take(ctx context.Context, dir *directory, item Item, at place) error {
	if item.Brought {
		p.brought[item.Path] = item.DiskPath
	}
	if item.Kind == api.KindDirectory {
		return p.takeDirectory(ctx, dir, item, at)
	}
	if item.Kind == api.KindSymlink && (path.IsAbs(item.LinkTarget) || strings.Contains(item.LinkTarget, "..")) && p.leadsOut(dir, item) {
		p.outside[item.Path] = item.LinkTarget
	}
	var edit Editor
	if item.Kind == api.KindFile && p.list == nil && p.source.Edit != nil {
		edit = p.source.Edit(ctx, item)
	}
	switch had := dir.node.Children[path.Base(item.Path)]; {
	case had != nil && had.Stamp == item.Stamp && !had.Recheck && edit == nil:
		return nil
	case item.Kind == api.KindFile && p.list == nil:
		return p.takeFile(ctx, &reading{dir: dir, item: item, at: at, edit: edit, style: styleOf(item)})
	default:
		_, err := p.put(ctx, dir, item, nil)
		return err
	}
}

func (p *pass) takeDirectory(ctx context.Context, above *directory, item Item, at place) error {
	dir, err := p.openDirectory(above, item, at)
	if err != nil {
		return p.miss(ctx, above, item, orVanished(err))
	}
	defer dir.file.Close()
	if item.Brought && len(dir.names) == 0 && isNeverEmpty(item.Path) {
		p.missed[item.Path] = "it leads to " + item.DiskPath + ", which is empty, as when a disk is not mounted"
	}
	switch dir.node = above.node.Children[path.Base(item.Path)]; {
	case dir.node == nil || !dir.node.Type.IsDir():
		dir.node, err = p.put(ctx, above, dir.Item, nil)
	case dir.node.Stamp != dir.Stamp && p.list == nil:
		if err = p.target.Put(ctx, dir.Item, nil); err == nil {
			dir.node.Stamp = dir.Stamp
		}
	}
	if err != nil {
		return err
	}
	return p.readDirectory(ctx, dir)
}

// put hands an entry over, in place of any that had its path.
func (p *pass) put(ctx context.Context, dir *directory, item Item, content *Content) (*node, error) {
	if err := p.makeRoom(ctx, dir, item); err != nil {
		return nil, err
	}
	var err error
	if p.list != nil {
		err = p.list(item)
	} else {
		err = p.target.Put(ctx, item, content)
	}
	if err != nil {
		return nil, err
	}
	n := nodeOf(item)
	if p.list != nil && item.Kind != api.KindDirectory {
		p.count(item.Path, n, 1) // a listing has no later pass to remember it for
		return n, nil
	}
	n.addTo(&p.read, 1)
	p.remember(dir.node, item.Path, n)
	return n, nil
}

func (p *pass) makeRoom(ctx context.Context, dir *directory, item Item) error {
	if err := p.remove(ctx, dir.node, item.Path); err != nil {
		return err
	}
	return p.checkRoom(item)
}

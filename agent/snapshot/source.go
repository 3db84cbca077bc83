package snapshot

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
)

// The limits of a home. A pass fails with api.CodeTooLarge as soon as it is past one of the first three.
const (
	MaxEntries = 1_000_000
	MaxBytes   = 4 << 40
	// MaxText bounds all paths and link targets together, and with them the memory of whoever reads the copy.
	MaxText = 256 << 20
	// MaxPath bounds one path, or one link's target. An entry with a longer one is left out and named.
	MaxPath = 4096
	// MaxEdited bounds a file that has an Editor.
	MaxEdited = 16 << 20
)

// KindSpecial is a socket, a FIFO or a device. Only Source.Keep sees one.
const KindSpecial api.EntryKind = "special"

// Source is a home, and what to take from it.
type Source struct {
	// Dir is the home.
	Dir string
	// Elsewhere gives the real place of paths in the home that a variable or a setting has moved. Their parents must exist.
	Elsewhere map[string]string
	// Keep, if set, chooses entries. It sees a directory before its content, and nothing in one that it has refused.
	// It may see an entry more than once. Locks and special files are left out whatever it says.
	Keep func(context.Context, Item) bool
	// Edit, if set, returns the Editor of a file that must be changed on its way, or nil. Each pass reads such a file again.
	Edit func(context.Context, Item) Editor
}

// Editor changes the whole content of a file. Its error fails the pass, unless that is ErrLeaveOut.
type Editor func(content []byte) ([]byte, error)

// ErrLeaveOut is how an Editor drops its file.
var ErrLeaveOut = errors.New("the file is left out")

// Item is an entry of a home, without a checksum. If Source.Keep sees one with no Kind, it could not be examined.
type Item struct {
	api.Entry
	// DiskPath is where the entry really is.
	DiskPath string
	// Brought says that DiskPath is not the entry's place in the home: it is behind a link, or Elsewhere.
	Brought bool
	// InGit is the path below the nearest git directory, or "".
	InGit string
	Stamp Stamp
}

// Stamp changes whenever a file does. Unlike the time of modification, that of the change cannot be set back.
type Stamp struct {
	Device, Inode           uint64
	Size, Modified, Changed int64
}

// StampOf is the Stamp of a file.
func StampOf(stat *unix.Stat_t) Stamp {
	device := uint64(stat.Dev) //nolint:unconvert,nolintlint // it is narrower on macOS
	return Stamp{device, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

func (s Stamp) sameFile(other Stamp) bool { return s.Device == other.Device && s.Inode == other.Inode }

// describe fills in what stat says.
func (i *Item) describe(stat *unix.Stat_t) {
	i.Stamp, i.Modified = StampOf(stat), stat.Mtim.Nano()
	i.Mode = uint32(stat.Mode & 0o777) //nolint:unconvert,nolintlint // it is narrower on macOS
	i.Size, i.Holes = 0, 0
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		i.Kind = api.KindDirectory
	case unix.S_IFLNK:
		i.Kind, i.Mode = api.KindSymlink, 0o777
	case unix.S_IFREG:
		i.Kind, i.Size = api.KindFile, stat.Size
		if holes := stat.Size - stat.Blocks*512; holes > maxBuffered {
			i.Holes = holes
		}
	default:
		i.Kind = KindSpecial
	}
}

// Result describes a pass.
type Result struct {
	// Totals are of the whole copy.
	Totals api.Totals
	// Read are of what this pass handed over.
	Read api.Totals
	api.CopyReport
}

// List calls visit for each entry that a pass would take, and reads no file. A directory comes before its content.
func (s Source) List(ctx context.Context, visit func(Item) error) (Result, error) {
	p := newPass(s, NewCopy(nil))
	p.list = visit
	return p.run(ctx)
}

// Check fails as a pass would if a ledger, accounts.json or sealing.key cannot be read whole. It reads nothing else.
func (s Source) Check(ctx context.Context) error {
	keep := s.Keep
	s.Edit = nil
	s.Keep = func(ctx context.Context, item Item) bool { return isVital(item) && (keep == nil || keep(ctx, item)) }
	_, err := NewCopy(discard{}).Pass(ctx, s)
	return err
}

type discard struct{}

func (discard) Put(context.Context, Item, *Content) error { return nil }
func (discard) Remove(context.Context, string) error      { return nil }

// notes are remarks on paths, with at most one for each.
type notes map[string]string

func (n notes) list() (list api.PathList) {
	for _, name := range slices.Sorted(maps.Keys(n)) {
		list.Add(name, n[name])
	}
	return list
}

package snapshot

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Target is where a Copy goes. Its errors fail the pass.
type Target interface {
	// Put adds an entry to a directory that has been put. content is nil but for a file, and is valid until Put returns.
	// The target never has the path already, unless both are directories: then only the time or the mode has changed.
	Put(ctx context.Context, item Item, content *Content) error
	// Remove takes back a file, a link or an empty directory. Even a first pass may do so, when something changes under it.
	Remove(ctx context.Context, name string) error
}

// Copy knows what a Target has been given. It is not safe for concurrent use.
type Copy struct {
	target Target
	root   *node
	totals api.Totals
	text   int
	// avoid is a directory that must not be copied, since the copy is in it.
	avoid Stamp
	// share, if set, may put a file without reading it. It returns the Stamp that the file then has.
	share func(Item) (Stamp, bool)
}

// node is an entry that the target has. A Mirror saves it as an indexRecord.
type node struct {
	// Type has only the type bits.
	Type fs.FileMode
	// Recheck says that Stamp would not show every change, or that the content is not the file's own.
	Recheck bool
	Stamp   Stamp
	// Size is that of what was put: a file's content, or a link's target. Holes are those in it.
	Size, Holes int64
	Children    map[string]*node
}

// NewCopy begins a copy into an empty target.
func NewCopy(target Target) *Copy { return &Copy{target: target, root: &node{Type: fs.ModeDir}} }

// Pass brings the target up to date. If it fails the target is no sound copy, but a later pass can make it one.
func (c *Copy) Pass(ctx context.Context, source Source) (Result, error) {
	return newPass(source, c).run(ctx)
}

func nodeOf(item Item) *node {
	n := &node{Stamp: item.Stamp, Size: item.Size, Holes: item.Holes}
	switch item.Kind {
	case api.KindDirectory:
		n.Type = fs.ModeDir
	case api.KindSymlink:
		n.Type, n.Size = fs.ModeSymlink, int64(len(item.LinkTarget))
	}
	return n
}

// addTo counts the node itself, once with a sign of 1, or once less with -1.
func (n *node) addTo(totals *api.Totals, sign int) {
	switch n.Type {
	case fs.ModeDir:
		totals.Directories += sign
	case fs.ModeSymlink:
		totals.Symlinks += sign
	default:
		totals.Files += sign
		totals.Bytes += int64(sign) * n.Size
		totals.HoleBytes += int64(sign) * n.Holes
	}
}

func (c *Copy) count(name string, n *node, sign int) {
	n.addTo(&c.totals, sign)
	c.text += sign * len(name)
	if n.Type == fs.ModeSymlink {
		c.text += sign * int(n.Size)
	}
}

// checkRoom fails if one more entry would take the copy past a limit.
func (c *Copy) checkRoom(item Item) error {
	var failure *fault.Error
	switch {
	case c.totals.Entries() >= MaxEntries:
		failure = fault.Errorf(api.CodeTooLarge, "the home has over %d files, directories and links", MaxEntries)
	case c.totals.Bytes+item.Size > MaxBytes:
		failure = fault.Errorf(api.CodeTooLarge, "the home holds over %d TiB", MaxBytes>>40)
	case c.text+len(item.Path)+len(item.LinkTarget) > MaxText:
		failure = fault.Errorf(api.CodeTooLarge, "the paths in the home add up to over %d MiB", MaxText>>20)
	default:
		return nil
	}
	failure.Message += "; the limit was reached at " + item.Path
	return failure.WithHint("leave a large directory out of a backup with --exclude, or move it out of the home")
}

// remember notes an entry that the target has been given.
func (c *Copy) remember(in *node, name string, n *node) {
	if in.Children == nil {
		in.Children = map[string]*node{}
	}
	in.Children[strings.Clone(path.Base(name))] = n // so that the whole path is not kept
	c.count(name, n, 1)
}

// remove takes an entry and all that is in it from the target, if that has it.
func (c *Copy) remove(ctx context.Context, in *node, name string) error {
	n := in.Children[path.Base(name)]
	if n == nil {
		return nil
	}
	for child := range n.Children {
		if err := c.remove(ctx, n, name+"/"+child); err != nil {
			return err
		}
	}
	if c.target != nil {
		if err := c.target.Remove(ctx, name); err != nil {
			return err
		}
	}
	delete(in.Children, path.Base(name))
	c.count(name, n, -1)
	return nil
}

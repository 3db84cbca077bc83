package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/registry/file"
)

// maxCarriedDepth ends a circle of links.
const maxCarriedDepth = 100

// carry makes a path of the staged home as it is in the old one, even if that means absent.
func carry(ctx context.Context, old string, staged *os.Root, name string, share bool) error {
	if err := staged.RemoveAll(name); err != nil {
		return err
	}
	if !file.MayExist(filepath.Join(old, name)) {
		return nil
	}
	if err := staged.MkdirAll(path.Dir(name), privateDir); err != nil {
		return err
	}
	return carryEntry(ctx, filepath.Join(old, name), filepath.Join(staged.Name(), name), share, 0)
}

// carryEntry shares programs by hard links. It copies state, from behind any link, since two homes must never share that.
func carryEntry(ctx context.Context, from, to string, share bool, depth int) error {
	stat := os.Stat
	if share {
		stat = os.Lstat
	}
	info, err := stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist): // a link that leads nowhere
		return nil
	case err != nil || ctx.Err() != nil:
		return cmp.Or(err, context.Cause(ctx))
	case depth > maxCarriedDepth:
		return &fs.PathError{Op: "copy", Path: from, Err: unix.ELOOP}
	case info.IsDir():
		entries, err := os.ReadDir(from)
		err = errors.Join(err, os.Mkdir(to, info.Mode().Perm()|privateDir))
		for i := 0; err == nil && i < len(entries); i++ {
			err = carryEntry(ctx, filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()), share, depth+1)
		}
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	case !info.Mode().IsRegular(), share && os.Link(from, to) == nil:
		return nil
	default:
		return copyFile(from, to, info)
	}
}

func copyFile(from, to string, info fs.FileInfo) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

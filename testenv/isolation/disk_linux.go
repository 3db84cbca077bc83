package isolation

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// Mount makes the disk, which is empty.
func (d Disk) Mount() error {
	return unix.Mount("soak", d.Dir, "tmpfs", 0, d.Limits+",mode=0700")
}

// Unmount undoes the last Mount or Protect.
func (d Disk) Unmount() error { return unix.Unmount(d.Dir, unix.MNT_DETACH) }

func (d Disk) resize(limits string) error {
	return unix.Mount("", d.Dir, "", unix.MS_REMOUNT, limits)
}

// Fill shrinks the disk to what it holds, which takes no time, and so can happen
// in the middle of a write. With inodes, not even a directory can be made, as on a full ext4.
func (d Disk) Fill(inodes bool) (err error) {
	for range 1000 {
		var stat unix.Statfs_t
		if err := unix.Statfs(d.Dir, &stat); err != nil {
			return err
		}
		limits := fmt.Sprint("nr_blocks=", max(1, stat.Blocks-stat.Bfree))
		if inodes {
			limits += fmt.Sprint(",nr_inodes=", stat.Files-stat.Ffree)
		}
		if err = d.resize(limits); !errors.Is(err, unix.EINVAL) { // which says that it holds more by now
			break
		}
	}
	return err
}

// MakeRoom undoes Fill.
func (d Disk) MakeRoom() error { return d.resize(d.Limits) }

// Protect covers the disk with a read-only view of itself, until Unmount. The kernel
// would refuse to remount the disk itself while a Runtime has its log open.
func (d Disk) Protect() error {
	view, err := unix.OpenTree(unix.AT_FDCWD, d.Dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	if err = unix.MountSetattr(view, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err == nil {
		err = unix.MoveMount(view, "", unix.AT_FDCWD, d.Dir, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	return errors.Join(err, unix.Close(view))
}

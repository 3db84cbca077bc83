package main

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// diskLimits leave room for the agent, and for the 64 MiB that a transfer wants free.
const diskLimits = "size=128m,nr_inodes=32k"

// disk is a small tmpfs, by the directory that it is mounted on.
type disk string

func (d disk) mount() error {
	return unix.Mount("soak", string(d), "tmpfs", 0, diskLimits+",mode=0700")
}

func (d disk) unmount() error { return unix.Unmount(string(d), unix.MNT_DETACH) }

func (d disk) resize(limits string) error {
	return unix.Mount("", string(d), "", unix.MS_REMOUNT, limits)
}

// fill shrinks the disk to what it holds, which takes no time, and so can happen
// in the middle of a write. With inodes, not even a directory can be made, as on a full ext4.
func (d disk) fill(inodes bool) (err error) {
	for range 1000 {
		var stat unix.Statfs_t
		if err := unix.Statfs(string(d), &stat); err != nil {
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

func (d disk) makeRoom() error { return d.resize(diskLimits) }

// protect covers the disk with a read-only view of itself, until unmount. The kernel
// would refuse to remount the disk itself while a Runtime has its log open.
func (d disk) protect() error {
	view, err := unix.OpenTree(unix.AT_FDCWD, string(d), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	if err = unix.MountSetattr(view, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err == nil {
		err = unix.MoveMount(view, "", unix.AT_FDCWD, string(d), unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	return errors.Join(err, unix.Close(view))
}

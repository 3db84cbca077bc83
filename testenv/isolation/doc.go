// Package isolation runs a program again in mount and network namespaces of its own, where there is
// only loopback, and gives it disks that can be made to fail. It needs Linux, and root or user namespaces.
package isolation

// ExitNoPrivilege is the exit status by which the isolated copy of a program says that Enter has failed.
const ExitNoPrivilege = 77

// Disk is a tmpfs.
type Disk struct {
	// Dir is where it is mounted.
	Dir string
	// Limits are its mount options when it is sound, such as "size=128m,nr_inodes=32k".
	Limits string
}

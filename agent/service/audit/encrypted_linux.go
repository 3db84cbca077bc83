package audit

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"alicectl/registry/file"
)

// loginEncryption names what encrypts dir with a key that a login usually supplies, or is "".
func loginEncryption(dir string) string {
	var disk unix.Statfs_t
	var status unix.Statx_t
	switch {
	case unix.Statfs(dir, &disk) == nil && disk.Type == unix.ECRYPTFS_SUPER_MAGIC:
		return "eCryptfs"
	case unix.Statx(unix.AT_FDCWD, dir, 0, 0, &status) == nil && status.Attributes&unix.STATX_ATTR_ENCRYPTED != 0:
		return "fscrypt"
	case file.Exists(filepath.Join(dir, ".identity")) && (file.Exists(dir+".home") || file.Exists(dir+".homedir")):
		return "systemd-homed"
	default:
		return ""
	}
}

// Package control speaks the protocol of a Guardian's control socket, on both
// sides: one JSON line each way per connection, guarded by file permissions.
package control

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The protocol's versions and methods.
const (
	Protocol     = 1
	APIVersion   = 1
	MethodStatus = "runtime.status"
	MethodStop   = "runtime.stop"
)

// MaxInHomePath is the longest socket path that a Guardian keeps inside its home.
const MaxInHomePath = 96

// MaxPath is the longest socket path that this system allows.
func MaxPath() int { return len(syscall.RawSockaddrUnix{}.Path) - 1 }

// Endpoint is where a Guardian with that environment listens for the home in dir.
func Endpoint(dir string, getenv func(string) string) string {
	if path := filepath.Join(dir, "state", "guardian-control.sock"); len(path) <= MaxInHomePath {
		return path
	}
	sum := sha256.Sum256([]byte(dir))
	temp := cmp.Or(getenv("TMPDIR"), getenv("TMP"), getenv("TEMP"), "/tmp")
	return filepath.Join(temp, sharedDirName(), hex.EncodeToString(sum[:10])+".sock")
}

func sharedDirName() string { return "openalice-guardian-" + strconv.Itoa(os.Getuid()) }

func isInTempDir(endpoint string) bool {
	return filepath.Base(filepath.Dir(endpoint)) == sharedDirName()
}

// checkDir refuses a socket directory in the temporary directory that someone
// else could have made, or could write to. One inside a home needs no check.
func checkDir(endpoint string) error {
	if !isInTempDir(endpoint) {
		return nil
	}
	dir := filepath.Dir(endpoint)
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must be a directory of this user's with mode 0700: %w", dir, syscall.EACCES)
	}
	return nil
}

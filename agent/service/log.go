package service

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// CheckLog fails if the manager could not open the definition's log, and so would not run its program. It creates no file. A
// system manager has more rights than we do, so for a system service it checks only that the directory exists.
func (d Definition) CheckLog() error {
	if !filepath.IsAbs(d.Log) || !Resolved(d.Log) {
		return nil
	}
	path, wantsDir := d.Log, false
	info, err := os.Stat(path)
	if isNotExist(err) {
		path, wantsDir = filepath.Dir(path), true
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
	case wantsDir && !info.IsDir():
		err = syscall.ENOTDIR
	case !wantsDir && info.IsDir():
		err = syscall.EISDIR
	default:
		err = unix.Access(path, unix.W_OK)
	}
	if err == nil || (d.Scope == api.SystemService && os.IsPermission(err)) {
		return nil
	}
	failure := fault.Errorf(fault.CodeUsage, "the service cannot start without its log, %s, which cannot be written: %w", d.Log, err)
	if isNotExist(err) {
		return failure.WithHint("make its directory, or name another file with --log")
	}
	return failure.WithHint("name another file with --log")
}

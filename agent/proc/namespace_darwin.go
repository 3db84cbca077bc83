package proc

import (
	"context"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// BootID names the running system, or is "" if that cannot be told.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Dir is the process's working directory, or "" if it may not be read. It may have been deleted.
func (p Process) Dir() string {
	// A cancelled request must not change whose process this is, so only the tool's own limit applies.
	fields := toolOutput(context.Background(), "/usr/sbin/lsof", "-a", "-p", strconv.Itoa(p.PID), "-d", "cwd", "-Fn")
	_, dir, _ := strings.Cut(fields, "\nn")
	return strings.TrimSuffix(dir, "\n")
}

// InOtherContainer is false: macOS has no pid namespaces.
func (Process) InOtherContainer() bool { return false }

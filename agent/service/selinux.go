package service

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// SELinux reports whether this system has SELinux turned on, and whether that enforces its policy or only logs.
func (h Host) SELinux() (enabled, enforcing bool) {
	mode, err := os.ReadFile(h.Root + "/sys/fs/selinux/enforce")
	return err == nil, strings.TrimSpace(string(mode)) == "1"
}

// SELinuxType is the type in a file's label, such as bin_t, or "" if that cannot be read.
func SELinuxType(path string) string {
	label := make([]byte, 1024)
	size, err := unix.Getxattr(path, "security.selinux", label)
	if err != nil {
		return ""
	}
	_, rest, _ := strings.Cut(string(label[:size]), ":") // user:role:type:level
	_, rest, _ = strings.Cut(rest, ":")
	name, _, _ := strings.Cut(rest, ":")
	return strings.TrimRight(name, "\x00")
}

// SystemProgram is where a system unit's program is put if it cannot be the account's own copy.
// The usual SELinux policies let systemd run what is in a bin directory, and nothing in a home.
func (h Host) SystemProgram() string {
	if enabled, _ := h.SELinux(); enabled {
		return "/usr/local/bin/alicectl-service"
	}
	return "/usr/local/libexec/alicectl-service"
}

package agent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"alicectl/agent/proc"
)

// hostID names this running system. /etc/machine-id would not do, since clones share it.
func hostID() string {
	boot := proc.BootID()
	if boot == "" {
		return ""
	}
	hostname, _ := os.Hostname()
	return digest(boot, hostname)
}

// accountID names what this agent manages: the projects of one Supervisor root, as one user of this host.
func (a *Agent) accountID() string {
	host := hostID()
	if host == "" {
		return ""
	}
	root, err := filepath.EvalSymlinks(a.registry.Root())
	if err != nil {
		root = a.registry.Root() // nothing has been saved yet
	}
	return digest(host, fmt.Sprint(os.Getuid()), homeID(a.machine.UserHome), root)
}

// homeID names a directory of this host, whatever path leads to it.
func homeID(dir string) string {
	var stat syscall.Stat_t
	host := hostID()
	if host == "" || syscall.Stat(dir, &stat) != nil {
		return ""
	}
	return digest(host, fmt.Sprint(stat.Dev), fmt.Sprint(stat.Ino))
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}

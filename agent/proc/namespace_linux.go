package proc

import (
	"os"
	"strings"
)

// BootID names the running system, or is "" if that cannot be told. Containers share
// their kernel's boot id, so the namespace of their processes is a part of it.
func BootID() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	namespace, _ := os.Readlink("/proc/self/ns/pid") // a kernel without namespaces has no containers
	return strings.TrimSpace(string(boot)) + " " + namespace
}

// Dir is the process's working directory, or "" if it may not be read. It may have been deleted.
func (p Process) Dir() string {
	dir, _ := os.Readlink(procPath(p.PID, "cwd"))
	return dir
}

// InOtherContainer reports whether the process is in another pid namespace than ours.
// The pids and paths in its environment then do not mean what they do here.
func (p Process) InOtherContainer() bool {
	ours, _ := os.Readlink("/proc/self/ns/pid")
	theirs, err := os.Readlink(procPath(p.PID, "ns/pid"))
	return err == nil && theirs != ours
}

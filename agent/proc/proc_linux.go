package proc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, which Linux fixes at 1/100 s on our architectures.
const tick = 10 * time.Millisecond

// Find looks at one process.
func Find(pid int) (Process, bool) {
	stat, err := readProc(pid, "stat")
	// The name is in parentheses and may itself hold any.
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if err != nil || open < 0 || end < open {
		return Process{}, false
	}
	fields := strings.Fields(string(stat[end+1:]))
	const state, parent, group, session, flags, threads, start = 0, 1, 2, 3, 6, 17, 19
	const kernelThread = 0x200000
	if len(fields) <= start {
		return Process{}, false
	}
	number := func(index int) int {
		n, _ := strconv.Atoi(fields[index])
		return n
	}
	// A zombie with other threads is still exiting, and still holds its files and ports.
	if fields[state] == "X" || (fields[state] == "Z" && number(threads) <= 1) {
		return Process{}, false
	}
	return Process{
		PID: pid, Parent: number(parent), Group: number(group), Session: number(session),
		Name:      string(stat[open+1 : end]),
		Started:   bootTime().Add(time.Duration(number(start)) * tick),
		Suspended: fields[state] == "T",
		birth:     int64(number(start)),
		ofKernel:  number(flags)&kernelThread != 0,
	}, true
}

// List looks at every process that can be seen, but for the kernel's threads, which are most of a server's table.
func List() []Process {
	var all []Process
	for _, pid := range pids() {
		if p, found := Find(pid); found && !p.ofKernel {
			all = append(all, p)
		}
	}
	return all
}

// Environ is the environment that the process started with, or nil if it may not be read.
func (p Process) Environ() Environ { return readStrings(p.PID, "environ") }

// Args is the process's command line.
func (p Process) Args() []string { return readStrings(p.PID, "cmdline") }

// WorkOf adds up what the processes, and their children that have ended, have done.
func WorkOf(_ context.Context, processes []Process) (work Work) {
	const firstTime, lastTime = 11, 14
	for _, p := range processes {
		stat, _ := os.ReadFile(procPath(p.PID, "stat")) // one that has ended adds nothing
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		for i := firstTime; i <= lastTime && i < len(fields); i++ {
			ticks, _ := strconv.Atoi(fields[i])
			work.CPU += time.Duration(ticks) * tick
		}
		counts, _ := os.ReadFile(procPath(p.PID, "io")) // some kernels keep none
		for line := range strings.Lines(string(counts)) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), ": "); name == "read_bytes" || name == "write_bytes" {
				count, _ := strconv.ParseInt(value, 10, 64)
				work.DiskBytes += count
			}
		}
	}
	return work
}

// EndWithParent has the kernel send SIGTERM to a child when the thread that started it is gone, and reports that it will.
func EndWithParent(attr *syscall.SysProcAttr) bool {
	attr.Pdeathsig = syscall.SIGTERM
	return true
}

// MachineID is the system's own identity in OpenAlice's form, or "".
func MachineID(context.Context) string {
	data, _ := os.ReadFile("/etc/machine-id")
	if id := strings.TrimSpace(string(data)); id != "" {
		return "linux:" + id
	}
	return ""
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc reads a process's file with less than half the system calls of os.ReadFile, since List does so for every process.
func readProc(pid int, name string) ([]byte, error) {
	fd, err := unix.Open(procPath(pid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for data := make([]byte, 0, 512); ; data = slices.Grow(data, 8*len(data)) {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return nil, err
		}
		if data = data[:len(data)+n]; len(data) < cap(data) {
			return data, nil
		}
	}
}

func bootTime() time.Time {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // every supported kernel has this clock
	return time.Now().Round(0).Add(-time.Duration(sinceBoot.Nano()))
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var all []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

func readStrings(pid int, name string) []string {
	data, err := readProc(pid, name)
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

func listenerPID(ctx context.Context, port int) int {
	var sockets []string
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file)
		sockets = append(sockets, listeningSockets(string(table), port)...)
	}
	for _, pid := range pids() {
		if len(sockets) == 0 || ctx.Err() != nil {
			break
		}
		descriptors, _ := os.ReadDir(procPath(pid, "fd"))
		for _, fd := range descriptors {
			if target, _ := os.Readlink(procPath(pid, "fd/"+fd.Name())); slices.Contains(sockets, target) {
				return pid
			}
		}
	}
	return 0
}

// listeningSockets names the sockets listening on port as their descriptors' links do.
func listeningSockets(table string, port int) []string {
	const address, state, inode, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	var sockets []string
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > inode && f[state] == listening && strings.HasSuffix(f[address], suffix) {
			sockets = append(sockets, "socket:["+f[inode]+"]")
		}
	}
	return sockets
}

// SharesNetwork reports whether the process has our loopback, and not that of a container.
func (p Process) SharesNetwork() bool {
	ours, _ := os.Readlink("/proc/self/ns/net")
	theirs, err := os.Readlink(procPath(p.PID, "ns/net"))
	return err != nil || theirs == ours
}

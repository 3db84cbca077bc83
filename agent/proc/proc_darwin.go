package proc

import (
	"context"
	"encoding/binary"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Process states, from sys/proc.h.
const (
	stateStopped = 4
	stateZombie  = 5
)

// toolTimeout bounds the system tools that stand in for /proc.
const toolTimeout = 2 * time.Second

// Find looks at one process.
func Find(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return fromKernel(info)
}

// List looks at every process that can be seen.
func List() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for i := range infos {
		if p, found := fromKernel(&infos[i]); found {
			all = append(all, p)
		}
	}
	return all
}

func fromKernel(info *unix.KinfoProc) (Process, bool) {
	pid := int(info.Proc.P_pid)
	if pid <= 0 || info.Proc.P_stat == stateZombie {
		return Process{}, false
	}
	session, _ := unix.Getsid(pid)
	birth := info.Proc.P_starttime.Nano()
	return Process{
		PID: pid, Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid), Session: session,
		Name:      unix.ByteSliceToString(info.Proc.P_comm[:]),
		Started:   time.Unix(0, birth),
		Suspended: info.Proc.P_stat == stateStopped,
		birth:     birth,
	}, true
}

// Environ is the environment that the process started with, or nil if it may not be read.
func (p Process) Environ() Environ {
	_, environ := p.strings()
	return environ
}

// Args is the process's command line.
func (p Process) Args() []string {
	args, _ := p.strings()
	return args
}

// strings reads kern.procargs2: argc, the executable's path, padding, the arguments, the environment.
func (p Process) strings() (args, environ []string) {
	data, err := unix.SysctlRaw("kern.procargs2", p.PID)
	if err != nil || len(data) < 4 {
		return nil, nil
	}
	count := int(binary.NativeEndian.Uint32(data))
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	if count > len(words) {
		return nil, nil
	}
	return words[:count], slices.DeleteFunc(words[count:], func(word string) bool { return word == "" })
}

// WorkOf adds up what the processes have done. It knows only their processor time, which ps gives as MINUTES:SECONDS.
func WorkOf(ctx context.Context, processes []Process) (work Work) {
	pids := make([]string, len(processes))
	for i, p := range processes {
		pids[i] = strconv.Itoa(p.PID)
	}
	for text := range strings.FieldsSeq(toolOutput(ctx, "/bin/ps", "-o", "time=", "-p", strings.Join(pids, ","))) {
		used, _ := time.ParseDuration(strings.Replace(text, ":", "m", 1) + "s")
		work.CPU += used
	}
	return work
}

// EndWithParent reports that it has done nothing: macOS has no such signal. See Tether.
func EndWithParent(*syscall.SysProcAttr) bool { return false }

// MachineID is the system's own identity in OpenAlice's form, or "".
func MachineID(ctx context.Context) string {
	_, rest, found := strings.Cut(toolOutput(ctx, "/usr/sbin/ioreg", "-rd1", "-c", "IOPlatformExpertDevice"), `"IOPlatformUUID" = "`)
	if !found {
		return ""
	}
	id, _, _ := strings.Cut(rest, `"`)
	return "darwin:" + id
}

func listenerPID(ctx context.Context, port int) int {
	first, _, _ := strings.Cut(toolOutput(ctx, "/usr/sbin/lsof", "-nPt", "-iTCP:"+strconv.Itoa(port), "-sTCP:LISTEN"), "\n")
	pid, _ := strconv.Atoi(first)
	return pid
}

func toolOutput(ctx context.Context, tool string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	out, _ := exec.CommandContext(ctx, tool, args...).Output()
	return string(out)
}

// SharesNetwork reports whether the process has our loopback, as all on a Mac do.
func (Process) SharesNetwork() bool { return true }

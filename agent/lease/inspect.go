// Package lease speaks OpenAlice's lock protocol, which keeps a home to one
// Guardian and one writer whichever program started them. A lock is a
// directory, made atomically, whose owner.json names a process.
package lease

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

const (
	ownerFile    = "owner.json"
	maxOwnerSize = 64 << 10
	// publishGrace is how long a new lock may lack its owner.json.
	publishGrace = 2 * time.Second
	// startSlack covers the rounding in a recorded start time.
	startSlack = 2 * time.Second
	// silenceLimit is three missed heartbeats.
	silenceLimit = 3 * heartbeatInterval
)

// OurLauncher is the Launcher of a lock that we hold to work on a stopped home. It is no Runtime's.
const OurLauncher = api.SurfaceWork

// Owner is the content of owner.json. Times stay text, since a bad one must not void the record.
type Owner struct {
	SchemaVersion     int    `json:"schemaVersion"`
	PID               int    `json:"pid"`
	Hostname          string `json:"hostname"`
	MachineID         string `json:"machineId,omitempty"`
	Token             string `json:"token"`
	Launcher          string `json:"launcher"`
	AcquiredAt        string `json:"acquiredAt"`
	HeartbeatAt       string `json:"heartbeatAt"`
	ProcessStartedAt  string `json:"processStartedAt,omitempty"`
	GuardianPID       int    `json:"guardianPid,omitempty"`
	GuardianStartedAt string `json:"guardianStartedAt,omitempty"`
}

// Surface is what started the owner: cli-server, dev, electron and so on.
func (o Owner) Surface() string { return strings.TrimPrefix(o.Launcher, "guardian-") }

// State is what a lock directory says about its home.
type State int

// The states of a lock.
const (
	Missing    State = iota
	Stale            // left behind; anyone may clear it
	Publishing       // just made, its owner not yet written
	Held             // by a live process of this machine
	Foreign          // by another machine, which cannot be asked
	Unreadable       // for all we know, held
)

// Lock is one lock directory as it was when it was inspected.
type Lock struct {
	Dir   string
	State State
	// Owner is the zero value if there is no valid record.
	Owner Owner
	// Process is set when the lock is Held and its holder can be seen.
	Process proc.Process
	// OtherHome is the home that the owner really serves, if that is not this one:
	// the lock is then a copy of that home's, or shared with it.
	OtherHome string
	// SameMachineID is set for a Foreign lock that has this machine's id and another host name.
	// It becomes Stale once it is silent.
	SameMachineID bool
	// Reason says why the lock is Stale or Unreadable.
	Reason string

	info fs.FileInfo
}

// Active reports whether the lock forbids a start.
func (l Lock) Active() bool { return l.State != Missing && l.State != Stale }

// Silent reports whether the owner has missed its heartbeats. That never makes a live owner's lock stale.
func (l Lock) Silent() bool {
	beat, err := time.Parse(time.RFC3339, l.Owner.HeartbeatAt)
	return err == nil && time.Since(beat) > silenceLimit
}

// Manager inspects, clears and takes the locks of one home.
type Manager struct {
	home      home.Home
	hostname  string
	machineID func() string
	// localOwners holds the owners with another host name that were seen to run here, which
	// nothing shows any more once they have been stopped.
	localOwners sync.Map
}

// NewManager acts as a Runtime with the given environment would.
func NewManager(ctx context.Context, h home.Home, environ proc.Environ) *Manager {
	hostname, _ := os.Hostname()
	return &Manager{home: h, hostname: hostname, machineID: sync.OnceValue(func() string {
		if id := strings.TrimSpace(environ.Get("OPENALICE_MACHINE_ID")); id != "" {
			return "env:" + id
		}
		// A wrong answer here would make our own locks look foreign, so it is not cut short.
		if id := proc.MachineID(context.WithoutCancel(ctx)); id != "" {
			return id
		}
		return "hostname:" + hostname
	})}
}

// InspectAll inspects every lock of the home, the Guardian's first.
func (m *Manager) InspectAll() []Lock {
	var locks []Lock
	for _, dir := range m.home.Locks() {
		locks = append(locks, m.Inspect(dir))
	}
	return locks
}

// Inspect reads one lock and changes nothing.
func (m *Manager) Inspect(dir string) Lock {
	lock := Lock{Dir: dir}
	var err error
	if lock.info, err = os.Stat(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return lock
	}
	if err == nil {
		lock.Owner, err = readOwner(dir)
	}
	switch {
	case errors.Is(err, errNoOwner) && time.Since(lock.info.ModTime()).Abs() < publishGrace:
		lock.State = Publishing
	case errors.Is(err, errNoOwner):
		lock.State, lock.Reason = Stale, "it names no owner"
	case err != nil:
		lock.State, lock.Reason = Unreadable, err.Error()
	case m.isForeign(lock.Owner):
		lock.State = Foreign
	case m.mayBeClone(lock):
		lock.State, lock.SameMachineID = Foreign, true
	default:
		m.findHolder(&lock)
	}
	return lock
}

func (m *Manager) isForeign(owner Owner) bool {
	if owner.MachineID != "" {
		return owner.MachineID != m.machineID()
	}
	return owner.Hostname != "" && owner.Hostname != m.hostname
}

func (m *Manager) findHolder(lock *Lock) {
	process, found := proc.Find(lock.Owner.PID)
	switch {
	case !found && proc.Hidden(lock.Owner.PID):
		lock.State = Held
	case !found:
		lock.State, lock.Reason = Stale, "its process has ended"
	case startMatches(process, lock.Owner) || m.servesHome(process):
		lock.State, lock.Process = Held, process
		m.checkOtherHome(lock)
	default:
		lock.State, lock.Reason = Stale, "its pid now belongs to another process"
	}
}

// checkOtherHome recognises a live owner that belongs to another home, so that it is
// never asked or signalled in this one's name.
func (m *Manager) checkOtherHome(lock *Lock) {
	environ := lock.Process.Environ()
	theirs := home.At(environ.Get("OPENALICE_HOME"), environ.Get)
	if !filepath.IsAbs(theirs.Dir) || m.home.Is(theirs.Dir) {
		return
	}
	for _, dir := range theirs.Locks() {
		if owner, err := readOwner(dir); err != nil || owner.Token != lock.Owner.Token || owner.PID != lock.Owner.PID {
			continue
		}
		lock.Process, lock.OtherHome = proc.Process{}, theirs.Dir
		if !home.SameDir(dir, lock.Dir) {
			lock.State, lock.Reason = Stale, "it was copied from "+theirs.Dir+", which is running"
		}
		return
	}
}

// startMatches also recognises a reboot, after which every process is younger than the record.
func startMatches(process proc.Process, owner Owner) bool {
	if started, err := time.Parse(time.RFC3339, owner.ProcessStartedAt); err == nil {
		return process.Started.Sub(started).Abs() <= startSlack
	}
	acquired, err := time.Parse(time.RFC3339, owner.AcquiredAt)
	return err != nil || process.Started.Before(acquired.Add(startSlack))
}

// servesHome recognises an owner whose start time seems wrong only because the
// clock has been set since. Taking it for dead would run the home twice.
func (m *Manager) servesHome(process proc.Process) bool {
	environ := process.Environ()
	if environ.Get("OPENALICE_LAUNCHER") == "" || environ.InWorkspace() {
		return false
	}
	return m.home.Is(environ.Get("OPENALICE_HOME")) && !process.InOtherContainer()
}

var errNoOwner = errors.New("no valid owner record")

func readOwner(dir string) (Owner, error) {
	// Without O_NONBLOCK a FIFO of that name would hang every command.
	file, err := os.OpenFile(filepath.Join(dir, ownerFile), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Owner{}, errNoOwner
	}
	if err != nil {
		return Owner{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxOwnerSize))
	if err != nil {
		return Owner{}, err
	}
	var owner Owner
	// A field of the wrong type is passed over: a record that names a pid must be respected.
	_ = json.Unmarshal(data, &owner)
	if owner.PID <= 0 {
		return Owner{}, errNoOwner
	}
	return owner, nil
}

// OwnerPID is the pid that the lock in dir names, or 0. It does not say that the process lives.
func OwnerPID(dir string) int {
	owner, _ := readOwner(dir)
	return owner.PID
}

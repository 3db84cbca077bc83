package lease

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/proc"
)

// mayBeClone reports whether a lock with this machine's id may be held by another host. A different
// host name means a clone that shares the home, or this machine under an earlier name, as after a
// container is made again. Only a live clone keeps renewing the lock.
func (m *Manager) mayBeClone(lock Lock) bool {
	owner := lock.Owner
	if owner.Hostname == "" || owner.Hostname == m.hostname {
		return false
	}
	// A Mac's id is its hardware's, and its name changes with the network.
	if strings.HasPrefix(owner.MachineID, "darwin:") {
		return false
	}
	renewed, err := time.Parse(time.RFC3339, cmp.Or(owner.HeartbeatAt, owner.AcquiredAt))
	if err != nil || time.Since(renewed) > silenceLimit {
		return false
	}
	owner.HeartbeatAt = "" // the one field that changes
	if _, known := m.localOwners.Load(owner); known {
		return false
	}
	if !m.runsHere(owner) {
		return true
	}
	m.localOwners.Store(owner, true)
	return false
}

// runsHere reports whether the owner, its Guardian or a child of that Guardian is a process of this
// machine. A pid and a start time are not enough: clones that boot together can agree on both.
func (m *Manager) runsHere(owner Owner) bool {
	guardian := cmp.Or(owner.GuardianPID, owner.PID)
	started, _ := time.Parse(time.RFC3339, cmp.Or(owner.GuardianStartedAt, owner.ProcessStartedAt))
	return slices.ContainsFunc(proc.List(), func(p proc.Process) bool {
		if !m.servesHome(p) {
			return false
		}
		if p.PID == owner.PID || p.PID == guardian {
			return true
		}
		isChild := p.Environ().Get("OPENALICE_GUARDIAN_PID") == strconv.Itoa(guardian)
		return isChild && p.Started.After(started.Add(-startSlack))
	})
}

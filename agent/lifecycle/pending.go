package lifecycle

import (
	"alicectl/agent/lease"
	"alicectl/agent/provider"
)

// PendingSettings lists the keys of the settings that wait for a restart. It is empty unless a Guardian runs.
func (r *Runtime) PendingSettings() []string {
	return r.pendingSettings(r.locks.Inspect(r.home.GuardianLock()))
}

func (r *Runtime) pendingSettings(guardian lease.Lock) []string {
	if guardian.Process.PID == 0 || guardian.OtherHome != "" {
		return nil
	}
	next, _ := r.limitMode(r.environ)
	return provider.PendingSettings(r.launch, provider.WithoutImposedMode(guardian.Process.Environ()), next)
}

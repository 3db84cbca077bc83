package lifecycle

import (
	"os"

	"alicectl/agent/api/fault"
)

// checkRoom writes about as much as a starting Runtime must.
func (r *Runtime) checkRoom() error {
	trial := r.home.State("alicectl.trial")
	err := os.WriteFile(trial, make([]byte, 64<<10), 0o600)
	if removal := os.RemoveAll(trial); err == nil {
		return removal
	}
	return err
}

// blameDisk finds the cause of a failed start that the Runtime could not even log.
func (r *Runtime) blameDisk(failure *fault.Error) *fault.Error {
	if err := r.checkRoom(); fault.IsDiskFault(err) {
		return fault.Wrap(err, "%v, and its home cannot be written", failure).
			WithHint("make room on that disk, or make it writable").Try(fault.OnProject("up"))
	}
	return failure
}

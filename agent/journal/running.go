package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/proc"
)

// An agent holds a kernel lock on a marker file while it does an operation. Its being alive does not
// tell as much: behind a kept link or a relay, it outlives by hours a result that a full disk would not take.

func (j Journal) markers() string { return filepath.Join(j.dir, "running") }

// mark needs the journal's lock, so that the marker is not taken for a killed agent's before it is held.
func (j Journal) mark(op accepted) (unmark func(), err error) {
	left, _ := os.ReadDir(j.markers())
	for _, entry := range left {
		if path := filepath.Join(j.markers(), entry.Name()); !isHeld(path) {
			_ = os.Remove(path) // one that stays is only an empty file
		}
	}
	if err := os.MkdirAll(j.markers(), 0o700); err != nil {
		return nil, err
	}
	marker := flock.New(filepath.Join(j.markers(), op.Fingerprint))
	if held, err := marker.TryLock(); !held {
		return nil, cmp.Or(err, fs.ErrExist)
	}
	return func() {
		_ = os.Remove(marker.Path()) // the next operation removes one that stays
		marker.Close()
	}, nil
}

// isHeld errs on the side of yes.
func isHeld(path string) bool {
	marker := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer marker.Close()
	free, err := marker.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// isRunning reports whether the agent that accepted an operation is known to be still at it.
func (j Journal) isRunning(op accepted) bool {
	agent, found := proc.Find(op.AgentPID)
	alive := found && agent.Started.Sub(op.AgentStarted).Abs() < 2*time.Second
	return alive && !op.Untracked && isHeld(filepath.Join(j.markers(), op.Fingerprint))
}

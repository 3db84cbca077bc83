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

// An agent holds a kernel lock on a marker file while it does an operation. A live agent is not enough to
// go by: behind a kept link or a relay, it may run for hours after a full disk kept it from recording a result.

func (j Journal) markers() string { return filepath.Join(j.dir, "running") }

// mark needs the journal's lock. Otherwise another agent could remove the new marker, as abandoned, before it is locked.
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

// isHeld reports true if the marker is locked, or cannot be checked.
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

package lease

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
)

// claimLimit is far longer than a claim is ever held. An older one was left by a crash.
const claimLimit = 10 * time.Second

// Clear removes a lock if it is still exactly what was inspected. It is not an
// error to lose the race for it: inspect again to see what is there now.
func Clear(lock Lock) error { return ClearAfter(lock, func() {}) }

// ClearAfter is Clear, and first calls tidy for what else the owner has left, while nobody can take the lock.
func ClearAfter(lock Lock, tidy func()) error {
	// Removing an abandoned claim is not atomic, so our own processes also take turns by the kernel's lock.
	turn := flock.New(lock.Dir, flock.SetFlag(os.O_RDONLY))
	defer turn.Close()
	if taken, err := turn.TryLock(); !taken && err == nil {
		return nil
	}
	claim := filepath.Join(lock.Dir, "reclaiming")
	if info, err := os.Stat(claim); err == nil && time.Since(info.ModTime()).Abs() > claimLimit {
		_ = os.Remove(claim) // if it stays, the Mkdir below reports a race
	}
	if err := os.Mkdir(claim, 0o700); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !unchanged(lock) {
		return os.RemoveAll(claim)
	}
	tidy()
	if err := remove(lock.Dir); err != nil {
		return errors.Join(err, os.RemoveAll(claim))
	}
	return nil
}

func unchanged(lock Lock) bool {
	info, err := os.Stat(lock.Dir)
	owner, _ := readOwner(lock.Dir)
	return err == nil && os.SameFile(info, lock.info) && owner == lock.Owner
}

// remove renames first, so that nobody sees the lock without its owner.
func remove(dir string) error {
	reaped := dir + ".reaped-" + uuid.NewString()
	if err := os.Rename(dir, reaped); err != nil {
		return err
	}
	return os.RemoveAll(reaped)
}

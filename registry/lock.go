package registry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const (
	// kernelLockName orders our own writers, and dies with its holder. The file
	// stays: deleting it would let two writers lock two different files.
	kernelLockName = ".alicectl-write.lock"
	// sharedLockName keeps OpenAlice's CLI out for as long as it exists.
	sharedLockName = ".config-write.lock"
	// sharedLockMark tells our shared lock from OpenAlice's, which is empty.
	sharedLockMark = "alicectl\n"

	lockWait = 10 * time.Second
	lockPoll = 10 * time.Millisecond
)

// withWriteLock runs change while no other writer, ours or OpenAlice's, can.
// The context ends the wait for the lock, but not a change that has begun.
func (r *Registry) withWriteLock(ctx context.Context, change func() error) error {
	if r.refusal != nil {
		return r.refusal
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(r.root, privateDir); err != nil {
		return fault.Wrap(err, "cannot make the Supervisor root")
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()

	kernel := flock.New(filepath.Join(r.root, kernelLockName))
	if _, err := kernel.TryLockContext(waiting, lockPoll); err != nil {
		return lockError(ctx, err, kernel.Path(), "another alicectl is changing the configuration; let it finish")
	}
	defer kernel.Close()

	shared := filepath.Join(r.root, sharedLockName)
	if err := takeSharedLock(waiting, shared); err != nil {
		return lockError(ctx, err, shared, "the openalice CLI made that file; if none is running, delete it")
	}
	defer func() { _ = os.Remove(shared) }() // our next writer clears one that is left
	return change()
}

// takeSharedLock needs the kernel lock. With that held, a shared lock that
// bears our mark can only be a dead writer's, and is taken over as it is.
func takeSharedLock(ctx context.Context, path string) error {
	for {
		mark, err := readFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			// The mark appears with the name, or a crash could leave what looks like OpenAlice's lock.
			if err := file.Create(path, []byte(sharedLockMark)); !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		if string(mark) == sharedLockMark {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// abandonedLock returns the path of a shared lock that one of our writers left when it was killed, or "".
func (r *Registry) abandonedLock() string {
	shared := filepath.Join(r.root, sharedLockName)
	isOurs := func() bool {
		mark, _ := readFile(shared)
		return string(mark) == sharedLockMark
	}
	if !isOurs() {
		return ""
	}
	kernel := flock.New(filepath.Join(r.root, kernelLockName), flock.SetFlag(os.O_RDONLY))
	defer kernel.Close()
	// A writer that was alive a moment ago may have finished since.
	if free, _ := kernel.TryRLock(); free && isOurs() {
		return shared
	}
	return ""
}

func lockError(ctx context.Context, err error, path, hint string) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return fault.Errorf(fault.CodeConfigLocked, "the lock %s is still held after %v", path, lockWait).WithHint("%s", hint)
	default:
		return fault.Wrap(file.WithoutPath(err), "cannot take the lock %s", path)
	}
}

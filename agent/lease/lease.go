package lease

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/registry/file"
)

const (
	heartbeatInterval = 30 * time.Second
	// acquireLimit outlasts a lock that is being published or cleared by someone else.
	acquireLimit = publishGrace + time.Second
)

// Claim says whom a lock is taken for.
type Claim struct {
	Launcher string
	Holder   proc.Process
	// Guardian is the holder's Guardian, unless it is one itself.
	Guardian proc.Process
	// OnLost is called if the lock is found to be someone else's, or gone.
	OnLost func()
}

// Lease is a lock that we hold.
type Lease struct {
	dir        string
	owner      Owner
	stop       context.CancelFunc
	heartbeats sync.WaitGroup
}

// Acquire takes a lock, clearing it first if it is stale. It fails with
// fault.CodeOwned if the lock is active. The lease lasts until Release.
func (m *Manager) Acquire(ctx context.Context, dir string, claim Claim) (*Lease, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	if err := m.makeDir(ctx, dir); err != nil {
		return nil, err
	}
	now := api.Timestamp(time.Now())
	lease := &Lease{dir: dir, owner: Owner{
		SchemaVersion: 1, PID: claim.Holder.PID, Hostname: m.hostname, MachineID: m.machineID(),
		Token: uuid.NewString(), Launcher: claim.Launcher, AcquiredAt: now, HeartbeatAt: now,
		ProcessStartedAt: api.Timestamp(claim.Holder.Started.Truncate(time.Second)),
	}}
	if claim.Guardian.PID != 0 {
		lease.owner.GuardianPID = claim.Guardian.PID
		lease.owner.GuardianStartedAt = api.Timestamp(claim.Guardian.Started.Truncate(time.Second))
	}
	if err := writeOwner(dir, lease.owner); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	ctx, lease.stop = context.WithCancel(context.WithoutCancel(ctx))
	lease.heartbeats.Go(func() { lease.heartbeat(ctx, claim.OnLost) })
	return lease, nil
}

func (m *Manager) makeDir(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, acquireLimit,
		fault.Errorf(fault.CodeOwned, "another program is busy with the lock %s", dir))
	defer cancel()
	var failure error
	if err := probe.Until(ctx, func() bool {
		if failure = os.Mkdir(dir, 0o700); !errors.Is(failure, fs.ErrExist) {
			return true
		}
		switch lock := m.Inspect(dir); lock.State {
		case Missing, Publishing:
			failure = nil
		case Stale:
			failure = Clear(lock)
		default:
			failure = lock.Refusal()
		}
		return failure != nil
	}); err != nil {
		return err
	}
	return failure
}

// Refusal says who holds an active lock.
func (l Lock) Refusal() *fault.Error {
	if l.OtherHome != "" {
		return fault.Errorf(fault.CodeOwned, "the Runtime of another home, %s, holds %s, which the two share", l.OtherHome, l.Dir)
	}
	switch l.State {
	case Held:
		return fault.Errorf(fault.CodeOwned, "%s (pid %d) holds %s", l.Owner.Surface(), l.Owner.PID, l.Dir)
	case Foreign:
		return fault.Errorf(fault.CodeOwned, "another machine, %s, holds %s (last heartbeat at %s)", l.Owner.Hostname, l.Dir,
			l.Owner.HeartbeatAt)
	case Unreadable:
		return fault.Errorf(fault.CodeOwned, "the lock %s cannot be read, so it may be held: %s", l.Dir, l.Reason)
	default:
		return fault.Errorf(fault.CodeOwned, "another program is taking the lock %s", l.Dir)
	}
}

// AcquiredAt is when the lease began, as it was recorded.
func (l *Lease) AcquiredAt() string { return l.owner.AcquiredAt }

// Release removes the lock unless it has become someone else's.
func (l *Lease) Release() error {
	l.stop()
	l.heartbeats.Wait()
	if owner, _ := readOwner(l.dir); owner.Token != l.owner.Token {
		return nil
	}
	return remove(l.dir)
}

// heartbeat gives up only on proof that the lock is lost. A disk that is full or
// slow for a while is no reason to stop trading.
func (l *Lease) heartbeat(ctx context.Context, onLost func()) {
	for probe.Pause(ctx, heartbeatInterval) == nil {
		current, err := readOwner(l.dir)
		if err != nil && !errors.Is(err, errNoOwner) {
			continue
		}
		if current.Token != l.owner.Token {
			onLost()
			return
		}
		current.HeartbeatAt = api.Timestamp(time.Now())
		_ = writeOwner(l.dir, current)
	}
}

func writeOwner(dir string, owner Owner) error {
	data, err := json.MarshalIndent(owner, "", "  ")
	if err != nil {
		return err
	}
	// Not file.Write, which would make the directory again after another process has cleared the lock.
	pending, err := file.Begin(filepath.Join(dir, ownerFile), file.Private)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if _, err := pending.Write(append(data, '\n')); err != nil {
		return err
	}
	return pending.Commit()
}

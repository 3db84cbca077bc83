package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/registry"
	"alicectl/registry/file"
)

// finish adapts the verified files to the new home's path, and syncs them.
func (s *stage) finish(ctx context.Context, secrets []secretFile) error {
	if s.arrived {
		return nil
	}
	s.Watch.Stage("syncing the new home")
	if err := s.rebase(); err != nil {
		return err
	}
	if err := s.writeSecrets(secrets); err != nil {
		return err
	}
	if err := s.setConnectorsAside(); err != nil {
		return err
	}
	if _, err := registry.ReadProduct(s.root.Name()); err != nil {
		return err
	}
	s.receipt.PublishedAt = api.Timestamp(time.Now())
	if err := statefile.WriteJSON(filepath.Join(s.root.Name(), receiptName), home.MaxConfigSize, s.receipt); err != nil {
		return err
	}
	for _, entry := range s.entries {
		if entry.Kind != api.KindSymlink {
			continue
		}
		if err := s.makeLink(entry); err != nil {
			return err
		}
	}
	if err := s.inherit(); err != nil {
		return err
	}
	// Last, so that a directory gets its time after all that is in it has been made.
	for _, entry := range slices.Backward(s.entries) {
		if entry.Kind != api.KindDirectory {
			continue
		}
		if err := setTime(s.root, entry.Path, entry); err != nil {
			return err
		}
	}
	if err := file.SyncTree(ctx, s.root.Name()); err != nil {
		return err
	}
	return file.Write(filepath.Join(s.dir, pendingName), nil)
}

func (s *stage) makeLink(entry api.Entry) error {
	if err := s.root.Symlink(entry.LinkTarget, entry.Path); errors.Is(err, fs.ErrExist) {
		return refused("the link %q has the path of a file that the transfer must write", entry.Path)
	} else if err != nil {
		return err
	}
	if err := s.enter(path.Dir(entry.Path)); err != nil {
		return err
	}
	folder, err := s.folder.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	when := unix.NsecToTimespec(entry.Modified)
	return unix.UtimesNanoAt(int(folder.Fd()), path.Base(entry.Path), []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

// rewrite lets change replace a staged file, which keeps its time. No link has been made yet.
func (s *stage) rewrite(name string, change func(file string) error) error {
	before, absent := s.root.Stat(name)
	if err := change(filepath.Join(s.root.Name(), name)); err != nil {
		return err
	}
	if absent == nil {
		return s.root.Chtimes(name, time.Time{}, before.ModTime())
	}
	return nil
}

// discard removes what has not been published. A restore reads the whole backup
// each time, so it gains nothing by leaving keys in the clear for the next attempt.
func (s *stage) discard() {
	if exists(filepath.Join(s.dir, stagedHome)) {
		_ = os.RemoveAll(s.dir) // the next attempt clears what is left
	}
}

// publish renames the home into place and registers it. Once begun, it is not interrupted.
func (s *stage) publish(ctx context.Context) (api.TransferResult, error) {
	final := s.receipt.DestinationHome
	to := api.Destination{Key: s.Destination.Key, Home: final, DisplayName: cmp.Or(s.Destination.DisplayName, s.Source.DisplayName)}
	project, err := s.Registry.RegisterDestination(context.WithoutCancel(ctx), to, s.timeZone(), func() error {
		if s.arrived {
			return nil
		}
		// This replaces nothing: it refuses a directory, and a directory cannot replace anything else.
		if err := os.Rename(s.root.Name(), final); err != nil {
			return fault.Errorf(api.CodeDestHome, "the new home cannot be put in place: %w", err)
		}
		return file.Sync(filepath.Dir(final))
	})
	if err != nil {
		return api.TransferResult{}, err
	}
	if err := os.RemoveAll(s.dir); err != nil {
		s.Watch.Notice(fault.Advice{}, "%s is no longer needed, and could not be removed: %v", s.dir, err)
	}
	role, _ := desired.ReadRole(home.Home{Dir: final}) // a start reports one that has been damaged since it arrived
	return api.TransferResult{Receipt: s.receipt, Project: project, Contents: s.Contents, Role: role, ReusedBytes: s.reused}, nil
}

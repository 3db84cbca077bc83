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
	"alicectl/agent/snapshot"
	"alicectl/registry"
	"alicectl/registry/file"
)

// finish adapts the verified files to the new home's path, and syncs them.
func (s *stage) finish(ctx context.Context, secrets []secretFile) error {
	if s.arrived {
		return nil
	}
	s.Watch.Stage("syncing the new home")
	s.relocation = newRelocation(s.Contents, s.receipt.DestinationHome)
	s.receipt.Files, s.receipt.Bytes, s.receipt.ManifestSHA256 = s.Files, s.Bytes, s.ManifestSHA256
	s.receipt.PublishedAt = api.Timestamp(time.Now())
	for _, next := range []func() error{
		s.dropForeignPacks,
		s.checkLinks,
		s.rebase,
		func() error { return s.writeSecrets(secrets) },
		s.setConnectorsAside,
		func() error {
			return statefile.WriteJSON(filepath.Join(s.root.Name(), receiptName), home.MaxConfigSize, s.receipt)
		},
		func() error { return s.makeLinks(true) },
		s.checkProduct,
		s.inherit,
		func() error { return s.makeLinks(false) }, // only now, so that no write can pass through one and leave the home
		func() error { return s.switchOff(ctx) },
		s.dateDirectories,
		func() error { return file.SyncTree(ctx, s.root.Name()) },
	} {
		if err := next(); err != nil {
			return err
		}
	}
	return file.Write(filepath.Join(s.dir, pendingName), nil)
}

// checkProduct sets aside a damaged stamp in a backup, since no project can be registered with one.
func (s *stage) checkProduct() error {
	const stamp = "data/config/alice-project.json"
	_, err := registry.ReadProduct(s.root.Name())
	if err == nil || !s.restoring {
		return err
	}
	s.Watch.Notice(fault.Advice{Hint: "for a nano project, mend the file and give it its name back"},
		"%s cannot be read, so it is restored as %s.damaged, and the project is a trader", stamp, stamp)
	return s.root.Rename(stamp, stamp+".damaged")
}

// dateDirectories comes last, so that a directory gets its time after all that is in it has been made.
func (s *stage) dateDirectories() error {
	for _, entry := range slices.Backward(s.entries) {
		if entry.Kind != api.KindDirectory {
			continue
		}
		// inherit removes whatever has the name of one of its own files.
		if err := setTime(s.root, s.names.onDisk(entry.Path), entry); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// makeLinks makes either the links that stay inside the home, or the others. One that led into the old home leads into the new.
func (s *stage) makeLinks(inside bool) error {
	for _, entry := range s.entries {
		if entry.Kind != api.KindSymlink {
			continue
		}
		target, outside := s.relocation.follow(path.Dir(entry.Path), entry.LinkTarget)
		if snapshot.StaysInside(entry.Path, target) != inside {
			continue
		}
		if outside {
			s.outsideLinks.Add(entry.Path, target)
		}
		if err := s.makeLink(entry, target); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) makeLink(entry api.Entry, target string) error {
	if snapshot.HoldsState(entry.Path) && file.MayExist(filepath.Join(s.root.Name(), entry.Path)) {
		return refused("the link %q has the path of a file that the transfer must write", entry.Path)
	}
	err := s.names.place(entry.Path, func(onDisk string) error { return s.root.Symlink(target, onDisk) })
	switch {
	case err == nil:
		return snapshot.SetTime(s.root, s.names.onDisk(entry.Path), entry.Modified)
	case isNameRefused(err), errors.Is(err, unix.EPERM), errors.Is(err, errors.ErrUnsupported):
		s.notMade.Add(entry.Path, target)
		return nil
	default:
		return err
	}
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

// publish renames the home into place and registers it. Once begun, it is not interrupted.
func (s *stage) publish(ctx context.Context) (api.TransferResult, error) {
	final := s.receipt.DestinationHome
	to := api.Destination{Key: s.Destination.Key, Home: final, DisplayName: cmp.Or(s.Destination.DisplayName, s.Source.DisplayName)}
	ctx = context.WithoutCancel(ctx)
	if s.replaces {
		if err := s.checkAgain(ctx); err != nil {
			return api.TransferResult{}, err
		}
	}
	settings := s.settings
	if zone := s.timeZone(); zone != "" {
		settings = append(settings, api.SettingValue{Key: "env.TZ", Value: zone})
	}
	project, err := s.Registry.RegisterDestination(ctx, to, settings, func() (replaced bool, err error) {
		if !s.arrived {
			err = s.putInPlace()
		}
		if err == nil {
			s.keepInstallation()
		}
		return s.ancestorAside() != "", err
	})
	if err != nil {
		return api.TransferResult{}, err
	}
	aside := s.ancestorAside()
	if err := os.RemoveAll(s.dir); err != nil {
		s.Watch.Notice(fault.Advice{}, "%s is no longer needed, and could not be removed: %v", s.dir, err)
	}
	role, _ := desired.ReadRole(home.Home{Dir: final}) // a start reports one that has been damaged since it arrived
	return api.TransferResult{
		Receipt: s.receipt, Project: project, Contents: s.Contents, Role: role, ReusedBytes: s.reused,
		Renamed: s.names.report(), LinksNotMade: s.notMade, OutsideLinks: s.outsideLinks, GitOutside: s.gitOutside,
		SwitchedOff: s.switchedOff, KeptAside: aside,
	}, nil
}

func (s *stage) putInPlace() error {
	if err := s.setAncestorAside(); err != nil {
		return err
	}
	final := s.receipt.DestinationHome
	// This replaces nothing: it refuses a directory, and a directory cannot replace anything else.
	if err := os.Rename(s.root.Name(), final); err != nil {
		return fault.Errorf(api.CodeDestHome, "the new home cannot be put in place: %w", err)
	}
	return file.Sync(filepath.Dir(final))
}

package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

// Verify checks a backup as a restore would, and writes nothing. What it passes can be restored.
func Verify(ctx context.Context, r io.Reader, watch api.Watcher) (api.Contents, error) {
	return FromArchive(r).Verify(ctx, watch)
}

// Verify is the function of that name, for either kind of backup.
func (b Stored) Verify(ctx context.Context, watch api.Watcher) (contents api.Contents, err error) {
	err = b.read(watch, func(a *archiveReader) error {
		err := a.unpack(ctx, nowhere{})
		contents = a.Contents
		return err
	})
	return contents, err
}

// Restore makes the project from a backup, all of which is checked before anything is published.
func (r Receiver) Restore(ctx context.Context, from io.Reader) (api.TransferResult, error) {
	return r.RestoreFrom(ctx, FromArchive(from))
}

// RestoreFrom is Restore for either kind of backup.
func (r Receiver) RestoreFrom(ctx context.Context, from Stored) (result api.TransferResult, err error) {
	err = from.read(r.Watch, func(a *archiveReader) error {
		id := fmt.Sprintf("restore-%.40s", cmp.Or(a.ID, a.ManifestSHA256))
		s, err := r.openStage(ctx, &manifest{Contents: a.Contents}, id, true)
		if err != nil {
			return err
		}
		defer s.close()
		if err := s.unpackBackup(ctx, a); err != nil {
			return err
		}
		// Without this machine's defaults, a few more settings are named than need be.
		defaults, _ := r.Registry.Resolve(ctx, api.Selection{Home: s.receipt.DestinationHome}, api.Overrides{})
		s.restoreSettings(a.held, defaults)
		if err := s.finish(ctx, nil); err != nil {
			return err
		}
		if result, err = s.publish(ctx); err == nil {
			warnOfMissingPacks(home.Home{Dir: result.Receipt.DestinationHome}, r.Watch)
			s.announceSettingsOff("these settings are not applied, since they choose what runs or belong to the original's machine")
		}
		return err
	})
	return result, err
}

func (s *stage) unpackBackup(ctx context.Context, a *archiveReader) error {
	staged := stagedBackup{s, map[string]api.Entry{}}
	var into unpacker = staged
	if s.arrived {
		into = nowhere{}
	}
	if err := file.WhileSyncing(ctx, s.dir, func() error { return a.unpack(ctx, into) }); err != nil {
		return err
	}
	s.Contents = a.Contents
	s.entries = sortedByPath(staged.unfinished)
	return nil
}

// stagedBackup is a stage as an unpacker.
type stagedBackup struct {
	*stage
	// unfinished are the entries that finish has work on. Most files need none, and are forgotten.
	unfinished map[string]api.Entry
}

func (s stagedBackup) put(entry api.Entry, sparse bool, write func(io.Writer) error) error {
	_, repeated := s.unfinished[entry.Path]
	if entry.Kind != api.KindFile || mayHoldPaths(entry.Path) {
		s.unfinished[entry.Path] = entry
	}
	switch {
	case entry.Kind == api.KindDirectory && !repeated:
		return s.makeDirectory(entry.Path)
	case entry.Kind != api.KindFile:
		return nil
	}
	f, err := s.createFile(entry)
	if err != nil {
		return err
	}
	err = fill(f, entry.Size, sparse, write)
	closeErr := f.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		return err
	}
	return setTime(s.folder, path.Base(s.names.onDisk(entry.Path)), entry)
}

func (s stagedBackup) remove(name string) error {
	isLink := s.unfinished[name].Kind == api.KindSymlink
	delete(s.unfinished, name)
	if isLink {
		return nil // it has not been made yet
	}
	s.folderName = "" // that may be the directory which goes
	defer s.names.forget(name)
	return s.root.Remove(s.names.onDisk(name))
}

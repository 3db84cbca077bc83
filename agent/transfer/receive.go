package transfer

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/registry"
	"alicectl/registry/file"
)

// Receiver makes one new project on this machine.
type Receiver struct {
	Registry    *registry.Registry
	Destination api.Destination
	Watch       api.Watcher
	// StateDir is our directory in the Supervisor root, and MachineZone this machine's time zone.
	StateDir, MachineZone string

	// The rest is for a transfer. Environ says where git is.
	Move     api.Move
	Environ  proc.Environ
	Runtimes Runtimes
}

// Runtimes are what a Receiver must know of the Runtimes of its machine.
type Runtimes interface {
	// Occupant is the role of a home that exists, and whether anything runs in it.
	Occupant(ctx context.Context, home api.Selection) (role api.Role, active bool, err error)
	// KeepRole writes in the home a retirement that is only a setting.
	KeepRole(ctx context.Context, home api.Selection) error
	// CheckStart says why a project with those needs and settings could not be started in the home.
	CheckStart(ctx context.Context, home api.Selection, needs api.Needs, settings []api.SettingValue) error
}

// incoming is a stage that a transfer's stream fills.
type incoming struct {
	stagedBackup
	in    lineReader
	peer  io.Writer
	check checker
	// left are the paths on the disk that an earlier attempt has made, and this one has not claimed. True is for a directory.
	left map[string]bool
}

// Receive is the other end of a Sender. If that transfer has arrived before, it
// takes nothing and returns the same receipt. Closing peer is what interrupts a blocked Receive.
func (r Receiver) Receive(ctx context.Context, peer io.ReadWriter, transferID string) (result api.TransferResult, err error) {
	defer func() { err = explainEnd(explainFullDisk(err)) }()
	decoder, err := decompress(peer)
	if err != nil {
		return result, err
	}
	defer decoder.Close()
	in := newLineReader(decoder)
	expected, err := readDescription(in)
	if err != nil {
		return result, err
	}
	s, err := r.openStage(ctx, &manifest{Contents: expected.Contents}, transferID, false)
	if err != nil {
		return result, err
	}
	defer s.close()
	if err := s.takeSettings(expected.Settings); err != nil {
		return result, err
	}
	if s.arrived {
		err = writeLine(peer, heldFile{End: true, Arrived: true})
	} else {
		err = (&incoming{stagedBackup: stagedBackup{s, map[string]api.Entry{}}, in: in, peer: peer, check: checker{streamed: true}}).take(ctx)
	}
	if err != nil {
		return result, err
	}
	if err := writeLine(peer, stepReady); err != nil {
		return result, err
	}
	if err := in.await(stepCommit); err != nil {
		return result, err
	}
	if result, err = s.publish(ctx); err == nil {
		_ = writeLine(peer, stepDone) // the home has arrived whether or not the sender hears of it
	}
	return result, err
}

// take returns when the home is ready to be published.
func (s *incoming) take(ctx context.Context) error {
	if err := s.checkStart(ctx, s.receipt.DestinationHome, s.settings); err != nil {
		return err
	}
	if err := s.offerLeftovers(ctx); err != nil {
		return err
	}
	if err := file.WhileSyncing(ctx, s.dir, func() error { return s.takeRecords(ctx) }); err != nil {
		return err
	}
	last, err := readDescription(s.in)
	if err != nil {
		return err
	}
	s.check.totals.HoleBytes = last.HoleBytes // the checker does not take back those of a file that is removed
	if s.check.totals != last.Totals {
		return refused("its files do not match its own totals")
	}
	s.Contents = last.Contents
	s.meter.TotalFiles, s.meter.TotalBytes = s.Files, s.Bytes
	s.meter.Add(0)
	s.entries = sortedByPath(s.unfinished)
	if err := s.takeSettings(last.Settings); err != nil {
		return err
	}
	if err := s.finish(ctx, last.Secrets); err != nil {
		return err
	}
	return s.checkAgain(ctx)
}

func (s *incoming) takeRecords(ctx context.Context) error {
	for {
		var next record
		err := s.in.read(&next)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		switch entry := next.entry(); next.Step {
		case stepPut, stepPatch:
			err = s.takeEntry(entry, next.Step == stepPatch)
		case stepRemove:
			err = s.takeRemoval(entry.Path)
		case stepCheck:
			err = s.answerCheck(ctx)
		case stepFinish:
			return s.dropLeftovers()
		default:
			err = refused("%.20q is no step of a transfer", next.Step)
		}
		if err != nil {
			return err
		}
	}
}

// answerCheck does all that it can of what would otherwise take time, or fail, once the source is stopped.
func (s *incoming) answerCheck(ctx context.Context) error {
	s.Watch.Stage("checking the destination, while the source still runs")
	if err := s.dropLeftovers(); err != nil {
		return err
	}
	if _, _, err := s.findUntrusted(ctx, slices.Collect(maps.Values(s.unfinished))); err != nil {
		return err
	}
	if err := s.checkStart(ctx, s.receipt.DestinationHome, s.settings); err != nil {
		return err
	}
	if err := s.checkAgain(ctx); err != nil {
		return err
	}
	if err := file.SyncTree(ctx, s.root.Name()); err != nil {
		return err
	}
	return writeLine(s.peer, stepChecked)
}

func (s *incoming) takeRemoval(name string) error {
	if err := s.check.remove(name); err != nil {
		return refused("%v", err)
	}
	return s.remove(name)
}

func (s *incoming) takeEntry(entry api.Entry, patch bool) error {
	isDir, isLeft := s.left[entry.Path]
	if patch && !isLeft {
		if earlier := s.check.known[keyOf(entry.Path)]; earlier.isDir || earlier.isLink || s.check.remove(entry.Path) != nil {
			return refused("%.200q is changed, and is no file that has been sent", entry.Path)
		}
	}
	if err := s.check.add(entry); err != nil {
		return refused("%v", err)
	}
	if err := s.checkCarried(entry); err != nil {
		return err
	}
	switch {
	case strings.EqualFold(entry.Path, "sealing.key"): // it would be the key that the credentials are sealed under
		return refused("it includes sealing.key, which a transfer must not carry")
	case patch && (isDir || entry.Kind != api.KindFile):
		return refused("%q is changed, and is no file", entry.Path)
	}
	delete(s.left, entry.Path)
	if isDir && entry.Kind == api.KindDirectory {
		s.unfinished[entry.Path] = entry
		return nil
	}
	if isLeft && !patch {
		if err := s.root.RemoveAll(entry.Path); err != nil {
			return err
		}
	}
	if entry.Kind != api.KindFile {
		return s.put(entry, false, nil)
	}
	received, err := s.takeFile(entry, patch)
	if patch && isLeft {
		s.reused += entry.Size - received
	}
	return err
}

// takeFile returns how many bytes came over the link.
func (s *incoming) takeFile(entry api.Entry, patch bool) (received int64, err error) {
	if mayHoldPaths(entry.Path) || mayRun(entry) {
		s.unfinished[entry.Path] = entry
	}
	open := s.createFile
	if patch {
		open = s.reopenFile
	}
	f, err := open(entry)
	if err != nil {
		return 0, err
	}
	received, err = s.takeBlocks(f, entry)
	if err == nil && (patch || received < entry.Size) {
		err = f.Truncate(entry.Size)
	}
	closeErr := f.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		return received, err
	}
	s.meter.Files, s.meter.Bytes = s.check.totals.Files, s.check.totals.Bytes
	s.meter.Add(0)
	return received, setTime(s.folder, path.Base(s.names.onDisk(entry.Path)), entry)
}

// reopenFile is createFile for one that is there.
func (s *incoming) reopenFile(entry api.Entry) (*os.File, error) {
	name := s.names.onDisk(entry.Path)
	if err := s.enter(path.Dir(name)); err != nil {
		return nil, err
	}
	if err := s.folder.Chmod(path.Base(name), privateMode(entry.Mode)); err != nil {
		return nil, err
	}
	return s.folder.OpenFile(path.Base(name), os.O_WRONLY, 0)
}

func (s *incoming) takeBlocks(f *os.File, entry api.Entry) (received int64, err error) {
	for end := int64(0); ; {
		offset, data, err := readBlock(s.in, s.buffer, entry)
		if err != nil || len(data) == 0 {
			return received, err
		}
		if offset < end || offset > entry.Size-int64(len(data)) {
			return received, refused("%q was sent from byte %d", entry.Path, offset)
		}
		if _, err := f.WriteAt(data, offset); err != nil {
			return received, err
		}
		s.meter.Add(offset + int64(len(data)) - end)
		end, received = offset+int64(len(data)), received+int64(len(data))
	}
}

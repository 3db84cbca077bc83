package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

// A tree is a backup as plain files, for restic to store: the Contents in treeManifest, and any settingsMember and the home beside that.
// It has no checksums, since restic has its own.
const treeManifest = "alicectl-backup.json"

// TreeNames are at the top of every tree.
func TreeNames() []string { return []string{treeManifest, strings.TrimSuffix(archiveHome, "/")} }

// StoredNames are what is to be stored from the directory of a mirror.
func (b *Backup) StoredNames() []string {
	if len(b.source.held) == 0 {
		return TreeNames()
	}
	return append(TreeNames(), settingsMember)
}

// FinishTree makes a tree of a mirror that Take has just filled. The home in it gets its role and mode here,
// so that one which is restored with restic alone is a standby too. None of the files that this replaces is shared.
func (b *Backup) FinishTree(mirror *snapshot.Mirror, contents api.Contents) error {
	copied := home.Home{Dir: mirror.Dir()}
	countSettings(copied, &contents.Totals, -1)
	if _, unreadable := trading.SavedMode(copied); unreadable != nil { // the Inheritance then says lite
		if err := os.Rename(trading.ModeFile(copied), trading.ModeFile(copied)+".damaged"); err != nil {
			return err
		}
	}
	if _, err := desired.Inherit(copied, *contents.Inheritance, slices.Contains(contents.Unreadable, accountsFile)); err != nil {
		return err
	}
	countSettings(copied, &contents.Totals, 1)
	settings, err := encodeSettings(b.source.held)
	if err != nil {
		return err
	}
	// It is written even with none, so that no earlier value stays.
	if err := os.WriteFile(filepath.Join(filepath.Dir(mirror.Dir()), settingsMember), settings.Bytes(), file.Private); err != nil {
		return err
	}
	var line strings.Builder
	if err := writeLine(&line, contents); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(filepath.Dir(mirror.Dir()), treeManifest), []byte(line.String()), file.Private)
}

// treeSettings are all that FinishTree may add, replace or remove.
func treeSettings() []string {
	return []string{"data", "data/config", modeFile, modeFile + ".damaged", desired.RoleFile}
}

func countSettings(h home.Home, totals *api.Totals, sign int) {
	for _, name := range treeSettings() {
		switch info, err := os.Lstat(filepath.Join(h.Dir, name)); {
		case err != nil:
		case info.IsDir():
			totals.Directories += sign
		default:
			totals.Files += sign
		}
	}
}

// ChangedInTree lists the files that the running project has written since the tree was finished.
func ChangedInTree(mirror *snapshot.Mirror) []string {
	return slices.DeleteFunc(mirror.Changed(), func(name string) bool { return slices.Contains(treeSettings(), name) })
}

// Stored is a backup of either kind, which can be read once.
type Stored struct {
	read func(api.Watcher, func(*archiveReader) error) error
}

// FromArchive is the backup in an archive.
func FromArchive(r io.Reader) Stored {
	return Stored{func(watch api.Watcher, use func(*archiveReader) error) error { return readArchive(r, watch, use) }}
}

// FromTree is the backup in a tar of a tree. Unless it is known to be partial, it must have as many entries as its Contents say.
func FromTree(r io.Reader, partial bool) Stored {
	return Stored{func(watch api.Watcher, use func(*archiveReader) error) (err error) {
		defer func() { err = explainDamage(err) }()
		a := &archiveReader{archive: tar.NewReader(r), buffer: make([]byte, bufferSize), tree: &treeStream{r, partial}}
		if err := a.expect(&tar.Header{Typeflag: tar.TypeReg, Name: treeManifest, Size: -1}); err != nil {
			return err
		}
		if a.Contents, err = readContents(newLineReader(a.archive), streamedVersion); err != nil {
			return err
		}
		a.progress = api.NewMeter(watch, a.Totals)
		return use(a)
	}}
}

type treeStream struct {
	io.Reader
	partial bool
}

func (a *archiveReader) unpackTree(ctx context.Context, into unpacker) error {
	check := checker{streamed: true}
	for {
		header, err := a.archive.Next()
		if errors.Is(err, io.EOF) {
			return a.endTree(check.totals)
		}
		if err != nil {
			return err
		}
		entry := entryOf(header)
		entry.Mode &= uint32(fs.ModePerm)
		if err := check.add(entry); err != nil {
			return refused("%v", err)
		}
		if _, err := a.unpackMember(ctx, into, entry, a.HoleBytes > 0 && entry.Size > 1<<20); err != nil {
			return err
		}
	}
}

// endTree counts, since restic 0.14 ends its tar without an error where a directory is missing from the repository.
func (a *archiveReader) endTree(found api.Totals) error {
	if _, err := io.Copy(io.Discard, a.tree); err != nil { // the writer's own error comes last
		return err
	}
	switch lacking := a.Entries() - found.Entries(); {
	case lacking > 0 && a.tree.partial:
		a.Missed.Add(".", "the snapshot lacks some of its files")
	case lacking != 0:
		return fault.Errorf(api.CodeBackup, "the snapshot has %d files, directories and links, and should have %d", found.Entries(), a.Entries()).
			WithHint("run restic check on the repository, and use another snapshot")
	}
	a.Files, a.Directories, a.Symlinks, a.Bytes = found.Files, found.Directories, found.Symlinks, found.Bytes
	return a.checkNotEmpty()
}

package transfer

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
)

// unpacker is given the entries of an archive, each once it has been found safe.
type unpacker interface {
	// put calls write, for a file, with the place for its bytes.
	put(entry api.Entry, sparse bool, write func(io.Writer) error) error
	remove(name string) error
}

// nowhere is the unpacker of an archive that is only checked.
type nowhere struct{}

func (nowhere) put(entry api.Entry, _ bool, write func(io.Writer) error) error {
	if entry.Kind != api.KindFile {
		return nil
	}
	return write(io.Discard)
}

func (nowhere) remove(string) error { return nil }

// archiveReader is a backup that is being read.
type archiveReader struct {
	// Contents are final only once unpack has succeeded.
	api.Contents
	// held are the backup's settings, once unpack has begun.
	held []heldSetting
	// listed is set if the archive begins with its list.
	listed *manifest
	// tree is set for the tar of a tree, which has no decoder.
	tree     *treeStream
	decoder  *zstd.Decoder
	archive  *tar.Reader
	progress api.Meter
	buffer   []byte
}

func readArchive(r io.Reader, watch api.Watcher, use func(*archiveReader) error) (err error) {
	defer func() { err = explainDamage(err) }()
	a := &archiveReader{buffer: make([]byte, bufferSize)}
	if a.decoder, err = decompress(r); err != nil {
		return err
	}
	defer a.decoder.Close()
	a.archive = tar.NewReader(a.decoder)
	if err := a.expect(&tar.Header{Typeflag: tar.TypeReg, Name: archiveManifest, Size: -1}); err != nil {
		return err
	}
	in := newLineReader(a.archive)
	if a.Contents, err = readContents(in, streamedVersion); err != nil {
		return err
	}
	if a.SchemaVersion < streamedVersion {
		if a.listed, err = readManifest(in, a.Contents); err != nil {
			return err
		}
	}
	if err := a.checkNotEmpty(); err != nil {
		return err
	}
	a.progress = api.NewMeter(watch, a.Totals)
	return use(a)
}

func (a *archiveReader) checkNotEmpty() error {
	if a.Files == 0 {
		return fault.Errorf(api.CodeBackup, "the backup of project %.64q holds no files", a.Source.Key).
			WithHint("its home was empty, or not mounted, when it was made; use another backup")
	}
	return nil
}

// expect moves to the next member, which must be that one. A negative size stands for any.
func (a *archiveReader) expect(wanted *tar.Header) error {
	got, err := a.archive.Next()
	if err != nil {
		return err
	}
	sized := got.Size == wanted.Size || wanted.Size < 0
	if got.Name != wanted.Name || got.Typeflag != wanted.Typeflag || got.Linkname != wanted.Linkname || !sized {
		return refused("the archive has %.200q where it should have %q", got.Name, wanted.Name)
	}
	return nil
}

// unpack reads the archive to its very end. Only then have the entries been checked against their checksums.
func (a *archiveReader) unpack(ctx context.Context, into unpacker) error {
	if err := a.readSettings(); err != nil {
		return err
	}
	if err := a.expect(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome}); err != nil {
		return err
	}
	if a.tree != nil {
		return a.unpackTree(ctx, into)
	}
	unpackHome := a.unpackStreamed
	if a.listed != nil {
		unpackHome = a.unpackListed
	}
	if err := unpackHome(ctx, into); err != nil {
		return err
	}
	if extra, err := a.archive.Next(); err == nil {
		return refused("the archive has %.200q, which its manifest does not", extra.Name)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	// Tar may pad its end, and zstd's own checksum comes after that.
	if _, err := io.CopyN(io.Discard, a.decoder, 1<<20); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("it does not end where it should"))
	}
	return nil
}

// unpackMember returns the checksum of a file, or "".
func (a *archiveReader) unpackMember(ctx context.Context, into unpacker, entry api.Entry, sparse bool) (sum api.Checksum, err error) {
	err = into.put(entry, sparse, func(to io.Writer) error {
		h := sha256.New()
		var hashed io.Writer = h
		if sparse {
			hashed = sparseHash(h)
		}
		err := copyExactly(ctx, io.MultiWriter(to, hashed), a.archive, entry.Size, a.buffer, a.progress.Add)
		sum = checksum(h)
		a.progress.FileDone()
		return err
	})
	if err == nil {
		err = context.Cause(ctx)
	}
	return sum, err
}

func (a *archiveReader) unpackListed(ctx context.Context, into unpacker) error {
	for _, entry := range a.listed.entries {
		if err := a.expect(tarHeader(entry)); err != nil {
			return err
		}
		if sum, err := a.unpackMember(ctx, into, entry, false); err != nil {
			return err
		} else if sum != entry.SHA256 {
			return mismatch(entry)
		}
	}
	return nil
}

func (a *archiveReader) unpackStreamed(ctx context.Context, into unpacker) error {
	check, digest := checker{streamed: true}, sha256.New()
	for members := 0; ; members++ {
		header, err := a.archive.Next()
		if err != nil {
			return err
		}
		var entry api.Entry
		switch header.Name {
		case archiveManifest:
			return a.readLastManifest(ctx, members, check.totals, string(checksum(digest)))
		case archiveRemoved:
			entry, err = a.unpackRemoval(&check, into)
		default:
			entry = entryOf(header)
			if err := check.add(entry); err != nil {
				return refused("%v", err)
			}
			entry.SHA256, err = a.unpackMember(ctx, into, entry, header.PAXRecords[sparseMajor] != "")
		}
		if err != nil {
			return err
		}
		addToDigest(digest, entry)
	}
}

// entryOf has no Kind for a member that cannot be an entry.
func entryOf(header *tar.Header) api.Entry {
	name, inHome := strings.CutPrefix(header.Name, archiveHome)
	entry := api.Entry{
		Path: name, Mode: uint32(header.Mode), Size: header.Size, Modified: header.ModTime.UnixNano(), LinkTarget: header.Linkname,
	}
	switch {
	case !inHome:
	case header.Typeflag == tar.TypeReg:
		entry.Kind = api.KindFile
	case header.Typeflag == tar.TypeDir:
		entry.Kind, entry.Path = api.KindDirectory, strings.TrimSuffix(name, "/")
	case header.Typeflag == tar.TypeSymlink:
		entry.Kind = api.KindSymlink
	}
	return entry
}

func (a *archiveReader) unpackRemoval(check *checker, into unpacker) (api.Entry, error) {
	name, err := io.ReadAll(io.LimitReader(a.archive, snapshot.MaxPath+1))
	entry := api.Entry{Path: string(name), Kind: kindRemoved}
	if err != nil {
		return entry, err
	}
	if err := check.remove(entry.Path); err != nil {
		return entry, refused("%v", err)
	}
	return entry, into.remove(entry.Path)
}

// readLastManifest checks that the list is that of the members which came before it.
func (a *archiveReader) readLastManifest(ctx context.Context, members int, totals api.Totals, digest string) (err error) {
	in := newLineReader(a.archive)
	if a.Contents, err = readContents(in, streamedVersion); err != nil {
		return err
	}
	listed := sha256.New()
	for range members {
		entry, err := readEntry(in)
		if err != nil {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		addToDigest(listed, entry)
	}
	totals.HoleBytes = a.HoleBytes // a reader of tar sees only zeros
	if totals != a.Totals || digest != a.ManifestSHA256 || digest != string(checksum(listed)) {
		return refused("its files do not match its list of their checksums")
	}
	return a.checkNotEmpty()
}

// explainDamage blames the backup for any fault that is neither the disk's nor already explained.
func explainDamage(err error) error {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	switch code := fault.CodeOf(explainFullDisk(err)); {
	case code == api.CodeTransferStream:
		return fault.Errorf(api.CodeBackup, "the backup cannot be used: %w", err)
	case code != fault.CodeFailed || ofDisk:
		return explainFullDisk(err)
	case endedEarly(err):
		return fault.Errorf(api.CodeBackup, "the backup ends too soon").WithHint("it may have been copied only in part")
	default:
		return fault.Errorf(api.CodeBackup, "the file is damaged, or is not a backup of a project: %w", err)
	}
}

package transfer

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
)

// A backup is a tar, compressed with zstd, that is written in one pass. Its members are:
//
//	alicectl-backup.jsonl    the Contents, with totals that are only expected
//	alicectl-settings.json   the values of the settings, if the Contents name any
//	home/                    and all that is in it
//	alicectl-removed         now and then: the path of an earlier member, which has changed or gone since
//	alicectl-backup.jsonl    the Contents as they turned out, and a line for each member in between
//
// Plain tar lets a later member replace an earlier one, so it gives the same files, and keeps only what has gone.
// In an archive of schemaVersion, the first member has the lines already, and the home ends the archive.
const (
	streamedVersion = 2
	archiveManifest = "alicectl-backup.jsonl"
	archiveHome     = "home/"
	archiveRemoved  = "alicectl-removed"

	// kindRemoved is the line of an archiveRemoved.
	kindRemoved api.EntryKind = "removed"
)

func tarHeader(entry api.Entry) *tar.Header {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: archiveHome + entry.Path, Size: entry.Size, Mode: int64(privateMode(entry.Mode)),
		ModTime: time.Unix(0, entry.Modified), Format: tar.FormatPAX,
	}
	switch entry.Kind {
	case api.KindDirectory:
		header.Typeflag, header.Name, header.Mode = tar.TypeDir, header.Name+"/", privateDir
	case api.KindSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, entry.LinkTarget
	}
	return header
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// archiveWriter is a backup as a snapshot.Target.
type archiveWriter struct {
	out      compressor
	archive  *tar.Writer
	progress api.Meter
	buffer   []byte

	// The lines are kept compressed until the end, since there may be a million.
	lines       compressor
	packedLines bytes.Buffer
	linesSize   byteCount
	digest      hash.Hash
}

// beginArchive writes all that comes before the home's entries.
func beginArchive(w io.Writer, expected api.Contents, held []heldSetting, watch api.Watcher) (a *archiveWriter, err error) {
	a = &archiveWriter{progress: api.NewMeter(watch, expected.Totals), buffer: make([]byte, bufferSize), digest: sha256.New()}
	if a.out, err = compress(w, zstd.SpeedDefault); err != nil {
		return nil, err
	}
	if a.lines, err = compress(&a.packedLines, zstd.SpeedFastest); err != nil {
		return nil, err
	}
	a.archive = tar.NewWriter(a.out)
	if err := a.writeManifest(expected, bytes.NewReader(nil), 0); err != nil {
		return nil, err
	}
	if err := a.writeSettings(held); err != nil {
		return nil, err
	}
	return a, a.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome, Mode: privateDir, ModTime: wholeSecond()})
}

// wholeSecond is now, as a plain header can hold it.
func wholeSecond() time.Time { return time.Now().Truncate(time.Second) }

func (a *archiveWriter) writeMember(name string, content io.Reader, size int64) error {
	if err := a.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: privateFile, ModTime: wholeSecond()}); err != nil {
		return err
	}
	_, err := io.Copy(a.archive, content)
	return err
}

func (a *archiveWriter) writeManifest(contents api.Contents, lines io.Reader, size int64) error {
	var first bytes.Buffer
	if err := writeLine(&first, contents); err != nil {
		return err
	}
	return a.writeMember(archiveManifest, io.MultiReader(&first, lines), int64(first.Len())+size)
}

func (a *archiveWriter) writeSettings(held []heldSetting) error {
	line, err := encodeSettings(held)
	if err != nil || len(held) == 0 {
		return err
	}
	return a.writeMember(settingsMember, line, int64(line.Len()))
}

func (a *archiveWriter) list(entry api.Entry) error {
	addToDigest(a.digest, entry)
	return writeEntry(io.MultiWriter(a.lines, &a.linesSize), entry)
}

// Put implements snapshot.Target.
func (a *archiveWriter) Put(ctx context.Context, item snapshot.Item, content *snapshot.Content) (err error) {
	entry, header := item.Entry, tarHeader(item.Entry)
	entry.Mode = uint32(header.Mode)
	if entry.Holes > 0 {
		entry.SHA256, err = a.putSparse(ctx, header, content)
	} else if err = a.archive.WriteHeader(header); err == nil && entry.Kind == api.KindFile {
		h := sha256.New()
		err = copyExactly(ctx, io.MultiWriter(a.archive, h), content, entry.Size, a.buffer, a.progress.Add)
		entry.SHA256 = checksum(h)
	}
	if err != nil {
		return err
	}
	if entry.Kind == api.KindFile {
		a.progress.Bytes += entry.Holes
		a.progress.FileDone()
	}
	return a.list(entry)
}

// Remove implements snapshot.Target.
func (a *archiveWriter) Remove(_ context.Context, name string) error {
	if err := a.writeMember(archiveRemoved, bytes.NewReader([]byte(name)), int64(len(name))); err != nil {
		return err
	}
	return a.list(api.Entry{Path: name, Kind: kindRemoved})
}

// end completes the archive, and the checksum in contents.
func (a *archiveWriter) end(contents *api.Contents) error {
	contents.ManifestSHA256 = string(checksum(a.digest))
	if err := a.lines.end(); err != nil {
		return err
	}
	lines, err := decompress(&a.packedLines)
	if err != nil {
		return err
	}
	defer lines.Close()
	if err := a.writeManifest(*contents, lines, int64(a.linesSize)); err != nil {
		return err
	}
	if err := a.archive.Close(); err != nil {
		return err
	}
	return a.out.end()
}

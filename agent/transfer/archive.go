package transfer

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// A backup is a tar, compressed with zstd, of the manifest and then the home.
const (
	archiveManifest = "alicectl-backup.jsonl"
	archiveHome     = "home/"
)

func tarHeader(entry api.Entry) *tar.Header {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: archiveHome + entry.Path, Size: entry.Size, Mode: int64(privateMode(entry.Mode)),
		ModTime: time.Unix(0, entry.Modified).Truncate(time.Second), // the manifest has the rest, and a plain header has no room
	}
	switch entry.Kind {
	case api.KindDirectory:
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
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

// Archive writes a backup, and returns its checksum. If it fails, what it wrote is not a whole archive.
func (p *Pack) Archive(ctx context.Context, w io.Writer, watch api.Watcher) (string, error) {
	whole := sha256.New()
	out, err := compress(io.MultiWriter(w, whole), zstd.SpeedDefault)
	if err != nil {
		return "", err
	}
	archive := tar.NewWriter(out)
	var size byteCount
	now := time.Now().Truncate(time.Second)
	for _, next := range []func() error{
		func() error { return p.manifest.write(&size) },
		func() error {
			return archive.WriteHeader(&tar.Header{Name: archiveManifest, Size: int64(size), Mode: privateFile, ModTime: now})
		},
		func() error { return p.manifest.write(archive) },
		func() error {
			return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome, Mode: privateDir, ModTime: now})
		},
		func() error { return p.archiveEntries(ctx, archive, watch) },
		func() error { return p.confirm(ctx) },
		archive.Close, out.Close, out.out.Flush,
	} {
		if err := next(); err != nil {
			return "", err
		}
	}
	return string(checksum(whole)), nil
}

func (p *Pack) archiveEntries(ctx context.Context, archive *tar.Writer, watch api.Watcher) error {
	progress, buffer := api.NewMeter(watch, p.manifest.Totals), make([]byte, bufferSize)
	for i, entry := range p.manifest.entries {
		if err := archive.WriteHeader(tarHeader(entry)); err != nil {
			return err
		}
		if entry.Kind != api.KindFile {
			continue
		}
		h := sha256.New()
		if err := p.sources[i].read(entry.Path, func(file io.ReadSeeker) error {
			return copyExactly(ctx, io.MultiWriter(archive, h), file, entry.Size, buffer, progress.Add)
		}); err != nil {
			return err
		}
		if checksum(h) != entry.SHA256 {
			return changed(entry.Path)
		}
		progress.FileDone()
	}
	return nil
}

// backup is an archive that is being read.
type backup struct {
	*manifest
	decoder *zstd.Decoder
	archive *tar.Reader
}

func readBackup(r io.Reader, use func(backup) error) (err error) {
	defer func() { err = explainDamage(err) }()
	var b backup
	if b.decoder, err = decompress(r); err != nil {
		return err
	}
	defer b.decoder.Close()
	b.archive = tar.NewReader(b.decoder)
	if err := b.expect(&tar.Header{Typeflag: tar.TypeReg, Name: archiveManifest, Size: -1}); err != nil {
		return err
	}
	if b.manifest, err = readManifest(newLineReader(b.archive)); err != nil {
		return err
	}
	if b.Files == 0 {
		return fault.Errorf(api.CodeBackup, "the backup of project %.64q holds no files", b.Source.Key).
			WithHint("its home was empty, or not mounted, when it was made; use another backup")
	}
	return use(b)
}

// expect moves to the next member, which must be that one. A negative size stands for any that a manifest can have.
func (b backup) expect(wanted *tar.Header) error {
	got, err := b.archive.Next()
	if err != nil {
		return err
	}
	sized := got.Size == wanted.Size || (wanted.Size < 0 && got.Size <= 4*maxText)
	if got.Name != wanted.Name || got.Typeflag != wanted.Typeflag || got.Linkname != wanted.Linkname || !sized {
		return refused("the archive has %.200q where it should have %q, as its manifest describes it", got.Name, wanted.Name)
	}
	return nil
}

// each reads the archive to its very end. take may claim a file, and must then check it; the others are checked here.
func (b backup) each(ctx context.Context, progress *api.Meter, take func(index int, content io.Reader) (bool, error)) error {
	if err := b.expect(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome}); err != nil {
		return err
	}
	buffer := make([]byte, bufferSize)
	for i, entry := range b.entries {
		if err := b.expect(tarHeader(entry)); err != nil {
			return err
		}
		if entry.Kind != api.KindFile {
			continue
		}
		if taken, err := take(i, b.archive); err != nil {
			return err
		} else if taken {
			continue
		}
		h := sha256.New()
		if err := copyExactly(ctx, h, b.archive, entry.Size, buffer, progress.Add); err != nil {
			return err
		}
		if checksum(h) != entry.SHA256 {
			return mismatch(entry)
		}
		progress.FileDone()
	}
	if extra, err := b.archive.Next(); err == nil {
		return refused("the archive has %.200q, which its manifest does not", extra.Name)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	// Tar may pad its end, and zstd's own checksum comes after that.
	if _, err := io.CopyN(io.Discard, b.decoder, 1<<20); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("it does not end where it should"))
	}
	return nil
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

// Verify checks a backup as a restore would, and writes nothing.
func Verify(ctx context.Context, r io.Reader, watch api.Watcher) (contents api.Contents, err error) {
	err = readBackup(r, func(b backup) error {
		contents = b.Contents
		return b.each(ctx, new(api.NewMeter(watch, b.Totals)), func(int, io.Reader) (bool, error) { return false, nil })
	})
	return contents, err
}

// Restore makes the project from a backup, all of which is checked before anything is published.
func (r Receiver) Restore(ctx context.Context, from io.Reader) (result api.TransferResult, err error) {
	err = readBackup(from, func(b backup) error {
		s, err := r.openStage(ctx, b.manifest, "restore-"+b.ManifestSHA256[:40], false)
		if err != nil {
			return err
		}
		defer s.close()
		defer s.discard()
		s.restoring = true
		wants := s.wants
		// Files that are staged already have been counted, so checking their copies in the archive goes unmetered.
		if err := b.each(ctx, new(api.Meter), func(index int, content io.Reader) (bool, error) {
			if len(wants) == 0 || wants[0].Index != index {
				return false, nil
			}
			wanted := wants[0]
			wants = wants[1:]
			return true, s.writeFile(ctx, wanted, 0, content)
		}); err != nil {
			return err
		}
		if err := s.finish(ctx, nil); err != nil {
			return err
		}
		result, err = s.publish(ctx)
		return err
	})
	return result, err
}

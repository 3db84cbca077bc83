package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"alicectl/agent/api"
)

const (
	bufferSize = 256 << 10
	// An npm package has the release in a directory of its own, beside its package.json.
	npmTop     = "package"
	npmRelease = "release/"
	npmPackage = "package.json"
	// maxTarBytes leaves room for the headers of the most entries.
	maxTarBytes = MaxUnpackedBytes + maxEntries*(4<<10)
)

// Check reads an archive to its end, and compares every file with release.json.
// A fault of the archive has api.CodeArchive. An error of the reader is returned as it is.
func Check(ctx context.Context, from io.Reader) (api.ReleaseArchive, error) {
	return Unpack(ctx, from, nil)
}

// Unpack is Check that also writes the release into an empty directory, as it arrives.
// It makes no link and nothing executable until all is checked. After an error the directory must be thrown away.
func Unpack(ctx context.Context, from io.Reader, into *os.Root) (api.ReleaseArchive, error) {
	in := &source{from: from, stopped: func() error { return context.Cause(ctx) }, hash: sha256.New()}
	r := reading{into: into, found: map[string]File{}, buffer: make([]byte, bufferSize)}
	if err := r.readAll(in); err != nil {
		if in.err != nil {
			err = in.err
		}
		return api.ReleaseArchive{}, err
	}
	manifest, err := r.compare()
	if err != nil {
		return api.ReleaseArchive{}, err
	}
	sum := hex.EncodeToString(in.hash.Sum(nil))
	found := api.ReleaseArchive{ReleaseID: manifest.ID(), SHA256: sum, ArtifactSHA256: sum, Bytes: in.bytes, UnpackedBytes: r.bytes}
	about := gjson.GetBytes(r.npmPackage, "openalice")
	if artifact := about.Get("artifactSha256").Str; api.IsSHA256(artifact) && about.Get("contentIdentity").Str == manifest.Identity {
		found.ArtifactSHA256 = artifact
	}
	return found, r.finish(manifest)
}

// source counts and hashes the archive. It keeps the reader's error, which the decoders would report as damage.
type source struct {
	from    io.Reader
	stopped func() error
	hash    hash.Hash
	bytes   int64
	err     error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.stopped()
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.from.Read(p)
	s.hash.Write(p[:n])
	s.bytes += int64(n)
	if s.bytes > MaxBytes {
		err = refuse("it is over the limit of %d MiB", MaxBytes>>20)
	}
	if err != io.EOF { //nolint:errorlint // only this very value is a reader's proper end
		s.err = err
	}
	return n, err
}

// reading is what has been seen of an archive. Its manifest may come last, so nothing is judged by that until the end.
type reading struct {
	into   *os.Root
	buffer []byte

	top                  string
	entries              int
	bytes                int64
	found                map[string]File
	manifest, npmPackage []byte
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return refuse("it is cut short")
	}
	return refuse("it is damaged: %w", err)
}

func (r *reading) readAll(in io.Reader) error {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(in, bufferSize))
	if err != nil {
		return refuse("it is not compressed with gzip, as OpenAlice's archive and its npm package are")
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxTarBytes}
	entries := tar.NewReader(bounded)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return damaged(err)
		}
		if err := r.take(header, entries); err != nil {
			return err
		}
	}
	// The checksums cover what follows the last entry too.
	if _, err := io.Copy(io.Discard, bounded); err != nil {
		return damaged(err)
	}
	if bounded.N == 0 {
		return tooMuch()
	}
	return nil
}

func tooMuch() error {
	return refuse("it unpacks to more than %d MiB or %d entries", MaxUnpackedBytes>>20, maxEntries)
}

func (r *reading) take(header *tar.Header, content io.Reader) error {
	r.entries++
	if r.entries > maxEntries || header.Size > MaxUnpackedBytes-r.bytes {
		return tooMuch()
	}
	name, err := r.place(header)
	if err != nil || name == "" {
		return err
	}
	if r.top == npmTop {
		if name == npmPackage {
			r.npmPackage, err = readSmall(name, header.Size, content)
			return err
		}
		var inRelease bool
		name, inRelease = strings.CutPrefix(name, npmRelease)
		if !inRelease {
			return nil
		}
	}
	if _, repeated := r.found[name]; repeated {
		return refuse("it holds %s twice", name)
	}
	if header.Typeflag == tar.TypeSymlink {
		r.found[name] = describeLink(name, header.Linkname)
		return r.makeParent(name)
	}
	if name == ManifestName {
		if r.manifest, err = readSmall(name, header.Size, content); err != nil {
			return err
		}
		content = bytes.NewReader(r.manifest)
	}
	r.bytes += header.Size
	sum, err := r.write(name, content)
	r.found[name] = File{Path: name, Type: TypeFile, Bytes: header.Size, Mode: fs.FileMode(header.Mode & 0o7777), SHA256: sum}
	return err
}

// place is an entry's path below the top directory, or "" for an entry that is passed over.
func (r *reading) place(header *tar.Header) (string, error) {
	name := header.Name
	if header.Typeflag == tar.TypeDir {
		name = strings.TrimSuffix(name, "/")
	}
	// The tar of macOS adds a "._" file for each that has extended attributes.
	if header.Typeflag == tar.TypeXGlobalHeader || (isSafePath(name) && strings.HasPrefix(path.Base(name), "._")) {
		return "", nil
	}
	top, rest, _ := strings.Cut(name, "/")
	switch {
	case !isSafePath(name):
		return "", refuse("it holds the unsafe path %.200q", header.Name)
	case (r.top != "" && top != r.top) || (rest == "" && header.Typeflag != tar.TypeDir):
		return "", refuse("it does not keep all its files in one directory, as a release does: it holds %s", name)
	case header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink:
		return "", refuse("%s is a hard link or a special file", name)
	}
	r.top = top
	if header.Typeflag == tar.TypeDir {
		return "", nil
	}
	return rest, nil
}

func readSmall(name string, size int64, content io.Reader) ([]byte, error) {
	if size > maxManifestBytes {
		return nil, refuse("%s is over the limit of %d MiB", name, maxManifestBytes>>20)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, damaged(err)
	}
	return data, nil
}

func describeLink(name, target string) File {
	sum := sha256.Sum256([]byte(target))
	return File{Path: name, Type: TypeSymlink, Target: target, Bytes: int64(len(target)), SHA256: hex.EncodeToString(sum[:])}
}

func (r *reading) makeParent(name string) error {
	if r.into == nil {
		return nil
	}
	return asClash(name, r.into.MkdirAll(path.Dir(name), 0o755))
}

// asClash blames the archive for two entries that cannot both exist, as on a disk that ignores case.
func asClash(name string, err error) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTDIR) {
		return refuse("%s clashes with another of its files", name)
	}
	return err
}

// write hashes a file and, if there is a directory, writes it there.
func (r *reading) write(name string, content io.Reader) (string, error) {
	if r.into == nil {
		return r.copy(io.Discard, content)
	}
	if err := r.makeParent(name); err != nil {
		return "", err
	}
	file, err := r.into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", asClash(name, err)
	}
	defer file.Close()
	sum, err := r.copy(file, content)
	if err != nil {
		return "", err
	}
	return sum, file.Close()
}

// copy tells a fault of the archive from one of the disk, which io.Copy would not.
func (r *reading) copy(to io.Writer, content io.Reader) (string, error) {
	sum := sha256.New()
	for {
		n, readErr := content.Read(r.buffer)
		sum.Write(r.buffer[:n])
		if _, err := to.Write(r.buffer[:n]); err != nil {
			return "", err
		}
		if errors.Is(readErr, io.EOF) {
			return hex.EncodeToString(sum.Sum(nil)), nil
		}
		if readErr != nil {
			return "", damaged(readErr)
		}
	}
}

// compare returns the manifest if the archive holds exactly the files that it lists.
func (r *reading) compare() (Manifest, error) {
	if r.manifest == nil {
		failure := refuse("it has no %s, so it is not a native release of OpenAlice", ManifestName)
		if r.top == npmTop {
			failure.Hint = "from npm, take the package of one platform, such as openalice-linux-x64"
		}
		return Manifest{}, failure
	}
	manifest, err := parseManifest(r.manifest)
	if err != nil {
		return manifest, err
	}
	delete(r.found, ManifestName)
	for _, listed := range manifest.Files {
		found, present := r.found[listed.Path]
		switch {
		case !present:
			return manifest, refuse("it lacks %s", listed.Path)
		case !sameContent(found, listed):
			return manifest, refuse("%s is not the file that %s lists", listed.Path, ManifestName)
		case listed.Type == TypeFile && found.Mode != listed.Mode && r.top != npmTop: // npm sets modes of its own
			return manifest, refuse("%s has the mode %#o, and %s lists %#o", listed.Path, uint32(found.Mode), ManifestName, uint32(listed.Mode))
		}
		delete(r.found, listed.Path)
	}
	if len(r.found) > 0 {
		return manifest, refuse("it holds %s, which %s does not list", slices.Min(slices.Collect(maps.Keys(r.found))), ManifestName)
	}
	return manifest, nil
}

func sameContent(a, b File) bool {
	return a.Type == b.Type && a.Bytes == b.Bytes && a.SHA256 == b.SHA256 && a.Target == b.Target
}

// finish sets the modes and makes the links, now that all are known to be right.
func (r *reading) finish(manifest Manifest) error {
	if r.into == nil {
		return nil
	}
	for _, file := range manifest.Files {
		var err error
		if file.Type == TypeSymlink {
			err = r.into.Symlink(file.Target, file.Path)
		} else {
			err = r.into.Chmod(file.Path, file.Mode)
		}
		if err != nil {
			return asClash(file.Path, err)
		}
	}
	return r.into.Chmod(ManifestName, 0o644)
}

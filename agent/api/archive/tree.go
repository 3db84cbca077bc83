package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ReadManifest reads and checks the release.json of a release that is unpacked in dir.
func ReadManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, ManifestName)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxManifestBytes {
		return Manifest{}, refuse("it has no usable %s", ManifestName)
	}
	document, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	return parseManifest(document)
}

// Damaged lists the manifest's files that are missing from dir, or differ there. Further files do not count, since
// a Runtime writes some. Nor do the permissions of other accounts, which the owner may have narrowed.
func (m Manifest) Damaged(ctx context.Context, dir string) ([]string, error) {
	const owner = 0o500
	var damaged []string
	for _, listed := range m.Files {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		found, err := describeFile(filepath.Join(dir, listed.Path), listed.Bytes)
		if err != nil || !sameContent(found, listed) || (listed.Type == TypeFile && found.Mode&owner != listed.Mode&owner) {
			damaged = append(damaged, listed.Path)
		}
	}
	return damaged, nil
}

// describeFile reads a file only if it has the size that is expected.
func describeFile(path string, size int64) (File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return File{}, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		return describeLink(path, target), err
	}
	if !info.Mode().IsRegular() || info.Size() != size {
		return File{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	sum := sha256.New()
	bytes, err := io.Copy(sum, file)
	return File{Type: TypeFile, Bytes: bytes, Mode: info.Mode().Perm(), SHA256: hex.EncodeToString(sum.Sum(nil))}, err
}

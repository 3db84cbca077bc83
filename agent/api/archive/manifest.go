// Package archive reads the files in which OpenAlice publishes a native release: its own tar.gz, and its npm
// package. The origin checks an archive with it before sending, and the agent again while unpacking. It trusts nothing.
package archive

import (
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// The limits of a release. A real one is about 60 MB, and unpacks to 260 files of 110 MB.
const (
	MaxBytes         = 1 << 30
	MaxUnpackedBytes = 2 << 30
	maxEntries       = 20_000
	maxManifestBytes = 8 << 20
	maxPathBytes     = 1024
)

const (
	// ManifestName is the file at the top of a release that lists all the others.
	ManifestName = "release.json"
	// Executable is the release's one program.
	Executable = "bin/openalice"
	// firstKnownIdentity is the oldest version whose identity is known to follow the rule in Identity.
	firstKnownIdentity = "0.94.0"
)

// The types of a File.
const (
	TypeFile    = "file"
	TypeSymlink = "symlink"
)

// Manifest is a release.json.
type Manifest struct {
	SchemaVersion int    `json:"schemaVersion"`
	Product       string `json:"product"`
	Version       string `json:"version"`
	OS            string `json:"platform"`
	Arch          string `json:"arch"`
	Files         []File `json:"files"`
	Identity      string `json:"contentIdentity"`
}

// File is one file or symbolic link of a release. The size and checksum of a link are those of its target's text.
type File struct {
	Path   string      `json:"path"`
	Type   string      `json:"type"`
	Bytes  int64       `json:"bytes"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	Target string      `json:"target,omitempty"`
	SHA256 string      `json:"sha256"`
}

// ID names the release.
func (m Manifest) ID() api.ReleaseID {
	return api.ReleaseID{Version: m.Version, Platform: m.OS + "-" + m.Arch, Identity: m.Identity}
}

func refuse(format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeArchive, format, args...)
}

// parseManifest accepts only a manifest whose files can all be written inside one directory.
func parseManifest(document []byte) (Manifest, error) {
	var m Manifest
	if err := json.Unmarshal(document, &m); err != nil {
		return m, refuse("%s cannot be read: %w", ManifestName, err)
	}
	_, isNamed := api.ParseReleaseName(m.ID().Name())
	switch {
	case m.Product != "OpenAlice CLI":
		return m, refuse("%s does not describe a release of OpenAlice", ManifestName)
	case m.SchemaVersion != 1:
		return m, refuse("%s has schema %d, and this alicectl reads only schema 1", ManifestName, m.SchemaVersion).WithHint("upgrade alicectl")
	case !api.IsReleasePlatform(m.ID().Platform):
		return m, fault.Errorf(api.CodePlatform, "the release is for %.40q, and alicectl installs only on Linux and macOS", m.ID().Platform)
	case !isNamed || !api.IsVersion(m.Version):
		return m, refuse("%s has no valid version or content identity", ManifestName)
	}
	if err := checkFiles(m.Files); err != nil {
		return m, err
	}
	if api.CompareVersions(m.Version, firstKnownIdentity) < 0 {
		return m, nil
	}
	identity, err := Identity(document)
	if err == nil && identity != m.Identity {
		err = refuse("%s has been altered: it claims the content identity %s, and has %s", ManifestName, m.Identity, identity)
	}
	return m, err
}

func checkFiles(files []File) error {
	listed := map[string]File{}
	for _, file := range files {
		_, repeated := listed[file.Path]
		switch {
		case !isSafePath(file.Path) || file.Path == ManifestName:
			return refuse("%s lists the unsafe path %.200q", ManifestName, file.Path)
		case repeated:
			return refuse("%s lists %s twice", ManifestName, file.Path)
		case file.Type != TypeFile && file.Type != TypeSymlink:
			return refuse("%s lists %s as neither a file nor a symbolic link", ManifestName, file.Path)
		case file.Type == TypeFile && (file.Mode > fs.ModePerm || file.Mode&0o400 == 0):
			return refuse("%s gives %s the mode %#o", ManifestName, file.Path, uint32(file.Mode))
		case file.Type == TypeSymlink && !staysInside(file.Path, file.Target):
			return refuse("the link %s may lead out of the release, to %.200q", file.Path, file.Target)
		}
		listed[file.Path] = file
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if _, isListed := listed[dir]; isListed {
				return refuse("%s lies beneath %s, which is not a directory", file.Path, dir)
			}
		}
	}
	if program := listed[Executable]; program.Type != TypeFile || program.Mode&0o100 == 0 {
		return refuse("%s lists no program %s", ManifestName, Executable)
	}
	return nil
}

// isSafePath reports whether name is relative, and has no empty, "." or ".." part.
func isSafePath(name string) bool {
	isOdd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	return fs.ValidPath(name) && name != "." && len(name) <= maxPathBytes && !strings.ContainsFunc(name, isOdd)
}

// staysInside allows ".." only at the start of a target: after a name, which may be a link, it could lead anywhere.
func staysInside(link, target string) bool {
	rest := strings.TrimPrefix(target, "./")
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	return isSafePath(rest) && fs.ValidPath(path.Join(path.Dir(link), target))
}

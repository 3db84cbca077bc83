// Package mirror makes releases of OpenAlice for tests, and serves them on loopback as OpenAlice's download servers do.
// A release is a tiny one around testenv/fakealice, or the real one, or is derived from either.
package mirror

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/release"
)

// Release is a value: the methods that derive one leave it as it is. Derived releases share the files
// that they have in common, each of which is hashed and compressed once.
type Release struct {
	Version, Platform string
	// bunVersion is part of the content identity.
	bunVersion string
	files      map[string]Entry
}

// Fake is a release for this machine of a few hundred bytes, whose program runs the fakealice at that path.
func Fake(fakealice, version string) Release {
	program := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] && exec cat \"${0%%/*}/../VERSION\"\nexec '%s' \"$@\"\n", fakealice)
	return Release{Platform: release.Platform(), bunVersion: "0.0.0"}.With(archive.Executable, program).WithVersion(version)
}

// Load reads an unpacked release, such as the real one. Do it once in a run, and derive others from the result.
func Load(dir string) (Release, error) {
	var manifest document
	text, err := os.ReadFile(filepath.Join(dir, archive.ManifestName))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return Release{}, err
	}
	r := Release{Version: manifest.Version, Platform: manifest.ID().Platform, bunVersion: manifest.BunVersion, files: map[string]Entry{}}
	for _, file := range manifest.Files {
		if file.Type == archive.TypeSymlink {
			r.files[file.Path] = Link(file.Path, file.Target)
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, file.Path))
		if err != nil {
			return Release{}, err
		}
		r.files[file.Path] = File(file.Path, file.Mode, data)
	}
	return r, nil
}

// WithEntry adds or replaces a file or a link.
func (r Release) WithEntry(entry Entry) Release {
	files := map[string]Entry{}
	maps.Copy(files, r.files)
	files[entry.Name] = entry
	r.files = files
	return r
}

// With adds or replaces a file. A script, which begins with #!, is executable.
func (r Release) With(path, content string) Release {
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	return r.WithEntry(File(path, mode, []byte(content)))
}

// WithVersion is the release under another version. The real program has its own built in, and its --version goes on printing that.
func (r Release) WithVersion(version string) Release {
	r.Version = version
	return r.With("VERSION", version+"\n").
		With("share/openalice/package.json", fmt.Sprintf(`{"name":"open-alice","version":%q,"type":"module"}`, version))
}

// WithPlatform is the release with another platform in its manifest.
func (r Release) WithPlatform(platform string) Release {
	r.Platform = platform
	return r
}

// BeforeStart runs sh code whenever the release is started as a Guardian, with the home in $OPENALICE_HOME.
// It may exit, hang, or change the home. --version and the other commands work as before.
func (r Release) BeforeStart(code string) Release {
	program := r.files[archive.Executable]
	program.Name = fmt.Sprintf("bin/openalice-%d", len(r.files))
	return r.WithEntry(program).With(archive.Executable, fmt.Sprintf(
		"#!/bin/sh\nif [ \"$*\" = '--internal-role guardian' ]; then\n%s\nfi\nexec \"${0%%/*}/../%s\" \"$@\"\n", code, program.Name))
}

// document is a whole release.json.
type document struct {
	archive.Manifest
	BunVersion   string   `json:"bunVersion"`
	Executable   string   `json:"executable"`
	ResourceRoot string   `json:"resourceRoot"`
	Policy       string   `json:"dependencyPolicy"`
	Dependencies []string `json:"systemDependencies"`
}

func (r Release) document() document {
	d := document{
		BunVersion: r.bunVersion, Executable: archive.Executable, ResourceRoot: "share/openalice", Policy: "system", Dependencies: release.Tools(),
		Manifest: archive.Manifest{SchemaVersion: 1, Product: "OpenAlice CLI", Version: r.Version},
	}
	d.OS, d.Arch, _ = strings.Cut(r.Platform, "-")
	for _, entry := range r.sorted() {
		d.Files = append(d.Files, entry.row())
	}
	d.Identity, _ = archive.Identity(marshal(d)) // it fails only for a document that is nested deeply
	return d
}

func (r Release) sorted() []Entry {
	return slices.SortedFunc(maps.Values(r.files), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
}

func marshal[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // these are plain structs
	}
	return data
}

// ID has the content identity of the release as it is now.
func (r Release) ID() api.ReleaseID { return r.document().ID() }

// Name is the release's directory in cli/releases.
func (r Release) Name() string { return r.ID().Name() }

// Top is the directory that OpenAlice's archive keeps the release in.
func (r Release) Top() string { return "openalice-cli-" + r.Version + "-" + r.Platform }

// ArchiveName is the name under which OpenAlice would publish it.
func (r Release) ArchiveName() string { return r.Top() + ".tar.gz" }

// Entries are the release's files under a directory, with release.json last. A test may spoil them before it calls Pack.
func (r Release) Entries(top string) []Entry {
	entries := append(r.sorted(), File(archive.ManifestName, 0o644, marshal(r.document())))
	for i := range entries {
		entries[i].Name = top + "/" + entries[i].Name
	}
	return entries
}

// Archive is the release as OpenAlice publishes it.
func (r Release) Archive() []byte { return Pack(r.Entries(r.Top())) }

// NPM is the release as a package on npm.
func (r Release) NPM() []byte {
	about := fmt.Appendf(nil, `{"name":"openalice-%s","openalice":{"artifactSha256":%q,"contentIdentity":%q}}`,
		r.Platform, Checksum(r.Archive()), r.ID().Identity)
	return Pack(append(r.Entries("package/release"), File("package/package.json", 0o644, about)))
}

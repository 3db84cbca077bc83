// Package release knows OpenAlice's installed native releases: which one is
// current, whether the running one differs from it, and the receipt by which
// a new one is confirmed or rolled back. A Store receives, activates and prunes
// them, in the layout and under the lock of OpenAlice's own installer.
package release

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

// MethodDirect is the install method of OpenAlice's own installer, the only one with a pointer and a receipt.
const MethodDirect = "direct"

// Release is one installed native release.
type Release struct {
	// Root is the install root, or "" if a package manager owns the files.
	Root string
	Dir  string
	// Executable is the release's one program.
	Executable string
	Version    string
	Identity   string
	Method     string
	// Provenance is the file that says where the release came from, or "".
	Provenance string
}

// AppDir is the release's resource root.
func (r Release) AppDir() string { return filepath.Join(r.Dir, "share", "openalice") }

// NameOf is the name of the release with that resource root, if it is one of the installer's.
func NameOf(appDir string) string { return filepath.Base(filepath.Dir(filepath.Dir(appDir))) }

func executable(dir string) string { return filepath.Join(dir, "bin", "openalice") }

// Of describes the native release that program belongs to, however it was installed.
func Of(program string) Release {
	found := Release{Dir: filepath.Dir(filepath.Dir(program)), Executable: program}
	found.describe()
	return found
}

// In describes the native release in dir, which is the installer's if it is in a cli/releases.
func In(dir string) Release {
	if root, found := strings.CutSuffix(filepath.Dir(dir), "/cli/releases"); found {
		return direct(root, dir)
	}
	for _, program := range []string{executable(dir), executable(dir) + ".exe"} {
		if found, ok := packaged(dir, program); ok && file.Exists(program) {
			return found
		}
	}
	return Of(executable(dir))
}

// ChannelOf is the channel that the installer's release with that resource root follows, or "".
func ChannelOf(appDir string) api.Channel {
	found, _ := StoreOf(appDir).describe(NameOf(appDir))
	return found.Channel
}

// StoreOf is the Store that has the installer's release with that resource root. It is for reading.
func StoreOf(appDir string) Store {
	releases := filepath.Dir(filepath.Dir(filepath.Dir(appDir)))
	return Store{Root: filepath.Dir(filepath.Dir(releases))}
}

// direct describes the release in dir, which is in the root's cli/releases.
func direct(root, dir string) Release {
	found := Release{Root: root, Dir: dir, Executable: executable(dir)}
	found.describe(provenance(root, filepath.Base(dir)))
	found.Method = MethodDirect
	return found
}

// describe fills in what the release says of itself. One that says nothing can still be started.
func (r *Release) describe(provenances ...string) {
	var manifest struct {
		Version  string `json:"version"`
		Identity string `json:"contentIdentity"`
	}
	// npm links the resources from the package that holds the whole release.
	resources, _ := filepath.EvalSymlinks(r.AppDir())
	for _, dir := range []string{r.Dir, r.AppDir(), filepath.Dir(filepath.Dir(resources))} {
		if filepath.IsAbs(dir) && readJSON(filepath.Join(dir, "release.json"), &manifest) == nil {
			break
		}
	}
	var source installSource
	for _, path := range provenances {
		if readJSON(path, &source) == nil {
			r.Provenance = path
			break
		}
	}
	r.Version, r.Identity, r.Method = cmp.Or(manifest.Version, source.Version, api.Unknown), manifest.Identity, source.Method
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

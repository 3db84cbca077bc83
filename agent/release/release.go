// Package release knows OpenAlice's installed native releases: which one is
// current, whether the running one differs from it, and the receipt by which
// a new one is confirmed or rolled back.
package release

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// MethodDirect is the install method of OpenAlice's own installer, the only one with a pointer and a receipt.
const MethodDirect = "direct"

// Release is one installed native release.
type Release struct {
	// Root is the install root, or "" if a package manager owns the files.
	Root     string
	Dir      string
	Version  string
	Identity string
	Method   string
	// Provenance is the file that says where the release came from, or "".
	Provenance string
}

// ErrNotInstalled means that no native release was found.
var ErrNotInstalled = errors.New("no OpenAlice release is installed")

// Executable is the release's one program.
func (r Release) Executable() string { return executable(r.Dir) }

// AppDir is the release's resource root.
func (r Release) AppDir() string { return filepath.Join(r.Dir, "share", "openalice") }

func executable(dir string) string { return filepath.Join(dir, "bin", "openalice") }

// Root is where OpenAlice's installer keeps its releases. It does not follow OPENALICE_HOME.
func Root(environ proc.Environ, userHome string) string {
	return cmp.Or(environ.Get("OPENALICE_INSTALL_ROOT"), filepath.Join(userHome, ".openalice"))
}

// Find is the release that the installer's pointer names, or else the one that a package manager put on PATH.
func Find(environ proc.Environ, userHome string) (Release, error) {
	if found, err := current(Root(environ, userHome)); !errors.Is(err, ErrNotInstalled) {
		return found, err
	}
	for _, program := range environ.Programs("openalice") {
		program, err := filepath.EvalSymlinks(program)
		if err != nil {
			continue
		}
		found := Release{Dir: filepath.Dir(filepath.Dir(program))}
		// This also passes over alicectl itself, linked under that name.
		if program != found.Executable() || !exists(found.AppDir()) {
			continue
		}
		found.describe(filepath.Join(found.Dir, "install-source.json"), filepath.Join(found.AppDir(), "install-source.json"))
		found.Method = cmp.Or(found.Method, "package")
		return found, nil
	}
	return Release{}, ErrNotInstalled
}

func pointer(root string) string { return filepath.Join(root, "cli", "current") }

func current(root string) (Release, error) {
	pointer := pointer(root)
	if _, err := os.Lstat(pointer); err != nil {
		return Release{}, ErrNotInstalled
	}
	const hint = "install OpenAlice again; its installer leaves the home's data alone"
	dir, err := filepath.EvalSymlinks(pointer)
	if err != nil {
		return Release{}, api.Errorf(api.CodeActivation, "%s names no release: %w", pointer, err).WithHint(hint)
	}
	if releases, _ := filepath.EvalSymlinks(filepath.Join(root, "cli", "releases")); filepath.Dir(dir) != releases {
		return Release{}, api.Errorf(api.CodeActivation, "%s points outside the installed releases, to %s", pointer, dir).WithHint(hint)
	}
	found := Release{Root: root, Dir: dir}
	found.describe(provenance(root, filepath.Base(dir)))
	found.Method = MethodDirect
	return found, nil
}

func provenance(root, name string) string {
	return filepath.Join(root, "cli", "provenance", name+".json")
}

// installSource is the part of a provenance file that matters here.
type installSource struct {
	Version string `json:"cliVersion"`
	Method  string `json:"method"`
}

// describe fills in what the release says of itself. One that says nothing can still be started.
func (r *Release) describe(provenances ...string) {
	var manifest struct {
		Version  string `json:"version"`
		Identity string `json:"contentIdentity"`
	}
	if errors.Is(readJSON(filepath.Join(r.Dir, "release.json"), &manifest), fs.ErrNotExist) {
		_ = readJSON(filepath.Join(r.AppDir(), "release.json"), &manifest)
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

package release

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

// ErrNotInstalled means that no release was found.
var ErrNotInstalled = errors.New("no OpenAlice release is installed")

// The variables that move the install root. OpenAlice's launcher exports the first, and its installer obeys the second.
const (
	envRoot = "OPENALICE_INSTALL_ROOT"
	envDir  = "OPENALICE_INSTALL_DIR"
)

// Root is where OpenAlice's installer keeps its releases. It does not follow OPENALICE_HOME.
func Root(environ proc.Environ, userHome string) string {
	return filepath.Clean(cmp.Or(environ.Get(envRoot), environ.Get(envDir), filepath.Join(userHome, ".openalice")))
}

// InstallRoot is where a new release belongs: in the root that a variable names, or else beside the release that Find finds.
func InstallRoot(environ proc.Environ, userHome string) string {
	root := Root(environ, userHome)
	if environ.Get(envRoot) != "" || environ.Get(envDir) != "" {
		return root
	}
	found, _ := Find(environ, userHome, "") // a package manager's release has no root
	return cmp.Or(found.Root, root)
}

// Find is the native release that the installer's pointer names, or else the first that is on environ's PATH.
// A project stays with its kind of install: if lastAppDir, which it last ran, was a package manager's, PATH comes first.
func Find(environ proc.Environ, userHome, lastAppDir string) (Release, error) {
	direct, err := current(Root(environ, userHome))
	if errors.Is(err, ErrNotInstalled) || IsPackaged(lastAppDir) {
		if found, err := findOnPath(environ); !errors.Is(err, ErrNotInstalled) {
			return found, err
		}
	}
	return direct, err
}

// IsPackaged reports whether appDir is the resource root of a native release that is not the installer's.
func IsPackaged(appDir string) bool {
	return strings.HasSuffix(appDir, "/share/openalice") && !strings.Contains(appDir, "/cli/releases/")
}

func findOnPath(environ proc.Environ) (Release, error) {
	for _, program := range programsOnPath(environ) {
		prefix := filepath.Dir(filepath.Dir(program))
		// An installer that was given another directory leaves only its launcher on PATH.
		if found, err := current(prefix); !errors.Is(err, ErrNotInstalled) {
			return found, err
		}
		if found, ok := packaged(prefix, program); ok {
			return found, nil
		}
	}
	return Release{}, ErrNotInstalled
}

// programsOnPath lists the files behind each command named openalice.
func programsOnPath(environ proc.Environ) []string {
	var programs []string
	for _, command := range environ.Programs("openalice") {
		if program, err := filepath.EvalSymlinks(command); err == nil {
			programs = append(programs, program)
		}
	}
	return programs
}

// packaged is the release that a package manager has put under prefix. npm and Bun
// name its program openalice.exe on every platform. alicectl, linked as openalice, is not one.
func packaged(prefix, program string) (Release, bool) {
	found := Release{Dir: prefix, Executable: program}
	if (program != executable(prefix) && program != executable(prefix)+".exe") || !file.Exists(found.AppDir()) {
		return Release{}, false
	}
	found.describe(filepath.Join(prefix, "install-source.json"), filepath.Join(found.AppDir(), "install-source.json"))
	found.Method = cmp.Or(found.Method, "package")
	return found, true
}

func pointer(root string) string { return filepath.Join(root, "cli", "current") }

func current(root string) (Release, error) {
	pointer := pointer(root)
	if _, err := os.Lstat(pointer); err != nil {
		return Release{}, ErrNotInstalled
	}
	broken := func(failure *fault.Error) (Release, error) {
		target, _ := os.Readlink(pointer)
		return Release{}, failure.WithHint("install OpenAlice again, which leaves the home's data alone").Try(InstallAction(filepath.Base(target)))
	}
	dir, err := filepath.EvalSymlinks(pointer)
	if err != nil {
		return broken(fault.Errorf(fault.CodeActivation, "%s names no release: %w", pointer, err))
	}
	if releases, _ := filepath.EvalSymlinks(filepath.Join(root, "cli", "releases")); filepath.Dir(dir) != releases {
		return broken(fault.Errorf(fault.CodeActivation, "%s points outside the installed releases, to %s", pointer, dir))
	}
	return direct(root, dir), nil
}

// Bundle is the built OpenAlice that the installer of 0.88 to 0.90.1 keeps beside its Node CLI.
type Bundle struct {
	AppDir   string
	Identity string
}

// maxLauncherSize is far above the few lines of the installer's launcher.
const maxLauncherSize = 64 << 10

// FindBundle is the bundle that such an install's launcher names. That script
// is the only record of which of the kept versions is current.
func FindBundle(environ proc.Environ, userHome string) (Bundle, bool) {
	version := regexp.MustCompile(`(?m)^export OPENALICE_MANAGED_RUNTIME_PATH=.*/(cli-versions/[\w.+-]+/managed/runtime)'?$`)
	identity := regexp.MustCompile(`(?m)^export OPENALICE_MANAGED_RUNTIME_CONTENT_IDENTITY=([0-9a-f]{16})$`)
	for _, launcher := range append(programsOnPath(environ), executable(Root(environ, userHome))) {
		script, _ := file.Read(launcher, maxLauncherSize) // a larger program is not a launcher
		dir, id := version.FindSubmatch(script), identity.FindSubmatch(script)
		if dir != nil && id != nil {
			return Bundle{AppDir: filepath.Join(filepath.Dir(filepath.Dir(launcher)), string(dir[1])), Identity: string(id[1])}, true
		}
	}
	return Bundle{}, false
}

// BundledPi is the Pi agent that the same installer keeps beside the bundle in appDir, or "".
func BundledPi(appDir string) string {
	pi := filepath.Join(filepath.Dir(appDir), "pi", "node_modules", "@earendil-works", "pi-coding-agent", "dist", "cli.js")
	if !file.Exists(pi) {
		return ""
	}
	return pi
}

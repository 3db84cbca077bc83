package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/probe/nss"
)

const namePrefix = "openalice-"

// Host is one account's view of a machine's service managers.
type Host struct {
	Platform string
	UID      int
	UserHome string
	Environ  proc.Environ
	// Root is the directory that stands for /. Only tests set it.
	Root string
}

// Account is the name of the Host's account or, lacking one, its number.
func (h Host) Account() string {
	uid := strconv.Itoa(h.UID)
	system := nss.System{Environ: h.Environ}
	if account, err := system.User(uid); err == nil {
		return account.Username
	}
	return uid
}

// Locate names the service of the project with that id. The name depends only on the home, so renaming a project cannot give
// it a second service.
func (h Host) Locate(projectID string, scope api.ServiceScope) api.Service {
	digest := sha256.Sum256([]byte(projectID))
	name, dir := namePrefix+hex.EncodeToString(digest[:5]), ""
	switch system := scope == api.SystemService; {
	case h.Platform == api.Darwin && system:
		dir = h.Root + "/Library/LaunchDaemons"
	case h.Platform == api.Darwin:
		dir = h.UserHome + "/Library/LaunchAgents"
	case system:
		dir = h.Root + "/etc/systemd/system"
	default:
		// The manager does not inherit a shell's XDG_CONFIG_HOME.
		dir = h.UserHome + "/.config/systemd/user"
	}
	if h.Platform == api.Darwin {
		return api.Service{Name: name, Path: filepath.Join(dir, name+".plist"), Scope: scope, Platform: h.Platform}
	}
	return api.Service{Name: name + ".service", Path: filepath.Join(dir, name+".service"), Scope: scope, Platform: h.Platform}
}

// LocateDetached is Locate for a detached service.
func (h Host) LocateDetached(projectID string) api.Service {
	return h.detachedAt(h.ProgramPath(h.Locate(projectID, api.UserService)) + detachedExtension)
}

func (h Host) detachedAt(path string) api.Service {
	name := strings.TrimSuffix(filepath.Base(path), detachedExtension)
	return api.Service{Name: name, Path: path, Scope: api.UserService, Platform: h.Platform, Detached: true}
}

// places are where a project's own definition may be.
func (h Host) places(projectID string) []api.Service {
	return []api.Service{h.Locate(projectID, api.UserService), h.Locate(projectID, api.SystemService), h.LocateDetached(projectID)}
}

// Installed is the definition under the project's own name, unless it is known
// to run something other than our role. It runs no program.
func (h Host) Installed(projectID string) (Definition, bool) {
	for _, service := range h.places(projectID) {
		if _, err := os.Lstat(service.Path); err != nil {
			continue
		}
		if d := h.Read(service); d.RunsOurRole() || d.Masked || d.Unreadable != nil {
			return d, true
		}
	}
	return Definition{}, false
}

// InstalledFor is a definition under any of our names that runs our role on the home in dir.
// An id, and so a name, depends on how a home is spelled. It runs no program.
func (h Host) InstalledFor(dir string) (Definition, bool) {
	for _, service := range h.places("") {
		parent, extension := filepath.Dir(service.Path), filepath.Ext(service.Path)
		entries, _ := os.ReadDir(parent) // the audit reports what cannot be read
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), namePrefix) || filepath.Ext(entry.Name()) != extension {
				continue
			}
			service.Name = strings.TrimSuffix(strings.TrimSuffix(entry.Name(), ".plist"), detachedExtension)
			service.Path = filepath.Join(parent, entry.Name())
			if d := h.Read(service); d.RunsOurRole() && home.SameDir(d.Environ.Get(EnvHome), dir) {
				return d, true
			}
		}
	}
	return Definition{}, false
}

// searchPath lists a scope's directories, those that win first.
func (h Host) searchPath(scope api.ServiceScope) []string {
	rooted := func(suffix string, dirs ...string) []string {
		for i, dir := range dirs {
			dirs[i] = filepath.Join(h.Root, dir, suffix)
		}
		return dirs
	}
	switch system := scope == api.SystemService; {
	case h.Platform == api.Darwin && system:
		return rooted("", "/Library/LaunchDaemons")
	case h.Platform == api.Darwin:
		return append([]string{h.UserHome + "/Library/LaunchAgents"}, rooted("", "/Library/LaunchAgents")...)
	case system:
		return rooted("", "/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient", "/etc/systemd/system",
			"/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")
	}
	variable := func(name, fallback string) string { return cmp.Or(h.Environ.Get(name), fallback) }
	const units = "/systemd/user"
	config := h.UserHome + "/.config"
	dirs := []string{config + units + ".control", config + units, variable("XDG_CONFIG_HOME", config) + units}
	dirs = append(dirs, rooted(units, append(filepath.SplitList(variable("XDG_CONFIG_DIRS", "/etc/xdg")), "/etc")...)...)
	if runtime := h.managerEnviron().Get(runtimeDirVariable); runtime != "" {
		dirs = append(dirs, runtime+units)
	}
	dirs = append(dirs, h.Root+"/run"+units, variable("XDG_DATA_HOME", h.UserHome+"/.local/share")+units)
	return append(dirs, rooted(units,
		append(filepath.SplitList(variable("XDG_DATA_DIRS", "/usr/local/share:/usr/share")), "/usr/local/lib", "/usr/lib")...)...)
}

// Resolve follows the links in as much of path as exists.
func Resolve(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return cmp.Or(resolved, path)
}

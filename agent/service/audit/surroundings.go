package audit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/service"
	"alicectl/probe/nss"
)

// surroundings is what a verdict on a setting needs to know of the machine. A path that is not known is "".
type surroundings struct {
	// version is systemd's, or 0 if it is not known.
	version int
	// account is the name and the number of the account that was asked.
	account []string
	// home, state, program and app are the project's home, the supervisor's records, the service's program and OpenAlice's files.
	home, state, program, app string
	userHome, temp, socket    string

	// resolve follows links. The others are true only if the path, account or group is known not to exist.
	resolve                          func(path string) string
	lacksPath, lacksUser, lacksGroup func(name string) bool
	// forbids is true only if the service runs as the account that was asked, and that lacks this access, as for access(2).
	forbids func(path string, access uint32) bool
}

// hasOurRights reports whether a service runs as the account that was asked, with no more groups or capabilities.
func hasOurRights(d service.Definition, account []string) bool {
	addsRights := slices.ContainsFunc(d.Settings, func(s service.Setting) bool {
		return isAmong(s.Key, "Group SupplementaryGroups AmbientCapabilities GroupName")
	})
	return !addsRights && (d.Scope == api.UserService || slices.Contains(account, d.User))
}

func (e *evidence) probeSurroundings(ctx context.Context, s *serviceEvidence) {
	if s.Detached {
		return
	}
	accounts := nss.System{Environ: e.host.Environ}
	around := surroundings{
		account: []string{e.host.Account(), strconv.Itoa(e.host.UID)},
		program: s.Program, temp: cmp.Or(s.Environ.Get("TMPDIR"), "/tmp"), userHome: e.host.UserHome,
		resolve: service.Resolve,
		lacksPath: func(path string) bool {
			_, err := os.Stat(path)
			return errors.Is(err, fs.ErrNotExist)
		},
		lacksUser: func(name string) bool {
			_, err := accounts.User(name)
			return err != nil
		},
		lacksGroup: func(name string) bool { return !accounts.HasGroup(name) },
		forbids:    func(string, uint32) bool { return false },
	}
	if hasOurRights(s.Definition, around.account) {
		around.forbids = func(path string, access uint32) bool {
			err := unix.Access(path, access)
			return err != nil && !errors.Is(err, fs.ErrNotExist)
		}
	}
	if s.Scope == api.SystemService {
		around.userHome = ""
		if account, err := accounts.User(cmp.Or(api.Printable(s.User), "root")); err == nil {
			around.userHome = account.HomeDir
		}
	}
	if dir, known := s.Home(); known && filepath.IsAbs(dir) {
		around.home, around.socket = dir, control.Endpoint(dir, s.Environ.Get)
	}
	if s.sameHome {
		around.app = e.Status.Provider.Root
	}
	if s.RunsOurRole() {
		root := s.Environ.Get(service.EnvRoot)
		if root == "" && around.userHome != "" {
			root = filepath.Join(around.userHome, ".config/openalice")
		}
		around.state = filepath.Join(root, "alicectl")
	}
	if s.Platform == api.Linux && e.host.Platform == api.Linux {
		if !s.Sealed || len(s.DropIns) > 0 || s.Log != "" { // otherwise nothing depends on it
			around.version, _ = e.host.SystemdVersion(ctx) // a verdict that needs it says that it is not known
		}
		s.selinux = probeSELinux(e.host, s.Definition, around.userHome)
	}
	s.surroundings = around
}

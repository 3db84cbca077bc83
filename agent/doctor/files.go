package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/registry"
)

func (p Project) configuration() api.Check {
	const id = "config.supervisor"
	if err := cmp.Or(p.Launch.Broken, p.ConfigErr); err != nil {
		return api.Fail.Because(id, err)
	}
	if _, err := os.Stat(p.ConfigPath); err != nil {
		return api.Pass.Check(id, "there is no %s, and none is needed", p.ConfigPath)
	}
	return api.Pass.Check(id, "%s is valid", p.ConfigPath)
}

func (p Project) homeDirectory() api.Check {
	const id = "home.directory"
	if p.HomeErr != nil {
		return api.Fail.Because(id, p.HomeErr)
	}
	switch err := unix.Access(p.Home.Dir, unix.R_OK|unix.W_OK|unix.X_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return api.Pass.Check(id, "%s will be made at the first start", p.Home.Dir)
	case err != nil:
		return api.Fail.Check(id, "%s cannot be read and written: %v", p.Home.Dir, err)
	default:
		return api.Pass.Check(id, "%s can be read and written", p.Home.Dir)
	}
}

func (p Project) homeConfiguration() api.Check {
	const id = "home.config"
	if _, err := os.ReadDir(p.Home.Config("")); errors.Is(err, fs.ErrNotExist) {
		return api.Pass.Check(id, "the home has no configuration files yet")
	} else if err != nil {
		return api.Unverified.Because(id, err)
	}
	if broken := p.Home.BrokenConfig(p.Home.SecretFiles()...); broken != "" {
		return api.Fail.Check(id, "%s", broken).WithAdvice("correct the file, or OpenAlice will not start")
	}
	if _, err := registry.ReadProduct(p.Home.Dir); err != nil {
		return api.Fail.Because(id, err)
	}
	return api.Pass.Check(id, "the home's configuration files are valid JSON; those with credentials were not opened")
}

// secrets looks at modes alone.
func (p Project) secrets() api.Check {
	const id = "home.secrets"
	var exposed []string
	present := 0
	for _, path := range p.Home.SecretFiles() {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return api.Unverified.Because(id, err)
		}
		present++
		if info.Mode().Perm()&0o077 != 0 {
			exposed = append(exposed, fmt.Sprintf("%s (%04o)", filepath.Base(path), info.Mode().Perm()))
		}
	}
	if home, err := os.Stat(p.Home.Dir); len(exposed) > 0 && (err != nil || home.Mode().Perm()&0o011 != 0) {
		return api.Warn.Check(id, "other users may be able to read %s", strings.Join(exposed, ", ")).
			WithAdvice("give the home, " + p.Home.Dir + ", mode 0700, or each file 0600")
	}
	return api.Pass.Check(id, "no other user can read a file that may hold keys (%d found)", present)
}

func (p Project) disk() api.Check {
	const id = "home.disk"
	space, err := p.Home.Space()
	if err != nil {
		return api.Unverified.Check(id, "the free space of %s cannot be measured: %v", p.Home.Dir, err)
	}
	check := api.Pass.Check(id, "the disk of %s: %s", p.Home.Dir, space)
	switch {
	case space.IsCritical():
		check.Status = api.Fail
	case space.IsLow():
		check.Status = api.Warn
	default:
		return check
	}
	return check.WithAdvice("make room: OpenAlice stops when it cannot renew its locks")
}

package lifecycle

import (
	"path/filepath"
	"strings"

	"alicectl/agent/admintoken"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/agent/home/workspace"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
)

// ShellSetting is the directory and the environment of a shell in the home, or in the Workspace with that tag or id.
func (r *Runtime) ShellSetting(workspaceName string) (dir string, environ proc.Environ, err error) {
	if _, err := r.Home(); err != nil {
		return "", nil, err
	}
	if !r.homeExists() {
		return "", nil, fault.Errorf(api.CodeNotFound, "the home %s does not exist until the project's first start", r.home.Dir).
			Try(fault.OnProject("up"), fault.OnMachine("project", "list"))
	}
	shell := provider.Shell{Guardian: r.guardianEnviron()}
	if installed := r.installedService(); installed != nil {
		shell.ServicePath = installed.Environ.Get("PATH")
	}
	if endpoint, err := gateway.Find(r.home, r.launch.ID); err == nil {
		shell.ToolURL, shell.ToolSocket = endpoint.URL, endpoint.Socket
	}
	// A variable outranks OpenAlice's own file, so without these limits openalice up in the shell could trade.
	environ, _ = r.limitMode(shell.Environ(r.providerRequest(r.lastLaunch())))
	if want := r.Desired().Read(""); want.Retired() || !want.Role.MayTrade() || want.RoleErr != nil {
		environ = provider.AsStandby(environ)
	}
	if workspaceName == "" {
		return r.home.Dir, environ, nil
	}
	found, err := findActiveWorkspace(workspace.Of(home.At(r.home.Dir, environ.Get), environ), workspaceName)
	return found.Dir, environ.With("AQ_WS_ID", found.ID), err
}

// guardianEnviron is nil unless the home's Guardian runs.
func (r *Runtime) guardianEnviron() proc.Environ {
	guardian := r.locks.Inspect(r.home.GuardianLock())
	if guardian.Process.PID == 0 || guardian.OtherHome != "" {
		return nil
	}
	return guardian.Process.Environ()
}

func findActiveWorkspace(store workspace.Store, name string) (workspace.Workspace, error) {
	found, err := store.Find(name, workspace.Active)
	if err == nil {
		return found, store.CheckWritable(found)
	}
	all, _ := store.List()
	var tags []string
	for _, one := range all {
		if one.Lifecycle == workspace.Active {
			tags = append(tags, one.Tag)
		}
	}
	const maxNamed = 20
	if fault.CodeOf(err) == api.CodeNotFound && len(tags) > 0 {
		err = fault.AsError(err).WithHint("the project has %s", strings.Join(tags[:min(len(tags), maxNamed)], ", "))
	}
	return found, err
}

// AdminToken is where the project's admin token may be found.
func (r *Runtime) AdminToken() (admintoken.Store, error) {
	h, err := r.Home()
	return admintoken.Store{
		Home: h, Saved: filepath.Join(r.machine.StateDir, "tokens", r.launch.ID), Log: r.logPathAfter(r.guardianEnviron()),
	}, err
}

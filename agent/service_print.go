package agent

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe/nss"
	"alicectl/registry"
)

// systemPath ends every service's PATH.
const systemPath = "/usr/local/bin:/usr/bin:/bin"

// serviceSpec describes the service that params ask for.
func (a *Agent) serviceSpec(ctx context.Context, launch registry.Launch, params api.ServiceParams) (spec service.Spec, err error) {
	host := a.machine.Host()
	host.Platform = cmp.Or(params.Platform, host.Platform)
	if err := service.CheckPlatform(host.Platform); err != nil {
		return spec, err
	}
	located, err := locateService(ctx, host, launch, params)
	if err != nil {
		return spec, err
	}
	spec = service.Spec{
		Service: located, User: cmp.Or(params.User, host.Account()),
		UserHome: host.UserHome, Shell: host.Environ.Get("SHELL"), Language: host.Environ.Get("LANG"),
		Home: launch.Home.Value, Mount: service.Resolve(launch.Home.Value), Port: params.Port,
		// The service of another account cannot reach into this one's home.
		Executable: host.SystemProgram(), SearchPath: systemPath,
	}
	if err := a.addLog(ctx, &spec, params.Log); err != nil {
		return spec, err
	}
	switch uid := uidOf(spec.User); {
	case !spec.Detached && (uid == "0" || service.IsRoot(spec.User)):
		return spec, service.ErrRoot()
	case params.User != "" && uid != strconv.Itoa(host.UID) && spec.Scope == api.UserService:
		return spec, fault.Errorf(fault.CodeUsage, "a user service runs as the account that installs it, so it cannot run as %s", spec.User).
			Try(fault.OnProject("service", "print", "--scope", "system", "--user", spec.User))
	case params.User != "" && uid != strconv.Itoa(host.UID):
		return spec, nil // nothing of this account's may go into another's service
	case launch.Broken != nil:
		return spec, fault.Wrap(launch.Broken, "cannot write a service while config.json is unreadable")
	case launch.Registered:
		spec.Project = launch.Key.Value
	case launch.Key.Layer != api.LayerDerived:
		return spec, fault.Errorf(fault.CodeUsage, "%s is not the registered home of project %s, so a service would run it without that project's settings", spec.Home, launch.Key.Value).
			WithHint("register the home, or name it alone with --home")
	}
	spec.Executable, spec.Root = ownProgram(host, spec.Service), a.registry.Root()
	spec.SearchPath = lastingPath(provider.WithRuntimePath(a.machine.Environ, "", provider.LoginPath(ctx, a.machine.Environ)).Get("PATH"))
	return spec, nil
}

func (a *Agent) addLog(ctx context.Context, spec *service.Spec, log string) (err error) {
	if log == "" {
		return nil
	}
	spec.Log, err = a.registry.Path(log)
	if err != nil {
		return err
	}
	return a.machine.Host().CheckLogging(ctx, *spec)
}

// ownProgram is what a service of this account runs.
func ownProgram(host service.Host, at api.Service) string {
	if selinux, _ := host.SELinux(); selinux && at.Scope == api.SystemService {
		return host.SystemProgram()
	}
	return host.ProgramPath(at)
}

// locateService chooses between the machine's manager and a detached service. A manager that is only failing is
// still chosen, since a detached service in its place would hide the fault, and survive less.
func locateService(ctx context.Context, host service.Host, launch registry.Launch, params api.ServiceParams) (api.Service, error) {
	managed, detached := host.Locate(launch.ID, cmp.Or(params.Scope, api.UserService)), host.LocateDetached(launch.ID)
	if params.Scope != "" || params.Platform != "" || params.User != "" {
		if params.Detached {
			return managed, fault.Errorf(fault.CodeUsage, "--detached is for this account on this machine, and takes no --scope, --platform or --user")
		}
		return managed, nil
	}
	installed, _ := host.Installed(launch.ID)
	if !params.Detached && !installed.Detached && host.HasUserManager(ctx) {
		return managed, nil
	}
	// Root is often a container's only account. But root that came through sudo would take another account's project over.
	borrowed := host.Environ.Get("SUDO_USER") != "" || host.Environ.Get("DOAS_USER") != ""
	if host.UID == 0 && (isAnothers(host.UserHome) || (borrowed && isAnothers(launch.Home.Value))) {
		return detached, fault.Errorf(fault.CodeUsage, "a service must not run another account's project as root").
			WithHint("run this as the project's own account, without sudo")
	}
	return detached, nil
}

// isAnothers reports whether dir exists and is not root's.
func isAnothers(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Sys().(*syscall.Stat_t).Uid != 0
}

// uidOf is "" for an account that this machine does not know.
func uidOf(account string) string {
	if uid, err := strconv.Atoi(account); err == nil {
		return strconv.Itoa(uid)
	}
	if found, err := new(nss.System).User(account); err == nil {
		return found.Uid
	}
	return ""
}

// lastingPath keeps of a PATH what means the same to a service. The path setting is added at each start.
func lastingPath(path string) string {
	var dirs []string
	for _, dir := range filepath.SplitList(path + ":" + systemPath) {
		if filepath.IsAbs(dir) && service.Writable(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

// printService changes no service. It does put the program in place, if it is not there, so that the definition works.
func (a *Agent) printService(ctx context.Context, params api.ServiceParams, watch api.Watcher) (api.ServiceFile, error) {
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.ServiceFile{}, err
	}
	spec, err := a.serviceSpec(ctx, launch, params)
	if err != nil {
		return api.ServiceFile{}, err
	}
	content, err := service.Render(spec)
	if err != nil {
		return api.ServiceFile{}, err
	}
	host := a.machine.Host()
	file := api.ServiceFile{Service: spec.Service, Content: content, Commands: enablingCommands(host, spec)}
	switch {
	case spec.Platform != host.Platform:
		watch.Notice(fault.Advice{Hint: "print it with --machine on the machine that is to run it"},
			"this is for %s, but its paths are those of a %s machine, and its program has not been put in place", spec.Platform, host.Platform)
	case spec.Executable == host.SystemProgram():
		file.Commands = slices.Insert(file.Commands, 0, service.ShellLine("sudo", "mkdir", "-p", filepath.Dir(spec.Executable)),
			service.ShellLine("sudo", "install", "-m", "755", a.machine.ServiceProgram(), spec.Executable))
	case !proc.IsProgram(spec.Executable):
		err = service.CopyProgram(a.machine.ServiceProgram(), spec.Executable)
	}
	warnOfSpec(spec, a.machine.Runtime(ctx, launch, nil).Desired().Read(""), watch)
	return file, err
}

func enablingCommands(host service.Host, spec service.Spec) []string {
	manager := host.Manager(spec.Service)
	switch {
	case spec.Detached && !host.HasCrontab():
		return []string{manager.Command("start")}
	case spec.Detached:
		return []string{manager.Command("enable"), manager.Command("start")}
	case spec.Platform == api.Darwin:
		return []string{manager.Command("enable"), manager.Command("load")}
	case spec.Scope == api.UserService:
		return []string{host.LingerCommand(), manager.Command("daemon-reload"), manager.Command("enable"), manager.Command("start")}
	default: // enable --now is too new for some
		return []string{manager.Command("daemon-reload"), manager.Command("enable"), manager.Command("start")}
	}
}

func warnOfSpec(spec service.Spec, want desired.State, watch api.Watcher) {
	if spec.Root == "" { // it is for another account
		watch.Notice(fault.Advice{Hint: "print it as that account to pin its project and its PATH"},
			"the service will run %s by the settings of account %s, and not by this account's", spec.Home, spec.User)
		if info, err := os.Stat(spec.Home); err != nil || strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid)) != uidOf(spec.User) {
			watch.Notice(fault.Advice{Hint: "name its home with --home"}, "%s is not a directory that belongs to %s", spec.Home, spec.User)
		}
	}
	if spec.Platform == api.Darwin && spec.Log == "" && !spec.Detached {
		watch.Notice(fault.Advice{Hint: "name a file that its account can write with --log"},
			"launchd will discard the service's own messages; the Runtime's still reach its log")
	}
	if want.Retired() {
		watch.Notice(fault.Advice{}, "project %s is retired, so the service will refuse to start it", want.Key)
	}
}

package audit

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/service"
	"alicectl/probe"
)

// machine is a scratch host on which all is well with a project and its service, until a test changes that.
type machine struct {
	t       *testing.T
	host    service.Host
	subject Subject
	spec    service.Spec
	// path is the audit's --service-path.
	path string
	// says is what the stand-ins for systemctl and loginctl print; the first of two lines counts.
	says string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	root := t.TempDir()
	listener, err := probe.Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	m := &machine{
		t: t, host: service.Host{
			Platform: api.Linux, UID: 54321, Root: root, UserHome: root + "/ada",
			Environ: []string{"PATH=" + root + "/bin", "HOME=" + root},
		},
	}
	m.subject = Subject{
		ID: "id", Key: "lab", Home: root + "/a lab", Socket: "/short",
		Status:      api.Status{Class: api.ClassRunning, Endpoints: api.Endpoints{Web: "http://" + listener.Addr().String()}},
		Supervision: func(service.Definition) api.Supervision { return api.Supervision{PID: 1} },
		CheckStart:  func(context.Context, service.Definition) error { return nil },
	}
	m.spec = service.Spec{
		Service: m.host.Locate("id", api.UserService), Executable: "/bin/cat",
		Project: "lab", Home: m.subject.Home, Mount: service.Resolve(m.subject.Home),
	}
	m.install()
	m.write(root+"/var/log/journal/file", "")
	m.write(root+"/bin/loginctl", "")
	// Were a script open for writing here, a parallel test's fork could hold it so, and running it would fail.
	const standIn = `cd "$0" && printf '#!/bin/sh\nexec /bin/cat "$HOME/says"\n' >systemctl && chmod 700 systemctl && ln -sf systemctl loginctl`
	m.must(exec.CommandContext(t.Context(), "/bin/sh", "-c", standIn, root+"/bin").Run())
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(path, content string) {
	m.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

func (m *machine) install() {
	content, err := service.Render(m.spec)
	m.must(err)
	m.write(m.spec.Path, content)
}

func (m *machine) dropIn(lines string) { m.write(m.spec.Path+".d/own.conf", "[Service]\n"+lines) }
func (m *machine) remove()             { m.must(os.Remove(m.spec.Path)) }

// moveTo installs the service for another platform or scope instead.
func (m *machine) moveTo(platform string, scope api.ServiceScope) {
	m.remove()
	m.host.Platform = platform
	m.spec.Service, m.spec.User = m.host.Locate("id", scope), strconv.Itoa(m.host.UID)
	m.install()
}

// unreadable puts at path what not even root can read.
func (m *machine) unreadable(path string) {
	m.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.Symlink(path, path)))
}

func (m *machine) audit() api.ServiceAudit {
	m.write(m.host.Root+"/says", m.says+
		"\nLoadState=loaded\nActiveState=active\nUnitFileState=enabled\nLinger=yes\nKillUserProcesses=no\nFragmentPath="+m.spec.Path)
	return Project(m.t.Context(), m.host, m.subject, m.path)
}

func saying(lines string) func(*machine) { return func(m *machine) { m.says = lines } }
func adding(lines string) func(*machine) { return func(m *machine) { m.dropIn(lines) } }

func TestFindingsAndAnswers(t *testing.T) {
	t.Parallel()
	const yes, no, unknown = "yes yes yes", "no no no", "unknown unknown unknown"
	long := "/" + strings.Repeat("x", 120)
	for name, c := range map[string]struct {
		change func(*machine)
		// findings are exactly those that are not ok. answers are for a crash, a logout and a reboot.
		findings, answers string
	}{
		"all is well":      {func(*machine) {}, "", yes},
		"as a system unit": {func(m *machine) { m.moveTo(api.Linux, api.SystemService); m.says = "Linger=no" }, "", yes},
		"another spelling": {func(m *machine) {
			m.must(errors.Join(os.Mkdir(m.subject.Home, 0o700), os.Symlink(m.subject.Home, m.host.Root+"/link")))
			m.subject.Home = m.host.Root + "/link"
		}, "", yes},
		"another account's project of that name": {func(m *machine) {
			m.write(m.host.Root+"/etc/systemd/system/bob.service",
				"[Service]\nUser=bob\nExecStart=/bin/openalice run --project lab --home /home/bob/lab")
		}, "", yes},
		"mixed in our own unit": {adding("KillMode=mixed"), "critical kill_mode_destroys_terminals", yes},
		"control-group":         {adding("KillMode=control-group"), "critical kill_mode_destroys_terminals", yes},
		"no KillMode":           {adding("KillMode="), "critical kill_mode_missing", yes},
		"User=00": {func(m *machine) { m.moveTo(api.Linux, api.SystemService); m.dropIn("User= 00 ") },
			"critical run_as_root, unverified start_unverified", unknown},
		"no User=": {func(m *machine) { m.moveTo(api.Linux, api.SystemService); m.dropIn("User=") },
			"critical run_as_root, unverified start_unverified", unknown},
		"unpinned": {adding("Environment="), "critical home_unpinned, unverified port_unverified", unknown},
		"unquoted space": {func(m *machine) {
			m.dropIn("Environment=OPENALICE_HOME=" + m.subject.Home)
		}, "warning home_mismatch, unverified port_unverified", no},
		"no executable": {func(m *machine) { m.spec.Executable = "/nowhere/program"; m.install() }, "critical executable_missing", no},
		"no restart":    {adding("Restart=no"), "warning restart_off", "no yes yes"},
		"another launcher": {adding("ExecStart=\nExecStart=/bin/cat openalice run\nRestart=on-failure"),
			"warning restart_partial", "unknown yes yes"},
		"two commands":    {adding("ExecStart=/bin/sh"), "critical service_definition_invalid", no},
		"masked":          {func(m *machine) { m.write(m.spec.Path, "") }, "warning unit_masked", no},
		"disabled":        {saying("UnitFileState=disabled"), "warning unit_not_enabled", "yes yes no"},
		"enabled for now": {saying("UnitFileState=enabled-runtime"), "warning unit_not_enabled", "yes yes no"},
		"failed":          {saying("ActiveState=failed"), "warning unit_failed", "no no unknown"},
		"never loaded":    {saying("LoadState=not-found"), "warning unit_not_loaded", "no no unknown"},
		"changed":         {saying("NeedDaemonReload=yes"), "warning unit_changed", unknown},
		"new drop-in":     {func(m *machine) { m.dropIn(""); m.says = "DropInPaths=" }, "warning unit_changed", unknown},
		"no lingering":    {saying("Linger=no"), "warning linger_disabled", "yes no no"},
		"volatile journal": {func(m *machine) {
			m.write(m.host.Root+"/etc/systemd/journald.conf.d/a.conf", "[Journal]\nStorage=volatile")
		}, "warning journal_volatile", yes},
		"encrypted home": {func(m *machine) {
			if runtime.GOOS != api.Linux {
				m.t.Skip("only Linux looks")
			}
			m.write(m.subject.Home+"/.identity", "{}")
			m.write(m.subject.Home+".home", "")
		}, "unverified home_encrypted", "yes unknown unknown"},
		"silent port": {func(m *machine) { m.spec.Port = 1; m.install() }, "warning port_silent", unknown},
		"held down": {func(m *machine) {
			m.subject.Supervision = func(service.Definition) api.Supervision { return api.Supervision{HeldDown: true} }
		}, "warning held_down", no},
		"cannot start again": {func(m *machine) {
			m.subject.CheckStart = func(context.Context, service.Definition) error { return errors.New("no Node") }
		}, "critical start_would_fail", "no yes no"},
		"a log with no directory": {func(m *machine) { m.says = "systemd 252"; m.dropIn("StandardOutput=append:/nowhere/log") },
			"critical start_would_fail", "no yes no"},
		"a sandbox that hides the home": {func(m *machine) {
			m.says = "systemd 255 (255.4-1ubuntu8)"
			m.dropIn(`InaccessiblePaths="-` + m.subject.Home + `"`)
		}, "critical setting_stops_start", "no yes no"},
		"an unknown setting": {adding("ProtectEverything=yes"), "unverified setting_unverified", "unknown yes unknown"},
		"a log under an old systemd": {func(m *machine) { m.spec.Log, m.says = m.host.Root+"/log", "systemd 239 (239-78.el8)"; m.install() },
			"warning setting_ignored", yes},
		"in a home under SELinux": {func(m *machine) {
			m.spec.Executable = m.host.UserHome + "/program"
			m.moveTo(api.Linux, api.SystemService)
			m.write(m.host.Root+"/sys/fs/selinux/enforce", "1")
		}, "critical executable_missing, critical selinux_denies_program", no},
		"no manager": {func(m *machine) { m.host.Environ = nil },
			"unverified unit_state_unverified, unverified linger_unverified, unverified kill_user_processes_unverified", unknown},
		"launch agent": {func(m *machine) { m.moveTo(api.Darwin, api.UserService) },
			"unverified unit_state_unverified, warning launch_agent_scope, warning log_discarded", "unknown no no"},

		"a home with a tilde": {func(m *machine) {
			m.remove()
			m.spec.Path = filepath.Dir(m.spec.Path) + "/desk.service"
			m.write(m.spec.Path,
				"[Service]\nExecStart=/bin/cat openalice run --home ~/lab\nKillMode=process\nRestart=on-failure\n[Install]\nWantedBy=default.target")
		}, "critical home_unpinned, warning restart_partial, unverified port_unverified", unknown},
		"part of the desktop": {adding("[Unit]\nPartOf=graphical-session.target"), "unverified start_conditional", unknown},
		"a command before it": {adding("ExecStartPre=/bin/false"), "unverified start_conditional", unknown},
		"one that may fail":   {adding("ExecStartPre=-/bin/false"), "", yes},
		"no service, in a terminal": {func(m *machine) { m.remove(); m.subject.Status.Owner = &api.Owner{Mode: api.ModeForeground} },
			"warning no_service_found, warning runtime_attached", "no unknown no"},
		"no service": {(*machine).remove, "warning no_service_found", "no yes no"},
		"no service, logins killed": {func(m *machine) {
			m.remove()
			m.says = "KillUserProcesses=yes"
		}, "warning no_service_found, warning kill_user_processes_on", no},
		"no service, ours spared": {func(m *machine) { m.remove(); m.says = "KillUserProcesses=yes\nKillOnlyUsers=bob" },
			"warning no_service_found", "no yes no"},
		"unreadable is not absent": {func(m *machine) { m.unreadable(m.spec.Path) }, "unverified service_definition_unreadable", unknown},
		"unreadable drop-in": {func(m *machine) {
			m.unreadable(m.spec.Path + ".d/a.conf")
		}, "unverified service_definition_unreadable", unknown},
		"unreadable by any name": {func(m *machine) { m.remove(); m.unreadable(m.host.Root + "/etc/systemd/system/desk.service") },
			"unverified service_definition_unreadable", unknown},
		"long socket of its home": {func(m *machine) {
			m.subject.Home, m.spec.Home, m.spec.Mount = long, long, long
			m.install()
			m.dropIn("Environment=TMPDIR=" + long)
		}, "critical socket_path_too_long", no},
		"long socket of the caller's": {func(m *machine) {
			m.remove()
			m.subject.Socket = long
		}, "warning no_service_found, warning socket_path_too_long_here", "no yes no"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			c.change(m)
			found := m.audit()
			var findings []string
			for _, f := range found.Findings {
				if f.Severity != api.SeverityOK {
					findings = append(findings, string(f.Severity)+" "+f.Code)
				}
				if strings.HasPrefix(f.Code, "socket_path_too_long") && !strings.Contains(f.Summary, m.subject.Home) {
					t.Errorf("%q does not say whose home was measured", f.Summary)
				}
			}
			answers := found.Survives.Crash.Answer + " " + found.Survives.Logout.Answer + " " + found.Survives.Reboot.Answer
			if got := strings.Join(findings, ", "); got != c.findings || answers != c.answers {
				t.Errorf("got %q and %q, want %q and %q:\n%+v", got, answers, c.findings, c.answers, found)
			}
		})
	}
}

func TestAnExplicitPathSelectsAndIsStillProbed(t *testing.T) {
	m := newMachine(t)
	first := m.spec.Service
	m.spec.Service = m.host.Locate("other", api.UserService)
	m.install()
	has := func(found api.ServiceAudit, code string) bool {
		return slices.ContainsFunc(found.Findings, func(f api.Finding) bool { return f.Code == code })
	}
	if both := m.audit(); len(both.Services) != 2 || !has(both, "multiple_services_one_home") || !both.Has(api.SeverityCritical) {
		t.Errorf("two services on one home: %+v", both)
	}
	m.spec.Service, m.path = first, first.Path
	if one := m.audit(); !slices.Equal(one.Services, []api.Service{first}) || one.Has(api.SeverityCritical) || !has(one, "unit_active") {
		t.Errorf("the one that was selected: %+v", one)
	}
}

func TestTheSummaryOfAProjectWithoutAServiceAsksNoManager(t *testing.T) {
	m := newMachine(t)
	m.remove()
	m.audit() // had loginctl been asked, it would now say that a logout is survived
	check := Summary(t.Context(), m.host, m.subject)
	if check.Status != api.Warn || check.Summary != "survives a crash: no; a logout: unknown; a reboot: no" {
		t.Errorf("%+v", check)
	}
}

func TestAStartIsNotCheckedOnceItsLogIsKnownToFail(t *testing.T) {
	m := newMachine(t)
	m.spec.Log = m.host.Root + "/missing/service.log"
	m.install()
	m.subject.CheckStart = func(context.Context, service.Definition) error {
		t.Error("the start was checked, which runs programs")
		return nil
	}
	if crash := m.audit().Survives.Crash; crash.Answer != api.No || !strings.Contains(crash.Because, m.spec.Log) {
		t.Errorf("survives a crash: %+v", crash)
	}
}

package audit

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/service"
	"alicectl/testenv/need"
)

// judged is the findings of our own unit with a drop-in, for a project in /srv/lab on a machine that lacks only /nowhere.
func judged(t *testing.T, scope api.ServiceScope, version int, lines string) []finding {
	t.Helper()
	m := &machine{t: t, host: service.Host{Platform: api.Linux, Root: t.TempDir()}}
	m.host.UserHome = m.host.Root + "/ada"
	m.spec = service.Spec{Service: m.host.Locate("id", scope), Executable: "/home/ada/program", Home: "/srv/lab", User: "ada"}
	m.install()
	m.dropIn(lines)
	lacks := func(name string) bool { return strings.Contains(name, "nowhere") }
	return judgeSettings(m.host.Read(m.spec.Service), surroundings{
		version: version, account: []string{"ada"}, userHome: "/home/ada", temp: "/tmp",
		home: "/srv/lab", socket: "/srv/lab/state/socket", state: "/home/ada/.config/openalice/alicectl", program: m.spec.Executable,
		resolve: filepath.Clean, lacksPath: lacks, lacksUser: lacks, lacksGroup: lacks,
		forbids: func(path string, _ uint32) bool { return strings.HasPrefix(path, "/root") },
	})
}

// effects is each finding as its effect and its key, as in "stops Type".
func effects(findings []finding) string {
	var all []string
	for _, f := range findings {
		if f.Severity != api.SeverityOK {
			key, _, _ := strings.Cut(f.Summary, ",")
			all = append(all, strings.Split(f.Code, "_")[1]+" "+key)
		}
	}
	return strings.Join(all, ", ")
}

const hardening = `NoNewPrivileges=true
ProtectSystem=full
PrivateDevices=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
ProtectClock=yes
ProtectHostname=yes
ProtectProc=invisible
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
CapabilityBoundingSet=
SystemCallArchitectures=native
SystemCallFilter=@system-service
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
UMask=0077
LimitNOFILE=65536`

func TestVerdictsOnASystemUnit(t *testing.T) {
	t.Parallel()
	const writable = "\nReadWritePaths=/srv/lab /home/ada /tmp"
	for lines, want := range map[string]string{
		hardening:                         "",
		"ProtectSystem=strict":            "stops ProtectSystem",
		"ProtectSystem=strict" + writable: "",
		"ProtectSystem=strict" + writable + "\nReadWritePaths=": "stops ProtectSystem",
		"ProtectSystem=strict\nReadWriteDirectories=/srv /tmp":  "unverified ProtectSystem",
		"ProtectSystem=strict\nReadWritePaths=/srv /home":       "limits ProtectSystem",
		"ProtectSystem=strict\nProtectSystem=no":                "",
		"ProtectSystem=strict # safe":                           "ignored ProtectSystem",
		"ProtectSystem=strict\nProtectSystem=Off!":              "stops ProtectSystem",
		"ProtectHome=true" + writable:                           "stops ProtectHome",
		"ProtectHome=read-only":                                 "breaks ProtectHome",
		"ProtectHome=read-only" + writable:                      "",
		"ProtectHome=tmpfs" + writable:                          "stops ProtectHome",
		"ProtectHome=tmpfs\nBindPaths=/home/ada":                "",
		"BindPaths=/opt:/srv":                                   "unverified BindPaths",
		"ReadOnlyPaths=/srv/lab\nReadWritePaths=/srv/lab":       "stops ReadOnlyPaths",
		"ReadOnlyPaths=/srv/la":                                 "",
		"ReadWritePaths=/nowhere":                               "stops ReadWritePaths",
		"ReadWritePaths=-/nowhere":                              "",
		"ReadWritePaths=%S/lab":                                 "unverified ReadWritePaths",
		"InaccessiblePaths=/proc":                               "stops InaccessiblePaths",
		"InaccessiblePaths=/etc":                                "breaks InaccessiblePaths",
		"NoExecPaths=/\nExecPaths=/usr":                         "stops NoExecPaths",
		"DynamicUser=yes":                                       "stops DynamicUser",
		"PrivateTmp=yes":                                        "limits PrivateTmp",
		"ProcSubset=pid":                                        "limits ProcSubset",
		"PrivateUsers=yes":                                      "limits PrivateUsers",
		"PrivatePIDs=yes":                                       "ignored PrivatePIDs",
		"MemoryDenyWriteExecute=yes":                            "limits MemoryDenyWriteExecute",
		"RestrictNamespaces=yes":                                "limits RestrictNamespaces",
		"PrivateNetwork=yes":                                    "breaks PrivateNetwork",
		"IPAddressDeny=any":                                     "stops IPAddressDeny",
		"IPAddressDeny=any\nIPAddressAllow=localhost":           "breaks IPAddressDeny",
		"IPAddressDeny=10.0.0.0/8":                              "unverified IPAddressDeny",
		"RestrictAddressFamilies=AF_INET AF_INET6":              "stops RestrictAddressFamilies",
		"RestrictAddressFamilies=none":                          "stops RestrictAddressFamilies",
		"RestrictAddressFamilies=~AF_PACKET":                    "",
		"SystemCallFilter=@system-service\nSystemCallFilter=~@privileged @resources": "stops SystemCallFilter",
		"SystemCallFilter=~@privileged @resources\nSystemCallErrorNumber=EPERM":      "",
		"SystemCallFilter=~@resources:EPERM @mount":                                  "",
		"SystemCallFilter=~@resources\nSystemCallFilter=sched_setscheduler":          "",
		"SystemCallFilter=~@privileged":                                              "limits SystemCallFilter",
		"SystemCallFilter=~memfd_create":                                             "unverified SystemCallFilter",
		"SystemCallFilter=@basic-io":                                                 "stops SystemCallFilter",
		"Type=notify":                                                                "stops Type",
		"Type=oneshot":                                                               "stops Type",
		"Type=exec":                                                                  "",
		"WatchdogSec=1min 30s":                                                       "breaks WatchdogSec",
		"WatchdogSec=0\nRuntimeMaxSec=infinity":                                      "",
		"WatchdogSec=soon":                                                           "unverified WatchdogSec",
		"RemainAfterExit=yes":                                                        "breaks RemainAfterExit",
		"TimeoutStopSec=5":                                                           "limits TimeoutStopSec",
		"KillSignal=SIGKILL":                                                         "limits KillSignal",
		"[Unit]\nStartLimitIntervalSec=60\nStartLimitBurst=4":                        "limits StartLimitIntervalSec",
		"[Unit]\nStartLimitIntervalSec=10":                                           "",
		"StartLimitIntervalSec=60":                                                   "ignored StartLimitIntervalSec",
		"[Unit]\nPrivateNetwork=yes":                                                 "ignored PrivateNetwork",
		"[Unit]\nRequires=postgresql.service":                                        "unverified Requires",
		"User=nowhere":                                                               "stops User",
		"WorkingDirectory=/nowhere":                                                  "stops WorkingDirectory",
		"WorkingDirectory=/var/lib/nowhere\nStateDirectory=nowhere":                  "",
		"EnvironmentFile=/nowhere":                                                   "stops EnvironmentFile",
		"EnvironmentFile=-/nowhere":                                                  "unverified EnvironmentFile",
		"StandardError=append:/nowhere/log":                                          "stops StandardError",
		"UMask=0177":                                                                 "breaks UMask",
		"MemoryMax=64M":                                                              "stops MemoryMax",
		"MemoryMax=1G":                                                               "limits MemoryMax",
		"MemoryMax=4G\nTasksMax=infinity":                                            "",
		"LimitAS=512M":                                                               "stops LimitAS",
		"LimitNPROC=1":                                                               "stops LimitNPROC",
		"ProtectEverything=yes\nX-Note=a":                                            "unverified ProtectEverything",
		// Only some keys are reset by an empty value.
		"PrivateNetwork=yes\nPrivateNetwork=":  "breaks PrivateNetwork",
		"ProtectSystem=strict\nProtectSystem=": "stops ProtectSystem",
		"WatchdogSec=20\nWatchdogSec=":         "breaks WatchdogSec",
		"MemoryMax=64M\nMemoryMax=":            "",
		"DynamicUser=no # ours":                "unverified DynamicUser",
		// A part of the home is as much the project's as the whole.
		"ReadOnlyPaths=/srv/lab/data/config":                                 "unverified ReadOnlyPaths",
		"InaccessiblePaths=-/srv/lab/sealing.key":                            "unverified InaccessiblePaths",
		"ReadWritePaths=/srv/lab/data":                                       "",
		"InaccessiblePaths=/dev":                                             "stops InaccessiblePaths",
		"WorkingDirectory=/root":                                             "stops WorkingDirectory",
		"WorkingDirectory=~":                                                 "",
		"StandardError=append:/root/log":                                     "",
		"Group=nowhere":                                                      "stops Group",
		"[Unit]\nBefore=network.target":                                      "unverified Before",
		"[Unit]\nBefore=nginx.service":                                       "",
		"ExecReload=bin/reload":                                              "unverified ExecReload",
		"ExecReload=kill -HUP $MAINPID":                                      "",
		"TimeoutStartSec=5\nPIDFile=/run/a":                                  "",
		"Type=forking\nPIDFile=/run/a":                                       "stops Type, unverified PIDFile",
		"ExecStartPre=-/bin/sleep 60\nTimeoutStartSec=5":                     "unverified TimeoutStartSec",
		"ConfigurationDirectory=nowhere\nWorkingDirectory=/etc/nowhere":      "",
		"SystemCallFilter=~@resources\nSystemCallErrorNumber=EPERM # softly": "stops SystemCallFilter",
		"Environment=TZ=UTC API_KEY=a":                                       "",
		"Environment=OPENALICE_TRADING_MODE=pro":                             "limits Environment",
		"Environment=LD_PRELOAD=/lib/malloc.so":                              "unverified Environment",
		"Environment=LD_PRELOAD=/a LD_PRELOAD=":                              "",
		"Environment=HOME=/nowhere":                                          "unverified Environment",
		// What LXC and Fedora add to every service.
		"ProcSubset=all\nProtectHome=no\nPrivateTmp=no\nReadWritePaths=\nLoadCredential=\nTimeoutStopFailureMode=abort": "",
	} {
		if found := judged(t, api.SystemService, 252, lines); effects(found) != want {
			t.Errorf("%q: got %q, want %q:\n%+v", lines, effects(found), want, found)
		}
	}
}

func TestVerdictsOnAUserUnitDependOnTheVersion(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string][3]string{ // under systemd 252, 255 and an unknown version
		"ProtectSystem=strict":              {"ignored", "stops", "unverified"},
		"ProtectSystem=full":                {"ignored", "unverified", "unverified"},
		"PrivateUsers=yes\nProtectHome=yes": {"stops", "stops", "stops"},
		"PrivateDevices=yes":                {"stops", "unverified", "unverified"},
		"CapabilityBoundingSet=":            {"stops", "unverified", "unverified"},
		"User=ada":                          {"stops", "unverified", "unverified"},
		"User=bob":                          {"stops", "stops", "stops"},
		"StandardError=append:/root/log":    {"stops", "stops", "unverified"},
		"IPAddressDeny=any":                 {"ignored", "ignored", "ignored"},
	} {
		for i, version := range []int{252, 255, 0} {
			all := strings.Split(effects(judged(t, api.UserService, version, lines)), ", ")
			if got, _, _ := strings.Cut(all[len(all)-1], " "); got != want[i] {
				t.Errorf("%q under %d: got %q, want %s", lines, version, all, want[i])
			}
		}
	}
	if got := effects(judged(t, api.UserService, 239, "StandardOutput=append:/var/log/a")); got != "ignored StandardOutput" {
		t.Errorf("a log under systemd 239: %q", got)
	}
}

func TestNoSettingOfSystemdsPassesInSilenceOrIsQuoted(t *testing.T) {
	t.Parallel()
	program := "/usr/lib/systemd/systemd"
	if _, err := os.Stat(program); err != nil {
		need.Missing(t, "systemd")
	}
	listed, err := exec.CommandContext(t.Context(), program, "--dump-configuration-items").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range []string{"Unit", "Service"} {
		_, items, _ := strings.Cut(string(listed), "["+section+"]\n")
		items, _, _ = strings.Cut(items, "\n[")
		lines := regexp.MustCompile(`(?m)^(\w+)=.*`).ReplaceAllString(items, "$1=yes")
		var said string
		for _, f := range judged(t, api.SystemService, 252, "["+section+"]\n"+lines+"\nPassword=hunter2\nhunter2+/x==") {
			said += " " + f.Summary + ","
		}
		keys := regexp.MustCompile(`(?m)^\w+`).FindAllString(items, -1)
		for _, key := range keys {
			if !strings.Contains(said, " "+key+",") && canonicalKey(key) == key && !strings.HasSuffix(key, "Paths") && key != "StartLimitIntervalSec" {
				t.Errorf("nothing is said of %s", key)
			}
		}
		if len(keys) < 50 || strings.Contains(said, "hunter2") {
			t.Errorf("%d keys of [%s]: %s", len(keys), section, said)
		}
	}
}

func TestSystemdIgnoresTheEmptyValuesThatWeDo(t *testing.T) {
	t.Parallel()
	analyze, dir := need.Program(t, "systemd-analyze"), t.TempDir()
	args := []string{"verify", "--man=no"}
	for key := range strings.FieldsSeq(neverReset) {
		section := "Unit"
		if unitRules()[section][key] == nil {
			section = "Service"
		}
		path := filepath.Join(dir, key+".service")
		if err := os.WriteFile(path, []byte("[Service]\nExecStart=/bin/true\n["+section+"]\n"+key+"=\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	said, _ := exec.CommandContext(t.Context(), analyze, args...).CombinedOutput() // it fails, since it refuses DynamicUser=
	for key := range strings.FieldsSeq(neverReset) {
		if !strings.Contains(string(said), "/"+key+".service:4: ") {
			t.Errorf("systemd takes an empty %s", key)
		}
	}
}

func TestAHomeInTheRuntimeDirectoryIsReported(t *testing.T) {
	t.Parallel()
	d := service.Definition{Settings: []service.Setting{{Section: "Service", Key: "RuntimeDirectory", Value: "lab", Words: []string{"lab"}}}}
	for home, want := range map[string]string{"/run/lab/home": "breaks RuntimeDirectory", "/srv/lab": ""} {
		if got := effects(judgeSettings(d, surroundings{home: home})); got != want {
			t.Errorf("%s: got %q, want %q", home, got, want)
		}
	}
}

func TestAPlistsKeysAreJudged(t *testing.T) {
	m := newMachine(t)
	m.moveTo(api.Darwin, api.SystemService)
	content, err := service.Render(m.spec)
	m.must(err)
	content = regexp.MustCompile(`(ExitTimeOut</key>\s*<integer>)\d+`).ReplaceAllString(content, "${1}2")
	content = regexp.MustCompile(`(UserName</key>\s*<string>)\w+`).ReplaceAllString(content, "${1}nosuchaccount")
	m.write(m.spec.Path, strings.Replace(content, "<dict>", `<dict><key>LaunchOnlyOnce</key><true/><key>Sockets</key><dict/>
<key>WorkingDirectory</key><string>/nowhere</string>`, 1))
	said := ""
	for _, f := range m.audit().Findings {
		said += f.Code + " " + f.Summary + "\n"
	}
	for _, want := range []string{
		"setting_breaks_runtime LaunchOnlyOnce", "setting_unverified Sockets", "setting_stops_start WorkingDirectory",
		"setting_limits_runtime ExitTimeOut", "setting_stops_start UserName",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in:\n%s", want, said)
		}
	}
}

func TestAHomeThatMacOSKeepsPrivateIsUnverified(t *testing.T) {
	t.Parallel()
	for home, want := range map[string]string{"/Users/ada/Documents/lab": "start_unverified", "/Users/ada/.openalice": "start_possible"} {
		s := serviceEvidence{ours: true, resolvedHome: home}
		s.Platform = api.Darwin
		if got := s.nextStart().Code; got != want {
			t.Errorf("%s: got %s, want %s", home, got, want)
		}
	}
}

func TestAMissingProgramIsMendedInItsOwnScope(t *testing.T) {
	t.Parallel()
	for scope, want := range map[api.ServiceScope]string{api.UserService: "install", api.SystemService: "print"} {
		var s serviceEvidence
		s.Scope = scope
		if got := fmt.Sprint(s.executable().Next); !strings.Contains(got, want) {
			t.Errorf("%s: it suggests %s", scope, got)
		}
	}
}

func TestATemplatesAccountIsNotTakenForRoot(t *testing.T) {
	m := newMachine(t)
	dir := m.host.Root + "/etc/systemd/system/"
	m.write(dir+"desk@.service", "[Service]\nUser=%i\nExecStart=/bin/cat openalice run --home /srv/lab\n")
	for name, want := range map[string]string{"desk@.service": "run_as_unverified", "desk@nobody.service": "run_as_user", "desk@root.service": "run_as_root"} {
		_ = os.Symlink("desk@.service", dir+name) // the template is there already
		m.path = dir + name
		if !slices.ContainsFunc(m.audit().Findings, func(f api.Finding) bool { return f.Code == want }) {
			t.Errorf("%s: no %s in %+v", name, want, m.audit().Findings)
		}
	}
}

func TestSELinuxIsJudgedByTheProgramsLabel(t *testing.T) {
	t.Parallel()
	for state, want := range map[selinux]string{
		{enforcing: true, programType: "data_home_t"}:                "critical selinux_denies_program",
		{enforcing: true, programInHome: true}:                       "critical selinux_denies_program",
		{programType: "user_home_t"}:                                 "warning selinux_denies_program",
		{enforcing: true, programType: "bin_t", programInHome: true}: "ok selinux_allows_program",
		{enforcing: true, programType: "var_lib_t"}:                  "unverified selinux_unverified",
	} {
		if f := state.judgeProgram("/program"); string(f.Severity)+" "+f.Code != want {
			t.Errorf("%+v: got %+v, want %s", state, f, want)
		}
	}
}

func TestTheManualExplainsEveryFinding(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/service-doctor.md")
	if err != nil {
		t.Fatal(err)
	}
	sources, _ := filepath.Glob("*.go") // the pattern is valid
	codes := map[string]bool{}
	for _, name := range sources {
		source, _ := os.ReadFile(name) // the count below would show it
		for _, match := range regexp.MustCompile(`\b(?:critical|warning|unverified)\("(\w+)"`).FindAllSubmatch(source, -1) {
			codes[string(match[1])] = strings.Contains(string(manual), "`"+string(match[1])+"`")
		}
	}
	if len(codes) < 40 || slices.Contains(slices.Collect(maps.Values(codes)), false) {
		t.Errorf("whether docs/service-doctor.md has each code: %v", codes)
	}
}

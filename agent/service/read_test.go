package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
)

const handWritten = "[Service]\nExecStart=/usr/bin/openalice run --home /srv/lab\n"

func scratchHost(t *testing.T) Host {
	t.Parallel()
	root := t.TempDir()
	return Host{Platform: api.Linux, UID: 1000, Root: root, UserHome: root + "/home/ada"}
}

func TestAUnitIsReadAsSystemdReadsIt(t *testing.T) {
	t.Parallel()
	read := func(lines string) Definition {
		return parseUnit(api.Service{Scope: api.UserService},
			specifiers{'h': "/home/ada"}, "[Service]\nExecStart=/bin/openalice run\n"+lines)
	}
	for lines, want := range map[string]string{
		"KillMode = process \r\n":                 "process",
		"KillMode=process # keep":                 "",
		"KillMode=mixed\rKillMode=process\r":      "process",
		"# caf\xe9\nKillMode=process":             "process",
		"KillMode=Process":                        "",
		"[Unit]\nKillMode=process":                "",
		"KillMode=process\nKillMode=mixed":        "mixed",
		"KillMode=mixed\nKillMode=gentle":         "mixed",
		"KillMode=process\nKillMode=":             "",
		"X-Note=a\\\nKillMode=process":            "",
		"X-Note=a\\\\\nKillMode=process":          "process",
		"# a comment \\\nKillMode=process":        "process",
		"KillMode=\\\n; skipped\n  control-group": "control-group",
	} {
		same(t, lines, read(lines).KillMode, want)
	}
	const unknown = "?"
	for lines, want := range map[string]string{
		`Environment=OPENALICE_HOME=/a b`:                                            "/a",
		`Environment=A=1 "OPENALICE_HOME=/a b"`:                                      "/a b",
		`Environment=OPENALICE_HOME='/a b'/\x41\s%%`:                                 "/a b/A %",
		`Environment=OPENALICE_HOME=%h/lab`:                                          "/home/ada/lab",
		`Environment=OPENALICE_HOME=%S/lab`:                                          unknown,
		"Environment=OPENALICE_HOME=/a\nEnvironment=":                                "",
		"Environment=OPENALICE_HOME=/a\nEnvironmentFile=-/etc/alice":                 unknown,
		"ExecStart=\nExecStart=/bin/openalice run --home=${H}/$$x\nEnvironment=H=/h": "/h/$x",
		"ExecStart=\nExecStart=-/usr/bin/env OPENALICE_HOME=/e openalice run":        "/e",
		"ExecStart=\nExecStart=/bin/sh -c 'openalice run --home /s'":                 unknown,
	} {
		home, known := read(lines).Home()
		if !known {
			home = unknown
		}
		same(t, lines, home, want)
	}
	same(t, "two commands", read("ExecStart=/bin/true").Invalid, "it has more than one ExecStart")
	same(t, "a legacy encoding", read("Description=Caf\xe9").Invalid, "line 3 is not UTF-8 text")
	same(t, "UTF-16", parseUnit(api.Service{}, nil, "\xff\xfe[\x00\n\x00").Invalid, "line 1 is not UTF-8 text")
	same(t, "a drop-in in a legacy encoding",
		parseUnit(api.Service{}, nil, handWritten, "[Service]\nKillMode=mixed\nA=\xe9\nKillMode=none").KillMode, "mixed")
}

func TestDropInsApplyByNameAcrossDirectories(t *testing.T) {
	host := scratchHost(t)
	etc, lib := host.Root+"/etc/systemd/system/", host.Root+"/usr/lib/systemd/system/"
	unit := write(t, lib+"a-b.service", handWritten+"KillMode=process\n")
	write(t, lib+"a-b.service.d/20.conf", "[Service]\nUser=hidden\n")
	write(t, etc+"a-b.service.d/notes.txt", "[Service]\nUser=ignored\n")
	want := []string{
		write(t, etc+"service.d/10.conf", "[Service]\nKillMode=none\n"),
		write(t, etc+"a-b.service.d/20.conf", "[Service]\nUser=ada\n"),
		write(t, lib+"a-.service.d/30.conf", "[Service]\nKillMode=mixed\n"),
	}
	d := host.Select(unit)
	same(t, "the drop-ins", d.DropIns, want)
	same(t, "what they set", []string{d.KillMode, d.User, string(d.Scope)}, []string{"mixed", "ada", "system"})
}

func TestDiscoveryCountsEachServiceOnce(t *testing.T) {
	host := scratchHost(t)
	etc, lib := host.Root+"/etc/systemd/system/", host.Root+"/usr/lib/systemd/system/"
	write(t, lib+"trader.service", handWritten)
	write(t, etc+"trader.service", handWritten)
	write(t, etc+"backup.service", "[Service]\nExecStart=/usr/bin/tar c /srv/openalice\n")
	write(t, etc+"desk@.service", "[Service]\nExecStart=/usr/bin/openalice run --home /srv/%i\n")
	write(t, etc+"multi-user.target.wants/desk@one.service", "")
	for name, target := range map[string]string{"alias.service": "trader.service", "openalice.service": os.DevNull} {
		if err := os.Symlink(target, etc+name); err != nil {
			t.Fatal(err)
		}
	}
	found, unread := host.Discover()
	var seen []string
	for _, d := range found {
		home, _ := d.Home()
		seen = append(seen, d.Path+" "+home)
	}
	same(t, "the services", seen, []string{etc + "desk@.service /srv/one", etc + "openalice.service ", etc + "trader.service /srv/lab"})
	same(t, "masked, and all read", found[1].Masked && unread == nil, true)
}

func TestAPlistsEntitiesAreDecodedOnce(t *testing.T) {
	t.Parallel()
	d := parsePlist(api.Service{}, xmlDeclaration+`<plist><dict><key>Label</key><string>a</string><key>KeepAlive</key><true/>
<key>Program</key><string>/R&amp;D/openalice</string>
<key>ProgramArguments</key><array><string>name</string><string>--home</string><string>/R&amp;D/&amp;lt;&#65;</string></array></dict></plist>`)
	home, _ := d.Home()
	same(t, "the job", []string{d.Program, home, d.Restart}, []string{"/R&D/openalice", "/R&D/&lt;A", "always"})
	same(t, "a damaged one is unreadable", parsePlist(api.Service{}, "bplist00 cut short").Unreadable != nil, true)
}

func TestResolveFollowsLinksAboveAHomeThatIsNotThere(t *testing.T) {
	t.Parallel()
	dir := Resolve(t.TempDir())
	write(t, dir+"/disk/file", "")
	if err := os.Symlink("disk", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	same(t, "the path", Resolve(dir+"/link/a/b"), filepath.Join(dir, "disk/a/b"))
}

func TestADefinitionThatIsNotReadSaysWhy(t *testing.T) {
	host, dir := scratchHost(t), t.TempDir()
	for _, c := range [][3]string{
		{"a.plist", "\xff\xfe<\x00", "not UTF-8"},
		{"a.plist", xmlDeclaration + "<plist><dict><key>Label</key><string>Caf\xe9</string></dict></plist>", "not UTF-8"},
		{"a.service", strings.Repeat("#", largestFile+1), "at most 128 KiB"},
	} {
		if err := host.Select(write(t, filepath.Join(dir, c[0]), c[1])).Unreadable; err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.40q: %v", c[1], err)
		}
	}
}

func TestVariablesCannotMakeACommandHuge(t *testing.T) {
	t.Parallel()
	d := parseUnit(api.Service{}, nil,
		"[Service]\nEnvironment=A="+strings.Repeat("x", 10_000)+"\nExecStart=/bin/true"+strings.Repeat(" $A", 1000))
	same(t, "the first and the last are known", []bool{Resolved(d.Args[1]), Resolved(d.Args[1000])}, []bool{true, false})
}

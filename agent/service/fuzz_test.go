package service

import (
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
)

// FuzzRenderedIsReadBack checks that no path which Render accepts can add to a definition, or be read as another.
func FuzzRenderedIsReadBack(f *testing.F) {
	f.Add(awkwardHome, "/bin/a b%h", "/log #;", false)
	f.Add(awkwardHome, "/bin/<a>&amp;", "/]]>", true)
	f.Fuzz(func(t *testing.T, home, executable, log string, isDarwin bool) {
		spec := specFor(map[bool]string{false: api.Linux, true: api.Darwin}[isDarwin], api.SystemService)
		spec.Home, spec.Executable, spec.Log = home, executable, log
		content, err := Render(spec)
		if err != nil {
			return
		}
		read := parseUnit(spec.Service, nil, content)
		if isDarwin {
			read = parsePlist(spec.Service, content)
		}
		if !slices.Equal(read.Args, spec.Definition().Args) || read.Log != log ||
			read.User != spec.User || read.KillMode != "process" || !isSealed(content) ||
			!slices.Equal(slices.Sorted(slices.Values(read.Environ)), slices.Sorted(slices.Values(spec.environment()))) {
			t.Fatalf("%s\nis read as %+v", content, read)
		}
	})
}

// FuzzDefinition checks that any file is read as a program or a reason why
// not, and that a unit means the same with a byte order mark and other line endings.
func FuzzDefinition(f *testing.F) {
	f.Add(handWritten +
		"Environment=A='x y' \\\n# note\n  B=\\x41%h\nExecStart=\nExecStart=@/bin/env env OPENALICE_HOME=${A} $B\n[Install]\nWantedBy=default.target")
	f.Add(xmlDeclaration + renderPlist(specFor(api.Darwin, api.SystemService)))
	f.Add("bplist00\xd2\x01\x02\x03\x04ULabelWProgramQaR/b\x08\x0d\x13\x1b\x1d" + "\x00\x00\x00\x00\x00\x00\x01\x01" +
		"\x00\x00\x00\x00\x00\x00\x00\x05" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x20")
	f.Fuzz(func(t *testing.T, content string) {
		unit := func(content string) Definition {
			return parseUnit(api.Service{}, specifiers{'h': "/home/ada"}, content)
		}
		for _, d := range []Definition{unit(content), parsePlist(api.Service{}, content)} {
			if home, known := d.Home(); known && !Resolved(home) || d.Unreadable == nil && d.Invalid == "" && len(d.Args) == 0 {
				t.Fatalf("%q is read as %+v", content, d)
			}
		}
		if strings.ContainsAny(content, "\r") || strings.HasPrefix(content, "\ufeff") {
			return
		}
		for _, ending := range []string{"\r\n", "\r"} {
			same(t, "saved otherwise", unit("\ufeff"+strings.ReplaceAll(content, "\n", ending)), unit(content))
		}
	})
}

// FuzzProperties checks that nothing a manager prints later, as launchctl does
// of nested things, replaces a value, and that a value may hold any text.
func FuzzProperties(f *testing.F) {
	f.Add("/a=b c.plist", "\tcoalition = {\n\t\tpath = other\n\t}\n")
	f.Add("=", "path=\n=\n")
	f.Fuzz(func(t *testing.T, value, later string) {
		value, _, _ = strings.Cut(value, "\n")
		if value = strings.TrimSpace(value); value == "" {
			return
		}
		for _, line := range []string{"path=" + value, "\tpath = " + value} {
			same(t, "the path", properties(line + "\n" + later)["path"], value)
		}
	})
}

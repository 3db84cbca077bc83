package service

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
)

// awkwardHome has all that either format gives a meaning to.
const awkwardHome = `/srv/a b/%h %% $HOME ${X} "q" 's' \n ; # <&amp;> -- --> é`

func specFor(platform string, scope api.ServiceScope) Spec {
	return Spec{
		Service:    Host{Platform: platform, UserHome: "/home/ada"}.Locate("id", scope),
		Executable: "/bin/sh", Project: "lab", Home: awkwardHome,
		Root: "/home/ada/root", SearchPath: "/a b:/bin", User: "nobody", Port: 48100,
	}
}

func eachScope(t *testing.T, test func(*testing.T, api.ServiceScope)) {
	t.Parallel()
	for _, scope := range []api.ServiceScope{api.UserService, api.SystemService} {
		t.Run(string(scope), func(t *testing.T) {
			t.Parallel()
			test(t, scope)
		})
	}
}

func render(t *testing.T, spec Spec) string {
	t.Helper()
	content, err := Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func same[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWhatIsRenderedIsReadBack(t *testing.T) {
	t.Parallel()
	pieces := []string{
		" ", "%", "%h", "$", "${A}", ";", "#", "&", "&amp;", "<", "]]>", "--", "=", "/", "a", "é", "😀", "\u00a0", `\`, `"`, "'", `\x41`,
	}
	path := func(from []string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(from), 0, 8), func(parts []string) string {
			return "/" + strings.Join(parts, "")
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		spec := specFor(rapid.SampledFrom([]string{api.Linux, api.Darwin}).Draw(t, "platform"), api.SystemService)
		spec.Home, spec.Root, spec.SearchPath = path(pieces).Draw(t, "home"), path(pieces).Draw(t, "root"), path(pieces).Draw(t, "PATH")
		spec.Executable, spec.Log = path(pieces[:len(pieces)-4]).Draw(t, "executable"), path(pieces).Draw(t, "log")+".log"
		content, err := Render(spec)
		if err != nil {
			t.Fatal(err)
		}
		read := parsePlist(spec.Service, content)
		if spec.Platform == api.Linux {
			read = parseUnit(spec.Service, nil, content)
			same(t, "the mounts", read.Mounts, []string{spec.Home})
		}
		home, _ := read.Home()
		same(t, "the arguments", read.Args, spec.Definition().Args)
		same(t, "the environment", slices.Sorted(slices.Values(read.Environ)), slices.Sorted(slices.Values(spec.environment())))
		same(t, "the rest", []string{home, read.Log, read.User, read.KillMode}, []string{spec.Home, spec.Log, "nobody", "process"})
		same(t, "sealed, and once edited", []bool{isSealed(content), isSealed(content + "\n")}, []bool{true, false})
	})
}

func TestSystemdReadsAUnitAsItWasMeant(t *testing.T) {
	eachScope(t, func(t *testing.T, scope api.ServiceScope) {
		analyze, dir := need.Program(t, "systemd-analyze"), t.TempDir()
		spec := specFor(api.Linux, scope)
		spec.Executable, spec.Log, spec.User = filepath.Join(dir, "a $b %h;"), "/var/a b%h.log", "ada"
		if err := os.Symlink("/bin/sh", spec.Executable); err != nil {
			t.Fatal(err)
		}
		unit := write(t, filepath.Join(dir, spec.Name), render(t, spec))
		verify := func(level string) string {
			cmd := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", "--"+string(scope), unit)
			// The machine's own units stay out of it, but for those that every service depends on.
			cmd.Env = []string{"SYSTEMD_LOG_LEVEL=" + level, "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_UNIT_PATH=" + dir}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			return string(out)
		}
		for _, target := range []string{"sysinit", "basic", "shutdown", "network-online"} {
			write(t, filepath.Join(dir, target+".target"), "[Unit]\nDefaultDependencies=no\n")
		}
		same(t, "the diagnostics", verify("info"), "")
		parsed := verify("debug")
		for _, want := range []string{
			"Environment: OPENALICE_HOME=" + awkwardHome + "\n",
			"Environment: OPENALICE_BIND_HOST=127.0.0.1\n", "RequiresMountsFor: " + awkwardHome + " ",
			"KillMode: process\n", "Restart: always\n", spec.Log + "\n",
		} {
			if !strings.Contains(parsed, want) {
				t.Errorf("systemd did not read %q:\n%s", want, parsed)
			}
		}
		same(t, "whether it names an account", strings.Contains(parsed, "User: ada"), scope == api.SystemService)
	})
}

// A -- in a path or a flag must not reach a comment, where it makes the XML malformed.
func TestAnotherParserReadsThePlistAndWeReadItsBinaryForm(t *testing.T) {
	eachScope(t, func(t *testing.T, scope api.ServiceScope) {
		const convert = `import json, plistlib, sys
job = plistlib.loads(sys.stdin.buffer.read())
open(sys.argv[1], "wb").write(plistlib.dumps(job, fmt=plistlib.FMT_BINARY))
json.dump(job, sys.stdout)`
		spec := specFor(api.Darwin, scope)
		spec.Executable, spec.Path = awkwardHome+"/program", filepath.Join(t.TempDir(), "binary.plist")
		cmd := exec.CommandContext(t.Context(), need.Program(t, "python3"), "-c", convert, spec.Path)
		cmd.Stdin, cmd.Stderr = strings.NewReader(render(t, spec)), os.Stderr
		out, err := cmd.Output()
		var theirs struct {
			ProgramArguments                   []string
			EnvironmentVariables               map[string]string
			KeepAlive                          map[string]bool
			AbandonProcessGroup, RunAtLoad     bool
			StandardOutPath, StandardErrorPath string
		}
		if err := errors.Join(err, json.Unmarshal(out, &theirs)); err != nil {
			t.Fatal(err)
		}
		same(t, "the arguments", theirs.ProgramArguments, spec.Definition().Args)
		same(t, "the home", theirs.EnvironmentVariables[EnvHome], awkwardHome)
		same(t, "KeepAlive", theirs.KeepAlive, map[string]bool{"SuccessfulExit": false})
		same(t, "the switches", theirs.AbandonProcessGroup && theirs.RunAtLoad, true)
		same(t, "a log that nobody named", theirs.StandardOutPath+theirs.StandardErrorPath, "")

		ours := Host{}.Read(spec.Service)
		same(t, "the binary form", []string{ours.Program, ours.Environ.Get(EnvHome), ours.Restart},
			[]string{spec.Executable, awkwardHome, "on-failure"})
	})
}

func TestRenderRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		says   string
		change func(*Spec)
	}{
		{"as root", func(s *Spec) { s.User = "root" }},
		{"as root", func(s *Spec) { s.User = "0" }},
		{"as root", func(s *Spec) { s.User = "00" }},
		{"as root", func(s *Spec) { s.User = " 0\t" }},
		{"as root", func(s *Spec) { s.User = "" }},
		{"not the name of an account", func(s *Spec) { s.User = "%u" }},
		{"not supported on Windows", func(s *Spec) { s.Platform = "windows" }},
		{"control character", func(s *Spec) { s.Home = "/a\nUser=root" }},
		{"not UTF-8", func(s *Spec) { s.Root = "/\xff" }},
		{"a quote or a backslash", func(s *Spec) { s.Executable = "/o'neil/program" }},
		{"ends in a space or a backslash", func(s *Spec) { s.Log = `/log\` }},
	} {
		spec := specFor(api.Linux, api.SystemService)
		c.change(&spec)
		if _, err := Render(spec); fault.CodeOf(err) != fault.CodeUsage || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, want %q", spec, err, c.says)
		}
	}
	ordinary := specFor(api.Linux, api.SystemService)
	ordinary.User = "alice0"
	same(t, "an account whose name ends in 0", parseUnit(ordinary.Service, nil, render(t, ordinary)).User, "alice0")
}

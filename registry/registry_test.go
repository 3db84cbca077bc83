package registry

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

func TestRoot(t *testing.T) {
	cwd := t.TempDir()
	t.Chdir(cwd)
	plain, xdg := "/home/ada/.config/openalice", "/xdg/openalice"
	if runtime.GOOS == "darwin" {
		plain = "/home/ada/Library/Application Support/OpenAlice/Supervisor"
		xdg = plain
	}
	for _, test := range []struct{ variable, value, want string }{
		{"OPENALICE_HOME", "/elsewhere", plain},
		{"XDG_CONFIG_HOME", "/xdg", xdg},
		{"OPENALICE_SUPERVISOR_HOME", "", plain},
		{"OPENALICE_SUPERVISOR_HOME", "~/sup/", "/home/ada/sup"},
		{"OPENALICE_SUPERVISOR_HOME", "sup", filepath.Join(cwd, "sup")},
	} {
		env := map[string]string{"HOME": "/home/ada/", test.variable: test.value}
		r, err := Open(func(name string) string { return env[name] })
		noError(t, err)
		equal(t, r.Root(), test.want)
		equal(t, r.ConfigPath(), test.want+"/config.json")
	}
	_, err := Open(func(string) string { return "relative" })
	equal(t, fault.CodeOf(err), fault.CodeConfig)
}

func TestPath(t *testing.T) {
	f := newFixture(t, "")
	for given, want := range map[string]string{"~": f.UserHome(), "~/a/../b/": "~/b", `~\b`: "~/b", "/a//é b/.": "/a/é b"} {
		got, err := f.Path(given)
		noError(t, err)
		equal(t, got, f.expand(want))
	}
	for _, given := range []string{"", "lab", "./lab", "~ada/lab", "/a\nb", "/a\x00", "/caf\xe9"} {
		_, err := f.Path(given)
		f.wantError(err, fault.CodeUsage, "the path")
	}
}

func TestIdentity(t *testing.T) {
	equal(t, ProjectID("/home/ada/.openalice"), "alice-project-d93872dd40c1142c21ba51ce")
	equal(t, ProjectID("/home/ada/.openalice/"), "alice-project-d93872dd40c1142c21ba51ce")
	equal(t, nameFromKey("my-lab_2"), "My Lab 2")
	for key, want := range map[string]bool{
		"a": true, "a-b_9": true, strings.Repeat("a", 32): true,
		"": false, "9a": false, "Lab": false, "a.b": false, "aéa": false, "a\n": false, strings.Repeat("a", 33): false,
	} {
		if ValidKey(key) != want {
			t.Errorf("ValidKey(%q) is not %v", key, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	candidates := []string{"box", "lab", "port", "status", "healthPath"}
	for word, want := range map[string]string{
		"lba": "lab", "prot": "port", "staus": "status", "HEALTHPATH": "healthPath", "health": "healthPath",
		"foo": "", "x": "", "": "", "elsewhere": "",
	} {
		equal(t, Suggest(word, candidates), want)
	}
}

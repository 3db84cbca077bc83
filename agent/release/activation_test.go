package release

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

// upgraded is an install whose pointer has just moved from release 1-old to 2-new.
func upgraded(t *testing.T, state string) Release {
	t.Helper()
	root := t.TempDir()
	for version, name := range map[string]string{"1": "1-old", "2": "2-new"} {
		write(t, root+"/cli/releases/"+name+"/bin/openalice", "")
		write(t, root+"/cli/releases/"+name+"/release.json", fmt.Sprintf(`{"version":%q,"contentIdentity":%q}`, version, name))
		write(t, provenance(root, name), fmt.Sprintf(`{"cliVersion":%q}`, version))
	}
	must(t, os.Symlink("releases/2-new", pointer(root)))
	write(t, root+"/cli/activation.json",
		`{"schemaVersion":1,"activeRelease":"2-new","previousRelease":"1-old","productVersion":"2","state":"`+state+`"}`)
	found, err := current(root)
	must(t, err)
	return found
}

func runningFrom(identity string) api.Status {
	return api.Status{Class: api.ClassRunning, Owner: &api.Owner{Surface: api.SurfaceCLI}, Provider: api.Provider{ContentIdentity: identity}}
}

func TestWhatIsPending(t *testing.T) {
	for _, test := range []struct {
		state  string
		status api.Status
		want   string
	}{
		{statePending, api.Status{Class: api.ClassAbsent}, "at the next start"},
		{statePending, runningFrom("1-old"), "after a restart"},
		{statePending, runningFrom("2-new"), "nothing"},
		{stateConfirmed, runningFrom("1-old"), "after a restart"},
		{stateConfirmed, api.Status{Class: api.ClassAbsent}, "nothing"},
	} {
		pending, err := upgraded(t, test.state).Pending(test.status)
		must(t, err)
		got := "nothing"
		if pending != nil {
			got = map[bool]string{true: "after a restart", false: "at the next start"}[pending.RestartRequired]
		}
		if got != test.want {
			t.Errorf("%s, with %+v: got %s, want %s", test.state, test.status.Provider, got, test.want)
		}
	}
}

func TestWhenAReleaseIsRolledBack(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(Release)
		want    string
	}{
		"it has never been ready":  {func(Release) {}, "1-old"},
		"only the old one has run": {func(r Release) { must(t, r.Confirm(runningFrom("1-old"))) }, "1-old"},
		"it has been ready":        {func(r Release) { must(t, r.Confirm(runningFrom("2-new"))) }, "2-new"},
		"the installer is running": {func(r Release) { write(t, r.Root+"/.cli-install.lock/pid", fmt.Sprint(os.Getpid())) }, "2-new"},
		"the old one is not whole": {func(r Release) { must(t, os.Remove(provenance(r.Root, "1-old"))) }, "2-new"},
	} {
		release := upgraded(t, statePending)
		test.arrange(release)
		_, _ = release.RollBack("EEARLYEXIT") // the pointer tells what came of it
		if target, _ := os.Readlink(pointer(release.Root)); target != "releases/"+test.want {
			t.Errorf("%s: the pointer is %s, want %s", name, target, test.want)
		}
	}
}

func TestAProjectStaysWithItsKindOfInstall(t *testing.T) {
	direct, prefix := upgraded(t, stateConfirmed), t.TempDir()
	write(t, prefix+"/bin/openalice", "")
	write(t, prefix+"/share/openalice/package.json", "")
	environ := proc.Environ{"OPENALICE_INSTALL_ROOT=" + direct.Root, "PATH=" + prefix + "/bin"}
	for lastAppDir, want := range map[string]string{"": MethodDirect, direct.AppDir(): MethodDirect, "/older/keg/share/openalice": "package"} {
		found, err := Find(environ, "", lastAppDir)
		if err != nil || found.Method != want {
			t.Errorf("after %q: got %s (%v), want %s", lastAppDir, found.Method, err, want)
		}
	}
}

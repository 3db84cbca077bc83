package service

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"alicectl/agent/api"
)

// bareHost is a machine with no programs.
func bareHost(t *testing.T) Host {
	root := t.TempDir()
	return Host{Platform: api.Linux, UID: os.Getuid(), Root: root, UserHome: root + "/ada", Environ: []string{"PATH=" + root + "/bin", "HOME=" + root}}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	// Were a script open for writing here, a parallel test's fork could hold it so, and running it would fail.
	write := exec.CommandContext(t.Context(), "/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, path)
	write.Stdin = strings.NewReader(content)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), write.Run()); err != nil {
		t.Fatal(err)
	}
}

func TestADetachedDefinitionIsReadAsItWasWritten(t *testing.T) {
	t.Parallel()
	host := bareHost(t)
	const odd = ` 100% "it's" $HOME\ #= `
	spec := Spec{
		Service: host.LocateDetached("id"), Executable: "/p" + odd, Home: "/h" + odd, Log: "/l" + odd, Project: "lab",
		User: "root", UserHome: "/u" + odd,
	}
	content, err := Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	put(t, spec.Path, content)
	d, found := host.Installed("id")
	want := spec.Definition()
	if !found || !d.Sealed || d.Service != spec.Service || d.Log != want.Log || !slices.Equal(d.Args, want.Args) ||
		!slices.Equal(d.Environ, want.Environ) || d.Environ.Get("HOME") != spec.UserHome {
		t.Fatalf("read %+v from\n%s", d, content)
	}
	put(t, spec.Path, content+"KillMode=mixed\n")
	if all, _ := host.Discover(); len(all) != 1 || all[0].Sealed || !strings.Contains(all[0].Invalid, "is not a Program") {
		t.Fatalf("after an edit: %+v", all)
	}
}

func TestAPathStaysTextInACrontab(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/plain", "/100%", `/a\%b\\c`, "/#1 it's", "/$(false) `false` \"x\";&", `%#\`} {
		word := cronWord(path)
		out, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", "printf '%s|' "+word).Output()
		if err != nil || string(out) != path+"|" || strings.ContainsAny(word, "%#") || strings.Contains(word, `\\`) {
			t.Errorf("%q is written %s, which a shell reads as %q (%v)", path, word, out, err)
		}
	}
}

func TestOnlyOurOwnLinesOfACrontabChange(t *testing.T) {
	t.Parallel()
	ours := cronLines("/s/openalice-1")
	block := strings.Join(ours, "\n") + "\n"
	for name, theirs := range map[string]string{
		"empty":           "",
		"odd bytes":       "MAILTO=\"\"\r\n\n\n  # caf\xe9\n0 3 * * *\tdate +\\%F  \n",
		"another service": strings.Join(cronLines("/s/openalice-12"), "\n") + "\n",
		"ours, edited":    strings.Replace(ours[1], "@reboot", "@reboot sleep 30;", 1) + "\n#" + ours[2] + "\n",
	} {
		added := withLines(theirs, ours)
		if added != theirs+block || withLines(added+"@daily later\n", ours) != added+"@daily later\n" || withoutLines(added, ours) != theirs {
			t.Errorf("%s became %q", name, added)
		}
	}
	if got := withLines("@daily no-newline", ours); got != "@daily no-newline\n"+block {
		t.Errorf("an unfinished line became %q", got)
	}
}

func TestACrontabIsNeverLostToAFailure(t *testing.T) {
	t.Parallel()
	const theirs, list, store = "@daily backup\n", `/bin/cat "$HOME/table"`, `/bin/cat >"$HOME/table"`
	const firstTime = `[ -e "$HOME/written" ] && exec ` + list + `; `
	for name, c := range map[string]struct {
		list, store string
		// failure is words of the error. kept says that the earlier lines are still in the table.
		failure string
		kept    bool
	}{
		"it works":          {list, store, "", true},
		"Vixie has none":    {firstTime + "echo 'no crontab for ada' >&2; exit 1", store, "", false},
		"BusyBox has none":  {firstTime + `echo "crontab: can't open 'ada': No such file or directory" >&2; exit 1`, store, "", false},
		"listing fails":     {`echo "crontab: can't open 'ada': Permission denied" >&2; exit 1`, store, "Permission denied", true},
		"listing is silent": {"exit 1", store, "no reason", true},
		"it is refused":     {list, "echo 'bad minute' >&2; exit 1", "bad minute", true},
		"it is dropped":     {list, "true", "did not keep", true},
		"the disk is full":  {list, `: >"$HOME/table"`, "earlier lines are saved in", false},
	} {
		host := bareHost(t)
		put(t, host.Root+"/table", theirs)
		put(t, host.Root+"/bin/crontab", "#!/bin/sh\nif [ $1 = -l ]; then "+c.list+"; else : >\"$HOME/written\"; "+c.store+"; fi\n")
		service := host.LocateDetached("id")
		put(t, service.Path, "")
		err := host.Manager(service).Enable(t.Context())
		table, _ := os.ReadFile(host.Root + "/table")
		if (err == nil) != (c.failure == "") || (err != nil && !strings.Contains(err.Error(), c.failure)) ||
			strings.HasPrefix(string(table), theirs) != c.kept || strings.Contains(string(table), "@reboot") != (err == nil) {
			t.Errorf("%s: %v, leaving %q", name, err, table)
		}
		copies, _ := filepath.Glob(host.programDir() + "/crontab.[0-9]*")
		if (len(copies) == 1) != (err != nil && !c.kept) {
			t.Errorf("%s: the saved copies are %q", name, copies)
		}
	}
}

func TestBusyBoxIsNeverGivenAnAtRebootLine(t *testing.T) {
	t.Parallel()
	for _, link := range []func(string, string) error{os.Symlink, os.Link} {
		host := bareHost(t)
		put(t, host.Root+"/bin/busybox", "")
		if err := link(host.Root+"/bin/busybox", host.Root+"/bin/crontab"); err != nil {
			t.Fatal(err)
		}
		table := withLines("", detached{host, host.LocateDetached("id")}.wantedLines())
		if strings.Contains(table, "@reboot") || !strings.Contains(table, "* * * * * ") {
			t.Errorf("its table is %q", table)
		}
	}
}

func TestAManagerThatIsOnlyFailingIsStillAManager(t *testing.T) {
	t.Parallel()
	const booted, template, failing = "/run/systemd/system/file", "/usr/lib/systemd/system/user@.service", "#!/bin/sh\nexit 1\n"
	running := "/run/user/" + strconv.Itoa(os.Getuid()) + "/systemd/private"
	for name, c := range map[string]struct {
		files        map[string]string
		has, stopped bool
	}{
		"Alpine":                     {nil, false, false},
		"a container with systemctl": {map[string]string{template: "x", "/bin/systemctl": failing}, false, false},
		"systemd with no user units": {map[string]string{booted: "", "/bin/systemctl": failing}, false, false},
		"masked":                     {map[string]string{booted: "", template: "x", "/etc/systemd/system/user@.service": ""}, false, false},
		"no login has started it":    {map[string]string{booted: "", template: "x", "/bin/systemctl": failing}, true, true},
		"it runs, and fails":         {map[string]string{booted: "", template: "x", running: "", "/bin/systemctl": failing}, true, false},
		"it answers":                 {map[string]string{"/bin/systemctl": "#!/bin/sh\necho LoadState=not-found\n"}, true, false},
	} {
		host := bareHost(t)
		for path, content := range c.files {
			put(t, host.Root+path, content)
		}
		if has, stopped := host.HasUserManager(t.Context()), host.UserManagerIsStopped(); has != c.has || stopped != c.stopped {
			t.Errorf("%s: it has a manager: %t; that is stopped: %t", name, has, stopped)
		}
	}
}

func TestTheManagerIsFoundWhateverTheLoginSays(t *testing.T) {
	t.Parallel()
	for _, given := range []string{"", "/run/user/of-another-account"} {
		host := bareHost(t)
		dir := host.Root + "/run/user/" + strconv.Itoa(host.UID)
		host.Environ = host.Environ.With("DIR", dir).With("DBUS_SESSION_BUS_ADDRESS", "unix:path=/another's")
		if given != "" {
			host.Environ = host.Environ.With(runtimeDirVariable, given)
		}
		put(t, host.Root+"/bin/systemctl", "#!/bin/sh\n[ \"$XDG_RUNTIME_DIR$DBUS_SESSION_BUS_ADDRESS\" = \"$DIR\" ] && echo LoadState=not-found\n")
		put(t, host.Root+"/bin/loginctl", "#!/bin/sh\n[ $2 = enable-linger ] && /bin/mkdir -p \"$DIR/systemd\"\n")
		manager := host.Manager(host.Locate("id", api.UserService))
		if manager.Reach(t.Context()) == nil {
			t.Fatal("a manager that is not running was reached")
		}
		if err := host.StartUserManager(t.Context()); err != nil {
			t.Fatalf("with %q: %v", given, err)
		}
		if command := manager.Command("start"); !strings.HasPrefix(command, runtimeDirVariable+"="+ShellLine(dir)+" systemctl --user") {
			t.Errorf("with %q, the user is told to run %s", given, command)
		}
	}
}

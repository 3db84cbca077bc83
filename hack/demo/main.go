// Command demo opens the workbench on throwaway SSH machines on loopback, and
// removes all that it made when the workbench is left. It runs the alicectl
// and the fakealice that are beside it, in a scratch home, and reads nothing
// of the user's own.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"alicectl/testenv/faketb"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := faketb.Run(func(tb *faketb.TB) { run(ctx, tb) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, tb *faketb.TB) {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		tb.Fatalf("the workbench needs a terminal; without one, try bin/alicectl up, and then status and down")
	}
	self, err := os.Executable()
	tb.Must(err)
	tb.Must(os.Setenv("ALICECTL_TEST_SSHD", "embedded"))
	user := testuser.New(tb, testuser.Programs(filepath.Dir(self)))
	user.ShieldServiceManagers()
	if git := need.Find("git"); git != "" { // the scratch user's PATH has only the system's programs
		user.Link(git, filepath.Join(user.Dir, "bin", "git"))
	}

	fmt.Println("Starting three SSH machines on loopback…")
	flaky := populate(ctx, tb, user)
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	dropOutEnded := make(chan struct{})
	go func() {
		defer close(dropOutEnded)
		dropOut(ctx, flaky)
	}()
	defer func() {
		cancel()
		<-dropOutEnded
	}()

	workbench := user.Command("alicectl")
	workbench.Env = slices.Concat(workbench.Env, terminalSettings(), []string{"BROWSER=" + browserScript(user)})
	workbench.Stdin, workbench.Stdout, workbench.Stderr = os.Stdin, os.Stdout, os.Stderr
	tb.Must(workbench.Start())
	defer context.AfterFunc(ctx, func() { _ = workbench.Process.Signal(syscall.SIGTERM) })()
	tb.Must(workbench.Wait())
	fmt.Println("Removing the machines and their projects.")
}

// terminalSettings are the user's variables that describe the terminal and the desktop.
func terminalSettings() []string {
	prefixes := []string{
		"TERM", "COLORTERM=", "LANG=", "LC_", "NO_COLOR=", "OPENALICE_TUI_",
		"DISPLAY=", "WAYLAND_DISPLAY=", "XAUTHORITY=", "DBUS_SESSION_BUS_ADDRESS=",
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// browserScript opens the user's own browser outside the scratch home, so that it has its profile and outlives the demo.
func browserScript(user *testuser.User) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	opener := "xdg-open"
	if chosen := os.Getenv("BROWSER"); chosen != "" {
		opener = chosen
	} else if runtime.GOOS == "darwin" {
		opener = "open"
	}
	script := "#!/bin/sh\nunset ALICECTL_TEST_SEAT TMPDIR\n"
	for _, name := range []string{"HOME", "USER", "PATH", "TMPDIR", "XDG_RUNTIME_DIR"} {
		if value, set := os.LookupEnv(name); set {
			script += "export " + name + "=" + quote(value) + "\n"
		}
	}
	path := filepath.Join(user.Dir, "browser")
	user.Write(path, script+"cd\nexec "+quote(opener)+" \"$@\"\n")
	return path
}

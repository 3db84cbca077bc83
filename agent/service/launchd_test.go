package service

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"alicectl/agent/api"
)

const launchctl = `#!/bin/sh
cd "$HOME"
case $1 in
print) [ -e loaded ] || exit 113; printf '%s = {\n\tpath = /a b.plist\n\tstate = running\n\tlast exit code = 1\n\tcoalition = {\n\t\tstate = active\n\t}\n}\n' "$2"; exit ;;
print-disabled) [ ! -e disabled ] || printf '\t\t"job" => disabled\n'; exit ;;
bootstrap) touch loaded ;;
bootout) rm loaded ;;
disable) touch disabled ;;
esac
echo "$*" >>orders
`

func TestLaunchdIsDrivenByWhatItHasLoaded(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	// Were the script open for writing here, a parallel test's fork could hold it so, and running it would fail.
	install := exec.CommandContext(ctx, "/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, dir+"/launchctl")
	install.Stdin = strings.NewReader(launchctl)
	if err := install.Run(); err != nil {
		t.Fatal(err)
	}
	host := Host{Platform: api.Darwin, UID: 501, Environ: []string{"HOME=" + dir, "PATH=" + dir + ":/usr/bin:/bin"}}
	manager := host.Manager(api.Service{Name: "job", Path: "/job.plist", Scope: api.UserService, Platform: api.Darwin})
	expect := func(want State, errs ...error) {
		t.Helper()
		got, err := manager.State(ctx)
		if err := cmp.Or(append(errs, err)...); err != nil {
			t.Fatal(err)
		}
		same(t, "the state", got, want)
	}
	expect(State{Enabled: true}, manager.Stop(ctx))
	expect(State{Path: "/a b.plist", Enabled: true, Active: true, LastExit: 1, Text: "running"},
		manager.Start(ctx), manager.Start(ctx), manager.Restart(ctx))
	expect(State{}, manager.Stop(ctx), manager.Disable(ctx))
	orders, _ := os.ReadFile(dir + "/orders")
	same(t, "the orders", string(orders),
		"bootstrap gui/501 /job.plist\nkickstart gui/501/job\nkickstart -k gui/501/job\nbootout gui/501/job\ndisable gui/501/job\n")
}

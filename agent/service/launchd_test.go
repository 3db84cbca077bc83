package service

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
)

// launchctl is written from its manual and from other people's published output. It was not recorded on a Mac.
const launchctl = `cd "$HOME"
case $1 in
print) [ -e loaded ] || exit 113; printf '%s = {\n\tpath = /a b.plist\n\tstate = running\n\tlast exit code = 1\n\tcoalition = {\n\t\tstate = active\n\t}\n}\n' "$2"; exit ;;
print-disabled) [ ! -e disabled ] || printf '\t\t"job" => disabled\n'; exit ;;
bootstrap) [ ! -e disabled ] || exit 5; touch loaded ;;
enable) rm disabled ;;
bootout) rm loaded ;;
disable) touch disabled ;;
esac
echo "$*" >>orders
`

func TestLaunchdIsDrivenByWhatItHasLoaded(t *testing.T) {
	t.Parallel()
	host, ctx := hostWith(t, api.Darwin, "launchctl", launchctl), t.Context()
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
	expect(State{Path: "/a b.plist", Enabled: true, Active: true, LastExit: 1, Text: "running"}, manager.Start(ctx))
	orders, _ := os.ReadFile(host.Root + "/orders")
	same(t, "the orders", string(orders),
		"bootstrap gui/501 /job.plist\nkickstart gui/501/job\nkickstart -k gui/501/job\nbootout gui/501/job\ndisable gui/501/job\n"+
			"enable gui/501/job\nbootstrap gui/501 /job.plist\n")
}

func TestAStopThatIsInProgressIsWaitedFor(t *testing.T) {
	t.Parallel()
	for status, fails := range map[string]bool{"36": false, "3": false, "113": false, "5": true} {
		host := hostWith(t, api.Darwin, "launchctl", strings.Replace(launchctl, "rm loaded", "rm loaded; exit "+status, 1))
		manager := host.Manager(api.Service{Name: "job", Path: "/job.plist", Scope: api.UserService, Platform: api.Darwin})
		if err := cmp.Or(manager.Start(t.Context()), manager.Stop(t.Context())); (err != nil) != fails {
			t.Errorf("with status %s from bootout: %v", status, err)
		}
	}
}

package relay

import (
	"context"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// openLimit is how long an opener has to fail. One that runs longer is the browser itself.
const openLimit = time.Second

// OpenDashboard shows the dashboard in a browser, and if it can in one that finds the projects' addresses too.
func (r *Relay) OpenDashboard(ctx context.Context, environ []string) error {
	opener, _ := r.opener(ctx, environ, "dashboard.localhost") // the dashboard's own address needs no name
	return openBrowser(ctx, environ, opener, r.Access.LauncherURL())
}

// opener is the command that shows a page of host: the program that BROWSER names, or else the desktop's.
// With an error, it is the desktop's, which will not find that host.
func (r *Relay) opener(ctx context.Context, environ []string, host string) ([]string, error) {
	switch chosen := api.Getenv(environ, "BROWSER"); {
	case chosen != "":
		return []string{chosen}, nil
	case runtime.GOOS != api.Darwin:
		return []string{"xdg-open"}, nil
	case r.plainHost:
		return []string{"open"}, nil
	default:
		return thisMac(environ).opener(ctx, host)
	}
}

// openBrowser shows an address. Other users can read that, so it must hold no secret.
func openBrowser(ctx context.Context, environ, opener []string, address string) error {
	// The browser is the user's, and outlives both ctx and our terminal's Ctrl+C.
	command := exec.CommandContext(context.WithoutCancel(ctx), opener[0], slices.Concat(opener[1:], []string{address})...)
	command.Env, command.SysProcAttr = environ, &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- command.Run() }() // ends with the opener
	select {
	case err := <-ended:
		if err != nil {
			return fault.Wrap(err, "cannot open a browser with %s", opener[0]).WithHint("open the address yourself, or set BROWSER")
		}
	case <-time.After(openLimit):
	case <-ctx.Done():
	}
	return nil
}

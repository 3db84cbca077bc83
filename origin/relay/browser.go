package relay

import (
	"context"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api/fault"
)

// openLimit is how long an opener has to fail. One that runs longer is the browser itself.
const openLimit = time.Second

// OpenBrowser shows an address with the program that BROWSER names, or else the
// desktop's. Other users can read the address, so it must hold no secret.
func OpenBrowser(ctx context.Context, environ []string, address string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	for _, entry := range slices.Backward(environ) {
		if chosen, found := strings.CutPrefix(entry, "BROWSER="); found && chosen != "" {
			opener = chosen
			break
		}
	}
	// The browser is the user's, and outlives both ctx and our terminal's Ctrl+C.
	command := exec.CommandContext(context.WithoutCancel(ctx), opener, address)
	command.Env, command.SysProcAttr = environ, &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- command.Run() }() // ends with the opener
	select {
	case err := <-ended:
		if err != nil {
			return fault.Wrap(err, "cannot open a browser with %s", opener).WithHint("open the address yourself, or set BROWSER")
		}
	case <-time.After(openLimit):
	case <-ctx.Done():
	}
	return nil
}

package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/guardian"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/probe/health"
)

const hintSlow = "if it is only slow, give it longer with --wait"

// errNotReady says why a Runtime that is still running has not become ready. environ is its Guardian's.
func errNotReady(ctx context.Context, wait time.Duration, status api.Status, environ proc.Environ) *fault.Error {
	why, hint := cmp.Or(status.Detail, "it is "+cmp.Or(health.State(status.Class).Word(), "not answering")), hintSlow
	if port := status.Endpoints.WebPort(); port != 0 && status.Provider.Kind == api.ProviderCommand {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		switch code := probe.StatusOf(probe.URL(ctx, status.Endpoints.Web+environ.Get(guardian.EnvHealthPath))); {
		case code >= http.StatusInternalServerError:
			hint = "the program answers with an error of its own; " + hintSlow
		case code != 0:
			hint = "set healthPath to a path that answers with a success, and asks for no login"
		case ctx.Err() != nil:
		case probe.Answers(ctx, netip.AddrPortFrom(probe.Loopback4(), uint16(port))):
			hint = "the program must answer plain HTTP on that port"
		case probe.Answers(ctx, netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port))):
			why = fmt.Sprintf("it listens on [::1]:%d only", port)
			hint = "make the command listen on 127.0.0.1; to many programs, localhost means ::1"
		case !strings.Contains(environ.Get(guardian.EnvCommand), "{port}"):
			hint = fmt.Sprintf("nothing listens on port %d, which the command must take from {port} or OPENALICE_WEB_PORT; %s", port, hintSlow)
		}
	}
	return fault.Errorf(fault.CodeTimedOut, "the Runtime was not ready within %s, and was stopped (%s)", wait, why).WithHint("%s", hint)
}

package transport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/transport/sshconfig"
)

// maxHops ends a ProxyJump that leads back to itself.
const maxHops = 10

// path is the hosts on the way to a machine: the nearest first, the machine last.
type path []*sshconfig.Host

func (p path) last() *sshconfig.Host { return p[len(p)-1] }
func (p path) jumps() path           { return p[:len(p)-1] }

// server identifies the sshd at the end. One address means different machines behind different proxies.
func (p path) server() string {
	var name strings.Builder
	for _, host := range p {
		fmt.Fprintf(&name, "%q %s;", host.ProxyCommand, endpointOf(host).address())
	}
	return name.String()
}

// users identifies the login at the end on its server, whatever its alias.
func (p path) users() string {
	var names strings.Builder
	for _, host := range p {
		fmt.Fprintf(&names, "%q;", host.User)
	}
	return names.String()
}

// isDirect reports whether this computer itself connects to the end.
func (p path) isDirect() bool { return len(p) == 1 && p.last().ProxyCommand == "" }

// account identifies the login at the end, with all that could make its host key or identity differ.
func (p path) account() string {
	name := p.server()
	for _, host := range p {
		name += fmt.Sprintf("%q %q;", host.User, host.Query.Host)
	}
	return name
}

func (p path) route(transport string) Route {
	route := Route{Transport: transport, Endpoint: endpointOf(p.last())}
	for _, hop := range p.jumps() {
		route.Hops = append(route.Hops, endpointOf(hop))
	}
	return route
}

// resolvePath resolves a target and each jump host on the way to it.
func (d *Dialer) resolvePath(ctx context.Context, target Target) (path, error) {
	query, err := sshconfig.ParseDestination(target.Destination)
	if err != nil {
		return nil, err
	}
	if target.Port < 0 || target.Port > 65535 {
		return nil, fault.Errorf(fault.CodeSSHConfig, "%d is not a port", target.Port).WithHint("give a port from 1 to 65535")
	}
	if d.resolver.Environ.SSH() == "" {
		d.warnNoSSH.Do(func() {
			d.notice("install OpenSSH's client so that the whole configuration applies",
				"there is no ssh on the PATH, so only the plain parts of the SSH configuration are read")
		})
	}
	ctx, cancel := context.WithTimeoutCause(ctx, d.timing.Connect,
		fault.Errorf(fault.CodeSSHConfig, "ssh did not resolve %s within %v", query.Host, d.timing.Connect).
			WithHint("look for a Match exec command that hangs"))
	defer cancel()

	// As with ssh, a host's own proxy counts only if no earlier hop of a ProxyJump leads to it.
	var hosts path
	for pending := []sshconfig.Query{query.With(target.Port, target.IdentityFile)}; len(pending) > 0; {
		if len(hosts) > maxHops {
			return nil, fault.Errorf(fault.CodeSSHConfig, "the route to %s has over %d jump hosts", query.Host, maxHops).
				WithHint("a ProxyJump probably applies to the jump host itself; give that host ProxyJump none")
		}
		host, err := d.resolver.Resolve(ctx, pending[len(pending)-1])
		if err != nil {
			return nil, err
		}
		if pending = pending[:len(pending)-1]; len(pending) == 0 {
			pending = host.Jumps
		} else {
			host.ProxyCommand = ""
		}
		hosts = append(hosts, host)
	}
	slices.Reverse(hosts)
	return hosts, nil
}

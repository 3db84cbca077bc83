package transport

import (
	"net/netip"
	"strings"
)

const (
	hintUnattended = "load an authorized key into ssh-agent, or run status for this machine alone on a terminal, " +
		"with --keep 10m so that commands which cannot ask use that login"
	hintKeyOrPassword = "check the user name, and that one of those keys is in its authorized_keys; " +
		"a password is asked for only by a command for this machine alone, on a terminal"
	hintPassword   = "check the user name and the password"
	hintBanned     = "several logins there have just failed, so the server may have banned this address; fail2ban does for 10 minutes"
	hintTurnedAway = "sshd does this for up to 10 minutes after failed logins from one address, " +
		"and while too many logins are under way; wait, and try again"
	hintLocalNetwork = "macOS says this when it keeps a program off the local network: allow your terminal in " +
		"System Settings > Privacy & Security > Local Network; if it is allowed already, check that the machine is up"
)

// turnedAway is what sshd sends in place of its greeting. The second form is that of older releases.
func turnedAway(text string) string {
	return find(text, `(Not allowed at this time|Exceeded MaxStartups)`)
}

// unreachableHint fits a failure to connect, in the words of Go, ssh or a jump host. It is "" for words that it does not know.
func unreachableHint(cause string) string {
	switch cause = strings.ToLower(cause); {
	case containsAny(cause, "temporary failure in name resolution", "server misbehaving", "name could not be looked up"):
		return "the name server does not answer; check this computer's network"
	case containsAny(cause, "no such host", "could not resolve hostname", "name or service not known", "no address associated"):
		return "check the spelling of the host name, and any VPN that provides it"
	case strings.Contains(cause, "connection refused"):
		return "nothing accepts connections on that port; check the port, and that sshd runs"
	case strings.Contains(cause, "network is unreachable"):
		return "there is no route to that network; check the connection, and any VPN"
	case containsAny(cause, "no route to host", "host is down", "timed out", "i/o timeout"):
		return "check the address, that the machine is up, and that its firewall lets SSH in"
	case containsAny(cause, "permission denied", "operation not permitted"):
		return "a firewall or a sandbox on the connecting side forbids the connection"
	case containsAny(cause, "cannot assign requested address", "can't assign requested address"):
		return "check BindAddress and AddressFamily in the SSH configuration"
	case strings.Contains(cause, strings.ToLower(jumpRefused)):
		return "the jump host gave no reason; check that it reaches that address, and allows forwarding"
	default:
		return ""
	}
}

// mayBeLocalNetworkPrivacy reports whether a failure to connect straight to host is what macOS makes of a program that
// lacks the Local Network permission. A name may stand for a local address.
func mayBeLocalNetworkPrivacy(platform, host, cause string) bool {
	address, err := netip.ParseAddr(host)
	mayBeLocal := err != nil || address.IsPrivate() || address.IsLinkLocalUnicast() || (address.Is6() && !address.IsLoopback())
	return platform == "darwin" && mayBeLocal && strings.Contains(strings.ToLower(cause), "no route to host")
}

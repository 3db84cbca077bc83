package transport

import (
	"cmp"
	"regexp"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

// The ssh program ends with 255 whatever went wrong, so its words are the only
// way to a code. They are not translated, and have held for many releases.

// diagnose explains an ssh that ended before it had logged in.
func diagnose(path path, said string) error {
	host, at := path.last(), endpointOf(path.last())
	// What follows only says that a proxy's pipe has closed.
	cause, _, _ := strings.Cut(said, "kex_exchange_identification")
	if refusal := recogniseRefusal(host, said); refusal != nil {
		return refusal
	}
	switch {
	case strings.Contains(said, "timed out") && host.ConnectTimeout > 0:
		return timedOut(at, host.ConnectTimeout)
	case containsAny(said, "Bad configuration option", "bad configuration options", "Bad owner or permissions"):
		return fault.Errorf(fault.CodeSSHConfig, "ssh refuses its configuration: %s", Excerpt(said)).
			WithHint("correct it until `ssh %s` works", host.Query.Host)
	case len(path) > 1 && strings.Contains(said, "administratively prohibited"):
		return jumpProhibited(endpointOf(path.jumps().last()), at)
	case containsAny(said, "ssh: connect to host", "Could not resolve hostname", "open failed", jumpRefused):
		return unreachable(at, cause)
	case host.ProxyCommand != "":
		return proxyFailure(host, said)
	case !strings.Contains(said, "timed out") && containsAny(said, "Connection closed", "Connection reset"):
		return dropped(at, said)
	default:
		return fault.Errorf(fault.CodeSSHUnavailable, "ssh could not connect to %s: %s", at.address(), cmp.Or(Excerpt(said), "it gave no reason")).
			WithHint("`ssh -v %s` shows how far it gets", host.Query.Host)
	}
}

// recogniseRefusal finds a verdict on a host key or a login, or returns nil.
func recogniseRefusal(host *sshconfig.Host, said string) error {
	switch {
	case containsAny(said, "REVOKED HOST KEY", "revoked by file"):
		place := find(said, `revoked by file (.+)`)
		if known, err := hostkey.Load(host); place == "" && err == nil {
			place = strings.Join(known.Revocations(), " or ")
		}
		return hostkey.Revoked(cmp.Or(find(said, `host key for (\S+) is marked`), host.HostName), cmp.Or(place, "a line of known_hosts"))
	case containsAny(said, "HOST IDENTIFICATION HAS CHANGED", "POSSIBLE DNS SPOOFING"):
		return hostkey.Changed(
			cmp.Or(find(said, `[Hh]ost key for (\S+) has changed`), host.HostName),
			find(said, fingerprintPattern),
			cmp.Or(find(said, `Offending \S+ key in (.+)`), "known_hosts"))
	case strings.Contains(said, "Host key verification failed"):
		return unknownHostKey(host, said)
	case strings.Contains(said, "please try again") && strings.Contains(said, "Permission denied ("):
		return refused(endpointOf(host), "the password or answer was not accepted").WithHint(hintPassword)
	case containsAny(said, "Permission denied (", "Too many authentication failures"):
		return tooManyKeys(refused(endpointOf(host), Excerpt(said)))
	default:
		return nil
	}
}

const fingerprintPattern = `(SHA256:[A-Za-z0-9+/]+|MD5:[0-9a-f:]+)`

func unknownHostKey(host *sshconfig.Host, said string) error {
	name := cmp.Or(find(said, `authenticity of host '([^ ']+)`), find(said, `is known for (\S+)`), host.HostName)
	return hostkey.Unknown(name, find(said, fingerprintPattern))
}

// find returns a pattern's first group, or "".
func find(text, pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return Excerpt(match[1])
	}
	return ""
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

package transport

import (
	"cmp"
	"regexp"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

// The ssh program exits 255 whatever went wrong, so an error code can only come from its messages. They are not translated,
// and have been stable for many releases.

// greetingFunction is where ssh reads the server's greeting. Its messages are asked for, since only they show how far a
// login came, and what a server sent in place of a greeting.
const greetingFunction = "kex_exchange_identification"

// stageOf reads ssh's messages. They do not tell the key exchange from authentication.
func stageOf(output string) stage {
	switch {
	case strings.Contains(output, "Remote protocol version"):
		return stageAuthenticating
	case strings.Contains(output, "Local version string"):
		return stageConnected
	default:
		return stageNone
	}
}

// withoutTrace leaves of ssh's messages those that it would have printed anyway.
func withoutTrace(output string) string {
	output = regexp.MustCompile(`(?m)^debug\d: kex\.c:.*\n?`).ReplaceAllString(output, "")
	return regexp.MustCompile(`kex\.c:`+greetingFunction+`\(\):\d+ \([^)]*\)`).ReplaceAllString(output, greetingFunction)
}

// diagnose explains an ssh that ended before it had logged in.
func diagnose(path path, output string) error {
	host, at := path.last(), endpointOf(path.last())
	reached, words := stageOf(output), turnedAway(output)
	output = withoutTrace(output)
	// What follows only says that a proxy's pipe has closed.
	cause, _, _ := strings.Cut(output, greetingFunction)
	if refusal := recogniseRefusal(host, output); refusal != nil {
		return refusal
	}
	switch {
	case words != "" && reached < stageGreeted:
		return dropped(at, reached, "it says "+words)
	case strings.Contains(output, "timed out") && host.ConnectTimeout > 0:
		return timedOut(at, host.ConnectTimeout)
	case containsAny(output, "Bad configuration option", "bad configuration options", "Bad owner or permissions"):
		return fault.Errorf(fault.CodeSSHConfig, "ssh refuses its configuration: %s", Excerpt(output)).
			WithHint("correct it until `ssh %s` works", host.Query.Host)
	case len(path) > 1 && strings.Contains(output, "administratively prohibited"):
		return jumpProhibited(endpointOf(path.jumps().last()), at)
	case containsAny(output, "ssh: connect to host", "Could not resolve hostname", "open failed", jumpRefused):
		return unreachableOn(path, cause)
	case strings.Contains(output, "Unable to negotiate"):
		return fault.Errorf(fault.CodeSSHUnavailable, "%s %w: %s", at.address(), errNoAlgorithm, Excerpt(output)).
			WithHint("allow one that it offers in the SSH configuration")
	case reached >= stageGreeted && strings.TrimSpace(output) == "": // ssh is too quiet to say so
		return dropped(at, reached, "it closed the connection")
	case host.ProxyCommand != "":
		return proxyFailure(host, output)
	case !strings.Contains(output, "timed out") && containsAny(output, "Connection closed", "Connection reset"):
		return dropped(at, reached, output)
	default:
		return fault.Errorf(fault.CodeSSHUnavailable, "ssh could not connect to %s: %s",
			at.address(), cmp.Or(Excerpt(output), "it gave no reason")).
			WithHint("`ssh -v %s` shows how far it gets", host.Query.Host)
	}
}

// recogniseRefusal finds a verdict on a host key or a login, or returns nil.
func recogniseRefusal(host *sshconfig.Host, output string) error {
	switch {
	case containsAny(output, "REVOKED HOST KEY", "revoked by file"):
		location := find(output, `revoked by file (.+)`)
		if known, err := hostkey.Load(host); location == "" && err == nil {
			location = strings.Join(known.Revocations(), " or ")
		}
		return hostkey.Revoked(cmp.Or(find(output, `host key for (\S+) is marked`), host.HostName),
			cmp.Or(location, "a line of known_hosts"))
	case containsAny(output, "HOST IDENTIFICATION HAS CHANGED", "POSSIBLE DNS SPOOFING"):
		return hostkey.Changed(
			cmp.Or(find(output, `[Hh]ost key for (\S+) has changed`), host.HostName),
			find(output, fingerprintPattern),
			cmp.Or(find(output, `Offending \S+ key in (.+)`), "known_hosts"))
	case strings.Contains(output, "Host key verification failed"):
		return unknownHostKey(host, output)
	case strings.Contains(output, "please try again") && strings.Contains(output, "Permission denied ("):
		return refused(endpointOf(host), "the password or answer was not accepted").WithHint(hintPassword)
	case containsAny(output, "Permission denied (", "Too many authentication failures"):
		return tooManyKeys(refused(endpointOf(host), Excerpt(output)))
	default:
		return nil
	}
}

const fingerprintPattern = `(SHA256:[A-Za-z0-9+/]+|MD5:[0-9a-f:]+)`

func unknownHostKey(host *sshconfig.Host, output string) error {
	name := cmp.Or(find(output, `authenticity of host '([^ ']+)`), find(output, `is known for (\S+)`), host.HostName)
	return hostkey.Unknown(name, find(output, fingerprintPattern))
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

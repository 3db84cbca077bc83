package transport

import (
	"strings"
	"testing"
)

func TestTheHintFitsWhyAHostCannotBeReached(t *testing.T) {
	for cause, want := range map[string]string{
		"no such host": "spelling",
		"ssh: Could not resolve hostname pi: nodename nor servname provided, or not known": "spelling",
		"ssh: Could not resolve hostname pi: Temporary failure in name resolution":         "name server",
		"the name could not be looked up: i/o timeout":                                     "name server",
		"connection refused": "sshd runs",
		"ssh: connect to host 10.0.0.2 port 22: Network is unreachable": "no route to that network",
		"no route to host":        "machine is up",
		"operation not permitted": "forbids",
		"something new":           "",
	} {
		if got := unreachableHint(cause); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("for %q the hint is %q", cause, got)
		}
	}
}

func TestLocalNetworkPrivacy(t *testing.T) {
	const fromSSH = "ssh: connect to host 192.168.1.20 port 22: No route to host"
	for _, c := range []struct {
		platform, host, cause string
		want                  bool
	}{
		{"darwin", "192.168.1.20", fromSSH, true},
		{"darwin", "pi.local", "no route to host", true},
		{"darwin", "fe80::1%en0", "no route to host", true},
		{"darwin", "203.0.113.7", "no route to host", false},
		{"darwin", "100.64.0.7", "no route to host", false},
		{"darwin", "192.168.1.20", "connection refused", false},
		{"linux", "192.168.1.20", fromSSH, false},
	} {
		if got := mayBeLocalNetworkPrivacy(c.platform, c.host, c.cause); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func TestExcerptKeepsTheCause(t *testing.T) {
	var stderr tail
	_, _ = stderr.Write([]byte("bash: warning: setlocale: LC_ALL: cannot change locale (de_DE.UTF-8)\nwelcome\nfatal error: out of memory\n"))
	_, _ = stderr.Write([]byte(strings.Repeat("runtime.throw({0x1, 0x2})\n\truntime/panic.go:1\n", 1000) + "the end\n"))
	got := Excerpt(stderr.String())
	if !strings.HasPrefix(got, "fatal error: out of memory ... ") || !strings.HasSuffix(got, "the end") || len(got) > maxExcerpt+5 {
		t.Errorf("the excerpt is %q", got)
	}
	if got := Excerpt("perl: warning: Setting locale failed.\n\tLANG = \"de_DE\"\nno room"); got != "no room" {
		t.Errorf("the excerpt is %q", got)
	}
}

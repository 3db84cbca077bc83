package link

import (
	"strings"
	"testing"
)

func TestTheHintFitsWhyNoAgentStarted(t *testing.T) {
	for _, c := range []struct {
		outcome      outcome
		status       int
		output, hint string
	}{
		{outcomeStarting, 2, "fatal error: failed to reserve page summary memory\n\nruntime stack:", "ulimit -v"},
		{outcomeStarting, 2, "runtime: failed to create new OS thread (have 2 already; errno=11)", "ulimit -u"},
		{outcomeStarting, 126, "sh: 1: exec: /a: Exec format error", "32-bit"},
		{outcomeStarting, 126, "sh: 1: exec: /a: Permission denied", "security policy"},
		{outcomeStarting, 1, "error: something else", ""},
		{outcomeUnwritable, 1, "mkdir: cannot create directory '/a': Disk quota exceeded", "make room"},
		{outcomeUnwritable, 1, "mkdir: can't create directory '/a': Read-only file system", "can be written to"},
		{outcomeUnwritable, 1, "mkdir: /a: Input/output error", ""},
		{outcomeDamaged, 1, "sh: 1: sha256sum: not found", "install sha256sum"},
		{outcomeDamaged, 1, "", "check the disk"},
		{"", 1, "WARNING: Your password has expired.\nPassword change required but no TTY available.", "change the password"},
		{"", 1, "This account is currently not available.", "nologin"},
		{"", 142, `Please login as the user "ubuntu" rather than the user "root".`, "the user that it names"},
		{"", 254, "bash: fork: retry: Resource temporarily unavailable", "ulimit -u"},
	} {
		got := explainExit(report{outcome: c.outcome, path: "/a"}, c.status, "", c.output).Hint
		if !strings.Contains(got, c.hint) || (c.hint == "") != (got == "") {
			t.Errorf("for %q the hint is %q", c.output, got)
		}
	}
}

package transport

import (
	"strings"
	"testing"

	"alicectl/agent/api/fault"
	"alicectl/transport/sshconfig"
)

// FuzzDiagnose checks that whatever ssh and a server's banner say gives a short
// error with a code, and that none of it can hide a changed host key.
func FuzzDiagnose(f *testing.F) {
	f.Add("ada@box: Permission denied (publickey).\r\n")
	f.Add("Offending RSA key in /k:3\nHost key for box has changed\nSHA256:abc\nHost key verification failed.")
	f.Add("ssh: connect to host box port 22: Connection timed out\x1b[2J")
	f.Fuzz(func(t *testing.T, output string) {
		to := path{&sshconfig.Host{HostName: "box.test", Port: 22}}
		failure := fault.AsError(diagnose(to, output+strings.Repeat("x", 5000)))
		if failure.Code == fault.CodeFailed || len(failure.Message) > 4096 || strings.Contains(failure.Message, "\n") {
			t.Fatalf("%q gave %s: %q", output, failure.Code, failure.Message)
		}
		if err := diagnose(to,
			output+"\n@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\n"+output); fault.CodeOf(err) != fault.CodeHostKeyChanged {
			t.Fatalf("amid %q, a changed key gave %s", output, fault.CodeOf(err))
		}
	})
}

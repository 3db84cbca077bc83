package audit

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

// FuzzDropIn checks that no drop-in hides a key that the audit does not know, or gets a variable's value or a control character into a finding.
func FuzzDropIn(f *testing.F) {
	for _, lines := range []string{
		hardening, "BindPaths=-/a:/srv:rbind\nTemporaryFileSystem=/:ro\nNoExecPaths=/\nRuntimeDirectory=a:b", "ExecReload=-a\nExecReload=''",
		"MemoryMax=1.5G\nRestartSec=1min 5s\nSystemCallFilter=~@ipc:EPERM\n[Unit]\nStartLimitBurst=2", "StandardOutput=append:%h/\x1b\nUser=",
	} {
		f.Add(lines, uint8(252), true)
		f.Add(lines, uint8(0), false)
	}
	const secret = "S3CRET"
	f.Fuzz(func(t *testing.T, lines string, version uint8, isUsers bool) {
		if strings.Contains(lines, secret) {
			return
		}
		scope := api.SystemService
		if isUsers {
			scope = api.UserService
		}
		doubted := false
		for _, found := range judged(t, scope, int(version), "Environment=KEY="+secret+" HTTPS_PROXY="+secret+"\nNoSuchKey=1\n"+lines) {
			text := found.Summary + found.Hint
			if strings.Contains(text, secret) || text != api.Printable(text) {
				t.Fatalf("%q gives %q", lines, text)
			}
			doubted = doubted || (strings.HasPrefix(found.Summary, "NoSuchKey,") && found.doubts&crash != 0)
		}
		if !doubted {
			t.Fatalf("%q hides an unknown key", lines)
		}
	})
}

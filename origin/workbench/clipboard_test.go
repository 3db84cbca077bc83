package workbench_test

import (
	"testing"

	"alicectl/origin/workbench"
)

func TestAMacsTerminalCopiesByPbcopyOrSaysThatItCannot(t *testing.T) {
	u := newUser(t)
	u.Write(u.Dir+"/bin/pbcopy", "#!/bin/sh\n[ ! -e \"$HOME/broken\" ] && cat >\"$HOME/clipboard\"\n")
	u.Must("up", "--port", u.FreePort())
	s := u.openWorkbench(workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home", "TERM_PROGRAM=Apple_Terminal")
	s.Await(".localhost")
	u.Contains(s.Press("y"), "Copied the address")
	u.Contains(u.Read(u.Home+"/clipboard"), "http://", ".localhost:")
	u.Write(u.Home+"/broken", "")
	u.Contains(s.Press("y"), "Not copied")
}

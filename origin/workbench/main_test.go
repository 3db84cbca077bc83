package workbench_test

import (
	"os"
	"strings"
	"testing"

	"alicectl/origin/workbench"
	"alicectl/testenv/testuser"
	"alicectl/testenv/tuidriver"
)

var programs testuser.Programs //nolint:gochecknoglobals // built once, before any test

func TestMain(m *testing.M) {
	if os.Getenv(workbench.PanicVariable) != "" { // the panic test's child needs no programs
		os.Exit(m.Run())
	}
	os.Exit(testuser.Main(&programs, m.Run))
}

type user struct {
	*testuser.User
	t *testing.T
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	return user{User: testuser.New(t, programs), t: t}
}

func (u user) openWorkbench(launch workbench.Launch, environ ...string) tuidriver.Driver {
	u.t.Helper()
	return tuidriver.Open(u.t, u.User, launch, environ...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func headerOf(screen string) string {
	header, _, _ := strings.Cut(screen, "\n")
	return header
}

func footerOf(screen string) string {
	lines := strings.Split(strings.TrimSuffix(screen, "\n"), "\n")
	return lines[len(lines)-1]
}

package e2e

import (
	"os"
	"strings"
	"testing"

	"alicectl/testenv/testuser"
)

var programs testuser.Programs //nolint:gochecknoglobals // built once, before any test

func TestMain(m *testing.M) { os.Exit(testuser.Main(&programs, m.Run)) }

// user is a test user with the helpers that the tests of this package add.
type user struct {
	*testuser.User
	t *testing.T
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	return user{User: testuser.New(t, programs), t: t}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func words(line string) []string { return strings.Fields(line) }

func (u user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

package faketb

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
)

func TestAFailureEndsThePlayAndEveryCleanupStillRuns(t *testing.T) {
	var order []string
	var dir string
	err := Run(func(s *TB) {
		dir = s.TempDir()
		s.Cleanup(func() { order = append(order, "first") })
		s.Cleanup(func() { s.Must(fs.ErrPermission) })
		s.Cleanup(func() { order = append(order, "last") })
		s.Must(fs.ErrClosed)
		order = append(order, "after the failure")
	})
	if !errors.Is(err, fs.ErrClosed) || !errors.Is(err, fs.ErrPermission) || !slices.Equal(order, []string{"last", "first"}) {
		t.Errorf("got %v, after %q", err, order)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the temporary directory is left: %v", err)
	}
}

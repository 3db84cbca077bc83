package proc

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// FuzzProcessName checks that no name which a process gives itself, the one
// part of its stat file that it chooses, shifts the fields that identify it.
func FuzzProcessName(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("only Linux describes a process in text")
	}
	for _, name := range []string{"node", "a) Z 1 1 1 (", ") X", "a\nb", "(("} {
		f.Add(name)
	}
	const file, longest = "/proc/self/comm", 15
	before, _ := Find(os.Getpid())
	f.Cleanup(func() { _ = os.WriteFile(file, []byte(before.Name), 0) })
	f.Fuzz(func(t *testing.T, name string) {
		if name, _, _ = strings.Cut(name[:min(len(name), longest)], "\x00"); name == "" {
			return
		}
		if err := os.WriteFile(file, []byte(name), 0); err != nil {
			t.Fatal(err)
		}
		got, found := Find(os.Getpid())
		if !found || got.Name != name || got.Parent != os.Getppid() || got.Group != syscall.Getpgrp() ||
			got.birth != before.birth || got.Suspended {
			t.Fatalf("named %q it is %+v, and was %+v", name, got, before)
		}
	})
}

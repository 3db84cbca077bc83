package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

func TestAProgramThatDoesNotRunHasTheHintOfItsCause(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"#!/bin/sh\nulimit -c 0; kill -ILL $$":                     "processor",
		"#!/bin/sh\necho \"version GLIBC_2.38 not found\"; exit 1": "system is too old",
		"#!/bin/sh\nkill -KILL $$":                                 "memory",
		"#!/no/loader":                                             "is missing",
		"#!/bin/sh\nexit 3":                                        "",
	} {
		dir := t.TempDir()
		program := filepath.Join(dir, "openalice")
		if err := os.WriteFile(program, []byte(script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		err := Store{Root: dir}.try(t.Context(), program, dir)
		if err == nil {
			t.Fatalf("%q runs", script)
		}
		cause, found := strings.CutPrefix(fault.AsError(err).Hint, "nothing was installed")
		if !found || !strings.Contains(cause, want) || (want == "") != (cause == "") {
			t.Errorf("%q: %+v", script, fault.AsError(err))
		}
	}
}

package fault_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api/fault"
)

func TestAnErrnoIsExplained(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir+"/no/home")
	plain, program := filepath.Join(dir, "plain"), filepath.Join(dir, "program")
	for path, mode := range map[string]fs.FileMode{plain: 0o400, program: 0o700} {
		if err := os.WriteFile(path, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	script := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		return path
	}
	on := func(operation, path string, errno syscall.Errno) error {
		return &fs.PathError{Op: operation, Path: path, Err: errno}
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{on("mkdir", dir+"/no", syscall.EACCES), "home directory, " + dir + "/no/home, does not exist"},
		{on("open", dir+"/no/home/file", syscall.ENOENT), "does not exist"},
		{on("open", plain, syscall.EACCES), "has mode 0400"},
		{fault.Wrap(on("write", plain, syscall.EDQUOT), "saving"), "quota"},
		{fault.Errorf(fault.CodeConfig, "%w", on("open", plain, syscall.EROFS)).WithContentHint("fix the file"), "read-only"},
		{fault.Errorf(fault.CodeConfig, "it is not JSON").WithContentHint("fix the file"), "fix the file"},
		{fault.AsError(on("write", plain, syscall.ENOSPC)).WithHint("its own"), "its own"},
		{on("fork/exec", program, syscall.ENOENT), "C library"},
		{on("fork/exec", script("python", "#! /no/python -u\n"), syscall.ENOENT), `"/no/python", is missing`},
		{on("fork/exec", script("windows", "#!/bin/sh\r\n"), syscall.ENOENT), "line endings"},
		{on("fork/exec", script("sound", "#!/bin/sh\n"), syscall.ENOENT), "working directory"},
		{on("fork/exec", script("bare", "echo hello\n"), syscall.ENOEXEC), "#!/bin/sh"},
		{on("fork/exec", script("foreign", "\x7fELF\x02\x00"), syscall.ENOEXEC), "another kind of machine"},
		{on("fork/exec", t.TempDir(), syscall.EACCES), "is a directory"},
		{on("fork/exec", program, syscall.EACCES), "noexec"},
		{on("fork/exec", plain, syscall.EACCES), "chmod +x"},
		{on("fork/exec", program, syscall.EAGAIN), "ulimit -u"},
		{&net.OpError{Op: "listen", Net: "tcp4", Err: os.NewSyscallError("bind", syscall.EACCES)}, "below 1024"},
	} {
		got := fault.Explain(c.err)
		if !strings.Contains(got.Message+"; "+got.Hint, c.want) || got.Code != fault.CodeOf(c.err) {
			t.Errorf("%v gives %s: %s; %s", c.err, got.Code, got.Message, got.Hint)
		}
	}
	for _, unknown := range []error{on("open", program, syscall.EACCES), on("fork/exec", dir+"/gone", syscall.ENOENT)} {
		if hint := fault.Explain(unknown).Hint; hint != "" {
			t.Errorf("%v has the hint %q", unknown, hint)
		}
	}
}

func TestTheFoldersThatMacOSKeepsPrivate(t *testing.T) {
	for path, want := range map[string]bool{
		"/Users/ada/Documents": true, "/Users/ada/desktop/lab": true, "/Users/ada/Library/Mobile Documents/lab": true, "/Volumes/disk/lab": true,
		"/Users/ada/.openalice": false, "/Users/ada/Documents-old": false, "/Users/ada/lab/Documents": false,
	} {
		if fault.IsPrivateOnMac("darwin", path) != want || fault.IsPrivateOnMac("linux", path) {
			t.Errorf("%s: want %t, and only on macOS", path, want)
		}
	}
}

func TestShortenKeepsTheCause(t *testing.T) {
	stack := slices.Repeat([]string{"    at load (node:internal/errors:12:3)", "runtime.gopanic({0x1, 0x2})"}, 40)
	for _, cause := range []string{
		"fatal error: failed to reserve page summary memory", "panic: no port", "runtime/cgo: pthread_create failed",
		"Error: listen EADDRINUSE", "[uta] TypeError: x is undefined", "Error [ERR_MODULE_NOT_FOUND]: no such package",
		"FATAL ERROR: Reached heap limit", `{"level":"error","msg":"no key"}`, "src/a.ts:3: error: no such name",
	} {
		got := fault.Shorten(slices.Concat([]string{"starting", cause}, stack, []string{"the end"}), 15)
		if len(got) > 15 || got[0] != cause || got[1] != fault.Gap || got[len(got)-1] != "the end" {
			t.Errorf("after %q it is %q", cause, got)
		}
	}
	if got := fault.Shorten(stack, 15); !slices.Equal(got, stack[len(stack)-15:]) {
		t.Errorf("with no cause it is %q", got)
	}
	many := slices.Concat([]string{"Error: 1", "Error: 2", "Error: 3", "Error: 4", "Error: 5"}, stack)
	if got := fault.Shorten(many, 15); len(got) != 15 || !slices.Equal(got[:3], []string{"Error: 1", "Error: 4", "Error: 5"}) {
		t.Errorf("with many it is %q", got)
	}
}

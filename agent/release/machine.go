package release

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/probe"
	"alicectl/registry/file"
)

const (
	// spareBytes are left free by an install, since a Runtime on the same disk stops when it cannot write.
	spareBytes = 100 << 20
	// tryLimit bounds the first run of a program. macOS scans one before it runs.
	tryLimit = time.Minute
)

// Platform is this machine's, in OpenAlice's words.
func Platform() string {
	return runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
}

// Tools are the programs that a native release needs on its PATH.
func Tools() []string { return []string{"git", "bash"} }

// checkMachine says why no release can be installed or run here.
func (s Store) checkMachine() error {
	if err := checkSystem(Platform(), os.DirFS("/")); err != nil {
		return err
	}
	for _, tool := range Tools() {
		if len(s.Environ.Programs(tool)) == 0 {
			return fault.Errorf(api.CodePlatform, "OpenAlice needs %s, which is neither on PATH nor on the login shell's", tool).
				WithHint("install %s with the system's package manager, or name its directory", tool).
				Try(fault.OnMachine("config", "set", "path", "DIRECTORY", "--defaults"))
		}
	}
	if !filepath.IsAbs(s.Root) {
		return fault.Errorf(fault.CodeUsage, "the install root %s is not an absolute path", s.Root).
			WithHint("correct or unset %s and %s", envRoot, envDir)
	}
	dir := nearestExisting(s.path("releases"))
	if err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK); err != nil {
		return fault.Wrap(err, "no release can be put in %s", dir).
			WithHint("make it a directory that this account can write to, or set %s on the machine", envDir)
	}
	return nil
}

// checkSystem looks for the loader that a release's program names, in the machine's root directory.
func checkSystem(platform string, root fs.FS) error {
	if !api.IsReleasePlatform(platform) {
		return fault.Errorf(api.CodePlatform, "OpenAlice has no release for %s", platform)
	}
	loader := map[string]string{"linux-x64": "lib64/ld-linux-x86-64.so.2", "linux-arm64": "lib/ld-linux-aarch64.so.1"}[platform]
	if loader == "" {
		return nil
	}
	_, loaderErr := fs.Stat(root, loader)
	_, alpineErr := fs.Stat(root, "etc/alpine-release") // there the loader is only gcompat's stand-in
	musl, _ := fs.Glob(root, "lib/ld-musl-*")           // the pattern is valid
	const hint = "use a system with glibc, such as Debian, Ubuntu or Fedora"
	switch {
	case len(musl) > 0 && (loaderErr != nil || alpineErr == nil):
		return fault.Errorf(api.CodePlatform, "the system's C library is musl, and OpenAlice's releases need glibc").WithHint(hint)
	case loaderErr != nil:
		return fault.Errorf(api.CodePlatform, "OpenAlice's releases need glibc, and the system has no /%s", loader).WithHint(hint)
	}
	return nil
}

func nearestExisting(path string) string {
	for !file.Exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// checkRoom fails unless the disk can take that many more bytes.
func (s Store) checkRoom(bytes int64) error {
	dir := nearestExisting(s.path("staging"))
	space, err := home.Home{Dir: dir}.Space()
	if err != nil {
		return fault.Wrap(err, "the free space of %s cannot be measured", dir)
	}
	free := int64(space.Bytes)
	if needed := bytes + spareBytes; free < needed {
		return fault.Errorf(api.CodeNoSpace, "the release needs %d MiB in %s, and %d MiB are free", needed>>20+1, s.Root, free>>20).
			WithHint("make room, and run the same command again")
	}
	return nil
}

// try runs a program for its version, which is the only sure test that this processor and this system can run it.
// The program gets scratch for its home and none of the user's variables, so that it can touch no project.
func (s Store) try(ctx context.Context, program, scratch string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, tryLimit, errors.New("it did not answer in a minute"))
	defer cancel()
	var output []byte
	var failure error
	err := probe.Until(ctx, func() bool {
		cmd := exec.CommandContext(ctx, program, "--version")
		cmd.Env = []string{"PATH=" + s.Environ.Get("PATH"), "HOME=" + scratch, "TMPDIR=" + scratch, "OPENALICE_NO_UPDATE_CHECK=1"}
		cmd.Dir, cmd.WaitDelay = scratch, time.Second
		output, failure = cmd.CombinedOutput()
		// A child that another goroutine is starting may have the new file open for a moment.
		return !errors.Is(failure, syscall.ETXTBSY)
	})
	if failure == nil {
		return err
	}
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return ctx.Err()
	}
	refusal := fault.Errorf(api.CodePlatform, "the release's program does not run on this machine: %v", cmp.Or(context.Cause(ctx), failure))
	if said := strings.TrimSpace(string(output)); said != "" {
		lines := strings.Split(said[:min(len(said), 2000)], "\n")
		refusal.Log = lines[:min(len(lines), 10)]
	}
	if errors.Is(failure, fs.ErrPermission) {
		return refusal.WithHint("%s may be mounted noexec; set %s on the machine to a directory that allows programs", s.Root, envDir)
	}
	cause := "the machine may be overloaded"
	if ctx.Err() == nil {
		cause = runHint(failure, string(output))
	}
	return refusal.WithHint("%s", strings.TrimSuffix("nothing was installed; "+cause, "; "))
}

// runHint fits the way in which a release's program has failed. It is "" for a cause that is not known here.
func runHint(failure error, output string) string {
	exit, ran := errors.AsType[*exec.ExitError](failure)
	if !ran {
		return fault.Explain(failure).Hint
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	switch {
	case status.Signal() == syscall.SIGILL:
		return "the processor is too old for this release, or a virtual machine hides some of its instructions"
	case strings.Contains(output, "GLIBC_"), strings.Contains(output, "Symbol not found"):
		return "the system is too old for this release"
	case status.Signal() == syscall.SIGKILL:
		return "the system killed it, as it does for lack of memory"
	case strings.Contains(strings.ToLower(output), "out of memory"):
		return "the machine is out of memory, or the account's ulimit -v is too low"
	default:
		return ""
	}
}

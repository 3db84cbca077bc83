package provider

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
)

// guardianScript is OpenAlice's Guardian, relative to a checkout or bundle.
const guardianScript = "scripts/guardian/prod.mjs"

// Manifest is the part of a checkout's package.json that matters here.
type Manifest struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Scripts struct {
		BuildServer string `json:"build:server"`
	} `json:"scripts"`
}

// ReadManifest reads the package.json in dir.
func ReadManifest(dir string) (Manifest, error) {
	var manifest Manifest
	data, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if err != nil {
		return manifest, err
	}
	return manifest, json.Unmarshal(data, &manifest)
}

// findCheckout is the OpenAlice checkout or bundle that holds the directory from.
func findCheckout(from string) (string, error) {
	if _, err := os.Stat(from); err != nil {
		return "", fault.Errorf(fault.CodeNoRuntime, "the OpenAlice directory cannot be used: %w", err).
			WithContentHint("it must be on the project's machine; --app-dir names another")
	}
	for dir := from; ; dir = filepath.Dir(dir) {
		if manifest, err := ReadManifest(dir); err == nil && manifest.Name == "open-alice" && manifest.Scripts.BuildServer != "" {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fault.Errorf(fault.CodeNoRuntime, "%s is not in an OpenAlice checkout", from).
				WithHint("a checkout has a package.json named open-alice at its top")
		}
	}
}

// CheckCheckout fails unless dir is in an OpenAlice checkout or bundle, built or not.
func CheckCheckout(dir string) error {
	_, err := findCheckout(dir)
	return err
}

// MissingFiles lists what a checkout lacks before it can be started.
func MissingFiles(root string) []string {
	var missing []string
	for _, name := range []string{
		guardianScript, "dist/main.js", "ui/dist/index.html", "services/uta/dist/uta.js",
		"services/connector/dist/connector.cjs", "packages/guardian-runtime/dist/index.js", "node_modules",
	} {
		if _, err := os.Stat(filepath.Join(root, name)); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

// Preparation says when the project's prepare setting is run.
type Preparation struct {
	Rebuild bool
	Skip    bool
}

// ensureBuilt runs the prepare setting if the checkout needs it. We know no other way to build one.
func (p Preparation) ensureBuilt(ctx context.Context, root, prepare string, environ proc.Environ, watch api.Watcher) error {
	notBuilt := CheckBuilt(root)
	switch {
	case notBuilt == nil && !p.Rebuild:
		return nil
	case notBuilt != nil && p.Skip:
		return fault.Errorf(fault.CodeNoRuntime, "%w", notBuilt).WithHint("--skip-prepare forbids building it")
	case notBuilt != nil && prepare == "":
		return notBuilt
	case prepare == "":
		return fault.Errorf(fault.CodeNoRuntime, "--rebuild runs the prepare setting, and this project has none").Try(setPrepare())
	}
	if err := runPrepare(ctx, root, prepare, environ, watch); err != nil {
		return err
	}
	if err := CheckBuilt(root); err != nil {
		return fault.Errorf(fault.CodeNoRuntime, "%w", err).WithHint("the prepare setting ran, and did not make these files")
	}
	return nil
}

func setPrepare() fault.Action { return fault.OnProject("config", "set", "prepare", "COMMAND") }

// ErrNotBuilt is in the chain of the error for a checkout that lacks built files.
var ErrNotBuilt = errors.New("not built")

// CheckBuilt fails if a checkout lacks any file that it needs to start.
func CheckBuilt(root string) error {
	missing := MissingFiles(root)
	if len(missing) == 0 {
		return nil
	}
	return fault.Errorf(fault.CodeNoRuntime, "OpenAlice in %s is %w: it lacks %s", root, ErrNotBuilt, strings.Join(missing, ", ")).
		WithHint("build it, or set the command that does").Try(setPrepare())
}

func runPrepare(ctx context.Context, dir, command string, environ proc.Environ, watch api.Watcher) error {
	const shownLines, keptLines = 20, 2000
	watch.Stage("running the prepare setting in %s", dir)
	ctx, cancel := context.WithTimeout(ctx, api.PrepareLimit)
	defer cancel()
	var last []string
	output := logs.NewLines(Secrets(environ), func(line string) {
		last = append(last[max(len(last)-keptLines+1, 0):], line)
		watch.Output(line)
	})
	cmd := detachedCommand(ctx, environ, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	err := cmd.Run()
	output.Close()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	failure := fault.Errorf(fault.CodeStart, "the prepare setting failed: %w", err)
	if ctx.Err() != nil {
		failure = fault.Wrap(ctx.Err(), "the prepare setting did not finish")
	}
	failure.Log = fault.Shorten(last, shownLines)
	return failure
}

// detachedCommand is a command out of reach of the terminal, whose whole process group ends with ctx.
func detachedCommand(ctx context.Context, environ proc.Environ, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = environ
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = toolLimit
	return cmd
}

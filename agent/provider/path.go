package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/registry"
)

// toolLimit bounds the login shell, and Node when it is asked its version.
const toolLimit = 5 * time.Second

// MinimumNode is the oldest Node that OpenAlice runs on.
const MinimumNode = "22.19.0"

// WithRuntimePath gives environ the PATH that a Runtime gets: the path setting,
// then our own, then the login shell's, which alone has what version managers
// add and a command over SSH therefore lacks.
func WithRuntimePath(environ proc.Environ, setting, loginPath string) proc.Environ {
	return environ.With("PATH", joinPaths(setting, environ.Get("PATH"), loginPath))
}

func (r Request) withRuntimePath(environ proc.Environ) proc.Environ {
	return WithRuntimePath(environ, r.Launch.Path.Value, r.LoginPath())
}

// WithSettingPath is WithRuntimePath without asking the login shell.
func WithSettingPath(environ proc.Environ, setting string) proc.Environ {
	return environ.With("PATH", joinPaths(setting, environ.Get("PATH")))
}

func joinPaths(lists ...string) string {
	var dirs []string
	for _, dir := range filepath.SplitList(strings.Join(lists, ":")) {
		if dir != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

// LoginPath is the PATH of an interactive login shell, or "" if it does not tell.
func LoginPath(ctx context.Context, environ proc.Environ) string {
	const marker = "ALICECTL-PATH="
	shell := environ.Get("SHELL")
	if !filepath.IsAbs(shell) {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
	defer cancel()
	cmd := detachedCommand(ctx, environ, shell, "-i", "-c", `/bin/sh -c 'echo "`+marker+`$PATH"'`)
	cmd.Args[0] = "-" + filepath.Base(shell) // unlike -l, this makes every shell a login shell
	out, _ := cmd.Output()
	_, rest, _ := strings.Cut(string(out), marker)
	path, _, _ := strings.Cut(rest, "\n")
	return path
}

// Node is a Node program and the version that it reports.
type Node struct {
	Path    string
	Version string
}

// FindNode is the node setting if there is one, and otherwise the first Node
// that is new enough: the preferred one, then those on PATH.
func FindNode(ctx context.Context, setting registry.Value[string], preferred string, environ proc.Environ) (Node, error) {
	candidates := environ.Programs("node")
	switch {
	case setting.Value != "":
		candidates = []string{setting.Value}
	case proc.IsProgram(preferred):
		candidates = append([]string{preferred}, slices.DeleteFunc(candidates, func(path string) bool { return path == preferred })...)
	}
	var refused []string
	for _, path := range candidates {
		version, err := nodeVersion(ctx, path, environ)
		switch {
		case err != nil:
			refused = append(refused, fmt.Sprintf("%s does not run (%v)", path, err))
		case slices.Compare(versionNumbers(version), versionNumbers(MinimumNode)) < 0:
			refused = append(refused, fmt.Sprintf("%s is %.40s", path, version))
		default:
			return Node{Path: path, Version: version}, nil
		}
	}
	found := strings.Join(refused, "; ")
	if setting.Value != "" {
		found += ", and is set by " + setting.Origin
	} else if found == "" {
		found = "none is on PATH, nor on the login shell's"
	}
	return Node{}, fault.Errorf(fault.CodeNoRuntime, "OpenAlice needs Node %s or later: %s", MinimumNode, found).
		Try(fault.OnProject("config", "set", "node", "PATH"))
}

func nodeVersion(ctx context.Context, path string, environ proc.Environ) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
	defer cancel()
	out, err := detachedCommand(ctx, environ, path, "--version").Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && len(exit.Stderr) > 0 { // as when it needs a newer glibc
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		return "", fmt.Errorf("%w: %.300s", err, Secrets(environ).Redact(cmp.Or(fault.FirstCause(lines), lines[0])))
	}
	return strings.TrimPrefix(strings.TrimSpace(string(out)), "v"), err
}

func versionNumbers(version string) []int {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // what is not a version counts as 0
	return []int{major, minor, patch}
}

package testuser

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"alicectl/agent/api"
)

// Identity is the content identity of the programs that Build makes.
const Identity = "00000000000000a1"

// Programs is a directory that holds alicectl, alice-agent and fakealice, built from this checkout, and a stand-in for crontab.
type Programs string

// Build makes the programs in a new directory.
func Build(ctx context.Context) (Programs, error) {
	dir, err := os.MkdirTemp("", "alicectl-programs")
	if err != nil {
		return "", err
	}
	if err := BuildAs(ctx, dir, Identity, "alicectl/cmd/alicectl", "alicectl/cmd/alice-agent", "alicectl/testenv/fakealice"); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return Programs(dir), errors.Join(writeCrontab(Programs(dir)), linkUploadedAgent(Programs(dir)))
}

// uploadedDir is the directory among the programs that holds what a first login leaves on a machine.
const uploadedDir = "uploaded"

func linkUploadedAgent(p Programs) error {
	agent, err := os.ReadFile(p.Path("alice-agent"))
	if err != nil {
		return err
	}
	dir := filepath.Join(p.Path(uploadedDir), ".local/share/alicectl/agents")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Link(p.Path("alice-agent"), filepath.Join(dir, fmt.Sprintf("%s%x", api.AgentFilePrefix, sha256.Sum256(agent))))
}

// BuildAs builds packages into dir under a content identity, with the race detector if this test
// has it, and with coverage counters under `make cover`.
func BuildAs(ctx context.Context, dir, identity string, packages ...string) error {
	args := []string{"build", "-buildvcs=false", "-ldflags", "-s -w -X main.identity=" + identity, "-o", dir + "/"}
	if info, _ := debug.ReadBuildInfo(); info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if coverDir() != "" {
		args = append(args, "-cover", "-covermode=atomic", "-coverpkg=alicectl/...")
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, packages...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// Path is one of the programs.
func (p Programs) Path(name string) string { return filepath.Join(string(p), name) }

// Main is a TestMain that builds the programs into *programs for the length of run.
func Main(programs *Programs, run func() int) int {
	var err error
	if *programs, err = Build(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(string(*programs)) //nolint:errcheck // it is only a temporary directory
	return run()
}

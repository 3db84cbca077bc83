package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// listPackages prints a line for each package that a pattern names.
func listPackages(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %q: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func under(path string, roots ...string) bool {
	for _, root := range roots {
		if path == root || strings.HasPrefix(path, root+"/") {
			return true
		}
	}
	return false
}

// mayImport holds the layering: surfaces, origin, transport, agent, and below them the protocol.
func mayImport(from, to string) bool {
	switch {
	case under(from, "testenv", "hack"):
		return true
	case under(to, "testenv", "hack", "cmd"):
		return false
	case under(from, "cmd"), under(to, "agent/api") && from != "agent/api/fault":
		return true
	case under(to, "probe/nss", "probe/tempdir"):
		return !under(from, "agent/api")
	case from == "origin/mcp" && to == "origin/op": // it only reads
		return false
	case under(from, "origin/cli", "origin/workbench", "origin/relay", "origin/mcp"):
		return under(to, "origin", "registry", "probe") && !under(to, "origin/link", "origin/linkpool", "origin/linkmaster")
	case under(from, "origin"):
		return under(to, "origin", "transport", "registry", "probe")
	case under(from, "agent/api"):
		return false
	case under(from, "agent"):
		return under(to, "agent", "registry", "probe")
	default:
		return under(to, strings.Split(from, "/")[0])
	}
}

func TestImportsRunDownward(t *testing.T) {
	t.Parallel()
	for _, line := range listPackages(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "alicectl/...") {
		paths := strings.Fields(line)
		for _, path := range paths[1:] {
			if to, ours := strings.CutPrefix(path, "alicectl/"); ours && !mayImport(strings.TrimPrefix(paths[0], "alicectl/"), to) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestTheAgentHasNoSSHTerminalOrMCPLibrary(t *testing.T) {
	t.Parallel()
	for _, path := range listPackages(t, "-deps", "alicectl/cmd/alice-agent") {
		if under(path, "golang.org/x/crypto/ssh", "golang.org/x/term", "github.com/pkg/sftp", "github.com/kevinburke",
			"github.com/gdamore", "github.com/rivo", "github.com/modelcontextprotocol", "alicectl/origin", "alicectl/transport") {
			t.Errorf("the agent links %s", path)
		}
	}
}

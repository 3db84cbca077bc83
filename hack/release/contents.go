package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

const (
	programPath = "bin/alicectl"
	agentDir    = "libexec/alicectl"
	// Nothing goes in share/alicectl: under ~/.local, uploaded agents and services live there.
	docDir = "share/doc/alicectl"
	// checksumsPath is also the list of what to uninstall.
	checksumsPath = docDir + "/SHA256SUMS"
)

// file is one member of a package, with a path relative to the prefix.
type packageFile struct {
	path    string
	mode    fs.FileMode
	content []byte
}

// contents is the package around one build of alicectl. The program follows
// its agents, so that one started during an upgrade finds none older than itself.
func contents(ctx context.Context, program string) ([]packageFile, error) {
	var files []packageFile
	for _, shell := range []struct{ name, path string }{
		{"bash", "share/bash-completion/completions/alicectl"},
		{"fish", "share/fish/vendor_completions.d/alicectl.fish"},
		{"zsh", "share/zsh/site-functions/_alicectl"},
	} {
		script, err := exec.CommandContext(ctx, programPath, "completion", shell.name).Output()
		if err != nil {
			return nil, fmt.Errorf("%s completion %s: %w", programPath, shell.name, err)
		}
		files = append(files, packageFile{shell.path, 0o644, script})
	}

	type copied struct {
		from, to string
		mode     fs.FileMode
	}
	var copies []copied
	// The patterns are valid, and leave out an editor's backups.
	pages, _ := fs.Glob(os.DirFS("."), "docs/[a-z]*.*[a-z]")
	nested, _ := fs.Glob(os.DirFS("."), "docs/[a-z]*/[0-9a-z]*.md")
	for _, page := range slices.Concat(pages, nested, []string{"README.md", "CHANGELOG.md"}) {
		copies = append(copies, copied{page, path.Join(docDir, page), 0o644})
	}
	for _, platform := range []string{"darwin-amd64", "darwin-arm64", "linux-amd64", "linux-arm64"} {
		copies = append(copies, copied{"bin/alice-agent-" + platform, agentDir + "/alice-agent-" + platform, 0o755})
	}
	for _, one := range append(copies, copied{program, programPath, 0o755}) {
		content, err := os.ReadFile(one.from)
		if err != nil {
			return nil, err
		}
		files = append(files, packageFile{one.to, one.mode, content})
	}
	return append(files, packageFile{checksumsPath, 0o644, checksums(files)}), nil
}

// checksums is what `sha256sum -c` and `shasum -c` read.
func checksums(files []packageFile) []byte {
	var lines []byte
	for _, f := range files {
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(f.content), f.path)
	}
	return lines
}

// listed is the paths that checksums wrote.
func listed(checksums []byte) []string {
	var paths []string
	for line := range strings.Lines(string(checksums)) {
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		paths = append(paths, name)
	}
	return paths
}

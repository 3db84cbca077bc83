package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api"
	"alicectl/testenv/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterCheckout moves to a checkout whose programs are built. They are scripts, and its files have that age and mode.
func enterCheckout(t *testing.T, age time.Duration, mode fs.FileMode) {
	t.Helper()
	t.Chdir(t.TempDir())
	const program = "#!/bin/sh\necho \"$*\"\n"
	files := []packageFile{
		{programPath, mode, []byte(program)}, {programPath + "-linux-arm64", mode, []byte(program)},
		{"README.md", mode, nil}, {"CHANGELOG.md", mode, nil}, {"docs/guide.md", mode, nil}, {"docs/guide.md~", mode, nil},
		{"docs/.DS_Store", mode, nil}, {"docs/recipes/3am.md", mode, nil}, {"docs/recipes/3am.md~", mode, nil},
	}
	for _, platform := range strings.Fields("linux-amd64 linux-arm64 darwin-amd64 darwin-arm64") {
		files = append(files, packageFile{"bin/alice-agent-" + platform, mode, []byte(platform)})
	}
	must(t, write(".", files))
	for _, f := range files {
		must(t, os.Chtimes(f.path, time.Time{}, time.Now().Add(-age)))
	}
}

// tree is the content of each file under root.
func tree(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(root, path))
			files[path] = string(content)
			return err
		}
		return err
	}))
	return files
}

func shell(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), need.Program(t, args[0]), args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
}

func TestArchivesDependOnContentAlone(t *testing.T) {
	var made []map[string]string
	for i, mode := range []fs.FileMode{0o700, 0o775} {
		enterCheckout(t, time.Duration(i)*time.Hour, mode)
		must(t, run(t.Context(), []string{"dist", "linux-arm64"}))
		made = append(made, tree(t, distDir))
	}
	if len(made[0]) != 2 || !cmp.Equal(made[0], made[1]) {
		t.Fatalf("the checksums are\n%s%s", made[0]["SHA256SUMS"], made[1]["SHA256SUMS"])
	}
}

func TestAnArchiveHoldsWhatInstallWrites(t *testing.T) {
	enterCheckout(t, 0, 0o700)
	staged, unpacked := t.TempDir(), t.TempDir()
	must(t, run(t.Context(), []string{"install", "-prefix", "/my tools", "-destdir", staged}))
	must(t, run(t.Context(), []string{"dist", "linux-arm64"}))
	shell(t, distDir, "tar", "-xzf", "alicectl-"+api.Release+"-linux-arm64.tar.gz", "--strip-components=1", "-C", unpacked)

	files := tree(t, unpacked)
	if diff := cmp.Diff(tree(t, staged+"/my tools"), files); diff != "" {
		t.Fatal(diff)
	}
	if len(files) != 13 || files[agentDir+"/alice-agent-darwin-arm64"] != "darwin-arm64" ||
		files["share/zsh/site-functions/_alicectl"] != "completion zsh\n" {
		t.Fatalf("want a program, four agents, three completions, four pages and the checksums, got %q", files)
	}
	shell(t, unpacked, filepath.Join(unpacked, programPath))
	need.Program(t, "sha256sum")
	shell(t, unpacked, "sha256sum", "-c", checksumsPath)
	shell(t, distDir, "sha256sum", "-c", "SHA256SUMS")
}

func TestUpgradingAndUninstallingTouchOnlyThePackage(t *testing.T) {
	enterCheckout(t, 0, 0o700)
	home := t.TempDir()
	t.Setenv("HOME", home)
	root := filepath.Join(home, ".local")
	must(t,
		write(root,
			[]packageFile{{"bin/other", 0o700, nil}, {"share/alicectl/services/copy", 0o700, nil}, {docDir + "/notes", 0o600, nil}}))
	before := tree(t, root)

	must(t, run(t.Context(), []string{"install", "-prefix", "~/.local"}))
	running, err := os.Open(filepath.Join(root, agentDir, "alice-agent-linux-amd64"))
	must(t, err)
	defer running.Close()
	must(t, os.WriteFile("bin/alice-agent-linux-amd64", []byte("newer"), 0o700))
	must(t, os.Rename("docs/guide.md", "docs/walk.md"))
	must(t, run(t.Context(), []string{"install", "-prefix", root}))

	if old, _ := io.ReadAll(running); !bytes.Equal(old, []byte("linux-amd64")) {
		t.Errorf("the upgrade wrote into the agent that was in use: %q", old)
	}
	if _, err := os.Stat(filepath.Join(root, docDir, "docs/guide.md")); !errors.Is(err, fs.ErrNotExist) {
		t.Error("a page of the earlier package is left")
	}
	must(t, run(t.Context(), []string{"uninstall", "-prefix", root}))
	if diff := cmp.Diff(before, tree(t, root)); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	enterCheckout(t, 0, 0o700)
	must(t, os.Remove("bin/alice-agent-darwin-arm64"))
	empty, damaged := t.TempDir(), t.TempDir()
	must(t, write(damaged, []packageFile{{checksumsPath, 0o600, []byte("00  ../other\n")}}))
	for want, args := range map[string][]string{
		"alice-agent-darwin-arm64": {"install", "-prefix", empty},
		"absolute":                 {"install", "-prefix", ""},
		"not installed":            {"uninstall", "-prefix", empty},
		"line 1":                   {"uninstall", "-prefix", damaged},
	} {
		if err := run(t.Context(), args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", args, want, err)
		}
	}
	if left := tree(t, empty); len(left) > 0 {
		t.Errorf("a refused install left %q", left)
	}
}

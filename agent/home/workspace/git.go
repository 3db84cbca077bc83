package workspace

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

// gitLimit bounds one run of git.
const gitLimit = time.Minute

// git runs in a repository without the user's own configuration and variables,
// whose hooks, signing or GIT_DIR could make it wait, fail or write elsewhere.
func (s Store) git(ctx context.Context, dir string, args ...string) (string, error) {
	programs := s.environ.Programs("git")
	if len(programs) == 0 {
		return "", fault.Errorf(api.CodeGit, "a Workspace is a git repository, and git is not on the Runtime's PATH").
			WithHint("install git on the project's machine")
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, programs[0], append([]string{
		"-c", "user.name=alicectl", "-c", "user.email=alicectl@localhost", "-c", "init.defaultBranch=main",
		"-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "maintenance.auto=false", "--no-optional-locks",
	}, args...)...)
	cmd.Dir, cmd.WaitDelay = dir, 10*time.Second
	cmd.Env = append(slices.DeleteFunc(slices.Clone(s.environ), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_EXEC_PATH=")
	}), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fault.Errorf(api.CodeGit, "git %s failed in %s: %s", args[0], dir,
			cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return string(out), nil
}

func (s Store) makeRepository(ctx context.Context, dir, tag string, metadata Metadata) error {
	readme := strings.TrimSpace("# "+cmp.Or(metadata.DisplayName, tag)+"\n\n"+metadata.Description) + "\n"
	if err := file.Write(filepath.Join(dir, "README.md"), []byte(readme)); err != nil {
		return err
	}
	if metadata != (Metadata{}) {
		if err := statefile.WriteJSON(metadataFile(dir), MaxMetadataSize, metadata); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="}, {"add", "--all", "--force"},
		{"commit", "--quiet", "--message", "Create Workspace " + tag},
	} {
		if _, err := s.git(ctx, dir, args...); err != nil {
			return err
		}
	}
	// Git does not sync what it has just written, and the catalog is about to list it.
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return file.Sync(path)
	})
}

// dirtyFiles are the uncommitted paths, each after its status. They are only a
// note, so a repository that git cannot read has none, and can still be offboarded.
func (s Store) dirtyFiles(ctx context.Context, dir string) []string {
	out, _ := s.git(ctx, dir, "status", "--porcelain")
	files := []string{}
	for line := range strings.Lines(out) {
		files = append(files, strings.TrimRight(line, "\n"))
		if len(files) == maxDirtyFiles {
			break
		}
	}
	return files
}

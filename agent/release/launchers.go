package release

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const mainLauncher = "openalice"

// launcherNames are the commands in the root's bin. All but the first are the tools of a Workspace.
func launcherNames() []string {
	return []string{mainLauncher, "alice", "alice-workspace", "alice-uta", "traderhub"}
}

func (s Store) launcherPath(name string) string { return filepath.Join(s.Root, "bin", name) }

// launcherScript reads the pointer at each run, and exports what makes OpenAlice take the install for its own.
func launcherScript(root, name string) string {
	role := ""
	if name != mainLauncher {
		role = " --workspace-cli " + name
	}
	return fmt.Sprintf(`#!/bin/sh
# Runs the release of OpenAlice that cli/current points to. Written by alicectl install.
set -eu
OPENALICE_INSTALL_ROOT='%s'
openalice_release=$(cd -P "$OPENALICE_INSTALL_ROOT/cli/current" && pwd -P)
openalice_release=${openalice_release##*/}
OPENALICE_RELEASE_DIR=$OPENALICE_INSTALL_ROOT/cli/releases/$openalice_release
OPENALICE_INSTALL_SOURCE=$OPENALICE_INSTALL_ROOT/cli/provenance/$openalice_release.json
OPENALICE_CONTENT_IDENTITY=${openalice_release##*-}
OPENALICE_INSTALL_METHOD=direct
export OPENALICE_INSTALL_ROOT OPENALICE_RELEASE_DIR OPENALICE_INSTALL_SOURCE OPENALICE_CONTENT_IDENTITY OPENALICE_INSTALL_METHOD
exec "$OPENALICE_RELEASE_DIR/bin/openalice"%s "$@"
`, strings.ReplaceAll(root, "'", `'\''`), role)
}

func (s Store) lacksLaunchers() bool {
	return slices.ContainsFunc(launcherNames(), func(name string) bool {
		_, err := os.Lstat(s.launcherPath(name))
		return err != nil
	})
}

// writeLaunchers writes those that are missing, and replaces those of the Node layout that came before native releases.
// One that follows the pointer needs no change. Any other file is somebody else's, and stays.
func (s Store) writeLaunchers() error {
	for _, name := range launcherNames() {
		path := s.launcherPath(name)
		info, err := os.Lstat(path)
		script, _ := file.Read(path, maxLauncherSize) // a larger program is not a launcher
		switch {
		case bytes.Contains(script, []byte("OPENALICE_RELEASE_DIR")):
		case err != nil || (info.Mode().IsRegular() && bytes.Contains(script, []byte("/cli-versions/"))):
			if err := file.WriteMode(path, []byte(launcherScript(s.Root, name)), 0o755); err != nil {
				return fault.Wrap(err, "the release is current, but its launcher cannot be written")
			}
		default:
			s.Watch.Notice(fault.Advice{Hint: "to get the launcher, move that file away and install again"},
				"%s is not a launcher of OpenAlice's, and was left as it is", path)
		}
	}
	return nil
}

package transfer

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file tells OpenAlice's own programs, which share the default home, from the user's files beside them.

const (
	// installationMarks are never the user's, and make a home an installation's.
	installationMarks = "bin/openalice cli/current cli/releases cli-versions"
	// sharedDirs may hold files of both.
	sharedDirs = "bin cli"
	launchers  = "openalice alice alice-workspace alice-uta traderhub pi"
)

func hasInstallation(home string) bool {
	return slices.ContainsFunc(strings.Fields(installationMarks), func(mark string) bool {
		_, err := os.Lstat(filepath.Join(home, mark))
		return err == nil
	})
}

// isInstallation reports whether a path holds nothing but OpenAlice's installation.
func isInstallation(home, name string) bool {
	dir, base := path.Split(name)
	switch {
	case named(name, installationMarks):
		return true
	case name == sourcesDir, dir == "bin/" && named(strings.TrimSuffix(base, ".cmd"), launchers),
		dir == "cli/" && named(base, "current* activation.json* provenance staging"):
		return hasInstallation(home)
	case named(name, sharedDirs):
		own, others := splitSharedDir(home, name)
		return len(own) > 0 && others == 0
	default:
		return false
	}
}

// splitSharedDir lists the installation's paths in one of the sharedDirs, and counts the rest.
func splitSharedDir(home, dir string) (own []string, others int) {
	entries, _ := os.ReadDir(filepath.Join(home, dir)) // a pass reports one that cannot be read
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); isInstallation(home, name) {
			own = append(own, name)
		}
	}
	return own, len(entries) - len(own)
}

// installationPaths lists what must go with the installation to the home that takes this one's place.
// The marks come last, so that the rest is still recognised after a move that was cut short.
func installationPaths(home string) []string {
	var paths, marks []string
	for _, name := range strings.Fields(sourcesDir + " " + sharedDirs + " cli-versions") {
		switch info, err := os.Lstat(filepath.Join(home, name)); {
		case err != nil:
		case named(name, sharedDirs) && info.IsDir():
			own, _ := splitSharedDir(home, name)
			paths = append(paths, own...)
		case isInstallation(home, name):
			paths = append(paths, name)
		case named(name, sharedDirs) && hasInstallation(home): // a link to another disk, with the user's files there too
			if own, _ := splitSharedDir(home, name); len(own) > 0 {
				paths = append(paths, name)
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(name string) bool {
		isMark := named(name, installationMarks)
		if isMark {
			marks = append(marks, name)
		}
		return isMark
	})
	return append(paths, marks...)
}

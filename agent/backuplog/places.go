package backuplog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// All are the logs of every project that has a record or a schedule, whether or not it is still registered.
func All(stateDir string) (logs []Log) {
	entries, _ := os.ReadDir(filepath.Dir(Of(stateDir, "").path)) // there may be none
	for _, entry := range entries {
		if id, _, _ := strings.Cut(entry.Name(), "."); id != "" {
			logs = append(logs, Of(stateDir, id))
		}
	}
	return slices.Compact(logs)
}

// Places are the files and directories of this machine that are known to hold backups, of any project.
func Places(stateDir string) (paths []string) {
	for _, log := range All(stateDir) {
		records, _ := log.Read() // a survey also knows backups by their form
		for _, record := range records {
			paths = append(paths, record.Location)
		}
		if schedule, _ := log.Schedule(); schedule != nil {
			paths = append(paths, schedule.Destination())
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil || !filepath.IsAbs(path)
	})
}

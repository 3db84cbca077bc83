package backuplog

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

// KeptSecrets is the file that has a repository's passphrase and keys after its schedule has ended.
// The schedule may have had their only copy, so we never delete that file. It is zero if nothing had to be kept.
type KeptSecrets struct {
	Path string
	// Repository holds no secret.
	Repository string
}

// SecretsDir has the files of KeptSecrets.
func SecretsDir(stateDir string) string { return filepath.Join(stateDir, "repositories") }

// keepSecrets copies those of the schedule, unless they are next's too. A damaged schedule is copied as it is.
func (l Log) keepSecrets(next *api.Repository) (KeptSecrets, error) {
	data, err := os.ReadFile(l.beside(scheduleSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return KeptSecrets{}, nil
	}
	if err != nil {
		return KeptSecrets{}, errNotKept(err)
	}
	stateDir := filepath.Dir(filepath.Dir(l.path))
	kept := KeptSecrets{Repository: "a damaged schedule"}
	var schedule api.BackupSchedule
	if json.Unmarshal(data, &schedule) == nil {
		if schedule.Repository == nil || isSame(schedule.Repository, next) {
			return KeptSecrets{}, nil
		}
		kept.Repository = schedule.Destination()
		for _, earlier := range keptRepositories(stateDir) {
			if isSame(schedule.Repository, earlier.repository) {
				kept.Path = earlier.path
				return kept, nil
			}
		}
		data, _ = json.MarshalIndent(schedule.Repository, "", "  ") // it has only strings
	}
	kept.Path = filepath.Join(SecretsDir(stateDir), time.Now().UTC().Format("2006-01-02T150405.000000000Z")+".json")
	if err := file.WriteMode(kept.Path, append(data, '\n'), file.Private); err != nil {
		return KeptSecrets{}, errNotKept(err)
	}
	return kept, nil
}

func errNotKept(err error) error {
	return fault.Wrap(err, "the schedule of backups stays, because its passphrase cannot be kept elsewhere")
}

func isSame(a, b *api.Repository) bool {
	return b != nil && a.Location == b.Location && a.Passphrase == b.Passphrase && slices.Equal(a.Env, b.Env)
}

type keptRepository struct {
	path       string
	repository *api.Repository
}

// keptRepositories lists the newest first.
func keptRepositories(stateDir string) (found []keptRepository) {
	entries, _ := os.ReadDir(SecretsDir(stateDir)) // there may be none
	for _, entry := range slices.Backward(entries) {
		kept := keptRepository{path: filepath.Join(SecretsDir(stateDir), entry.Name())}
		if statefile.ReadJSON(kept.path, maxFileSize, &kept.repository) == nil && kept.repository != nil && kept.repository.Location != "" {
			found = append(found, kept)
		}
	}
	return found
}

// Repositories are those whose secrets this machine has: first those of its schedules, and then those that were kept.
func Repositories(stateDir string) (found []*api.Repository) {
	for _, log := range All(stateDir) {
		schedule, _ := log.Schedule() // its own project's status reports a damaged one
		if schedule != nil && schedule.Repository != nil {
			found = append(found, schedule.Repository)
		}
	}
	for _, kept := range keptRepositories(stateDir) {
		found = append(found, kept.repository)
	}
	return found
}

// KnownRepository is the one of Repositories at a location, or nil.
func KnownRepository(stateDir, location string) *api.Repository {
	for _, repository := range Repositories(stateDir) {
		if repository.Location == location || repository.String() == location {
			return repository
		}
	}
	return nil
}

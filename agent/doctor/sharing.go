package doctor

import (
	"errors"
	"fmt"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/release"
	"alicectl/registry"
)

// SharingEvidence is a machine's config.json, and the openalice that shares it.
type SharingEvidence struct {
	Config           registry.Sharing
	ConfigErr        error
	InstalledVersion string
	InstalledErr     error
}

// ExamineSharing judges by the release's version. It does not run openalice, which may migrate a file just by reading it.
func ExamineSharing(e SharingEvidence) api.Sharing {
	return api.Sharing{Readable: e.readable(), Default: e.sameDefault()}
}

// readableSchemas returns the newest schema of config.json that a version of OpenAlice surely reads, and the newest that it may read.
func readableSchemas(version string) (surely, possibly int) {
	numbers := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]); err != nil {
		return 2, 3
	}
	switch {
	case slices.Compare(numbers, []int{0, 90, 0}) < 0:
		return 1, 1
	case slices.Compare(numbers, []int{0, 94, 0}) <= 0:
		return 2, 2
	case slices.Compare(numbers, []int{0, 95, 0}) < 0: // schema 3 was written between these two releases
		return 2, 3
	default:
		return 3, 3
	}
}

func (e SharingEvidence) readable() api.Check {
	const id = "config.openalice"
	config, version := e.Config, e.InstalledVersion
	switch {
	case errors.Is(e.InstalledErr, release.ErrNotInstalled):
		return api.Pass.Check(id, "no installed openalice shares the configuration")
	case e.InstalledErr != nil:
		return api.Unverified.Because(id, e.InstalledErr)
	case e.ConfigErr != nil:
		return api.Unverified.Check(id, "the configuration cannot be read, so openalice may not read it either")
	}
	surely, possibly := readableSchemas(version)
	downgrade := fault.OnMachine("config", "downgrade")
	if surely == 1 {
		downgrade = fault.OnMachine("config", "downgrade", "--schema", "1")
	}
	switch {
	case config.Schema > possibly:
		return api.Fail.Check(id, "openalice %.64s cannot read %s, which has schema %d", version, config.Path, config.Schema).
			WithAdvice(fmt.Sprintf("move the file back to schema %d, which keeps every setting and the Default", surely), downgrade)
	case config.AbandonedLock != "":
		return api.Warn.Check(id, "an alicectl that was killed left the lock %s, which may block openalice", config.AbandonedLock).
			WithAdvice("delete that file; the next change that alicectl saves also clears it")
	case config.Schema > surely:
		return api.Unverified.Check(id, "%s has schema %d, which openalice %.64s may not read", config.Path, config.Schema, version).
			WithAdvice("if openalice project list refuses the file, move it back to schema 2", downgrade)
	case config.Schema == 0:
		return api.Pass.Check(id, "there is no configuration yet for openalice %.64s to read", version)
	default:
		return api.Pass.Check(id, "openalice %.64s reads schema %d, which the configuration has", version, config.Schema)
	}
}

func (e SharingEvidence) sameDefault() api.Check {
	const id = "config.default"
	ours, theirs := e.Config.Ours, e.Config.Theirs
	switch {
	case e.ConfigErr != nil || ours == api.Pair{}:
		return api.Unverified.Check(id, "the Default is not known, so it was not compared with that of openalice")
	case theirs == api.Pair{}:
		return api.Pass.Check(id, "the Default is %s, and openalice has none", ours)
	case ours == theirs:
		return api.Pass.Check(id, "the Default is %s, for openalice too", ours)
	case errors.Is(e.InstalledErr, release.ErrNotInstalled):
		return api.Pass.Check(id, "the Default is %s; openalice would act on %s, but is not installed", ours, theirs)
	default:
		return api.Warn.Check(id, "the Defaults differ: when no project is named, alicectl acts on %s and openalice on %s", ours, theirs).
			WithAdvice("name the project with --project, or give both the same Default", fault.Command("project", "use", theirs.String()))
	}
}

package api

import (
	"regexp"
	"time"

	"golang.org/x/mod/semver"

	"alicectl/agent/api/fault"
)

// Methods about the native releases of OpenAlice that an account has installed.
const (
	// MethodListReleases changes nothing.
	MethodListReleases Method[ListReleasesParams, Installation] = "release.list"
	// MethodReceiveRelease is piped, unless the machine has the release. The agent first writes how many bytes of
	// the archive it holds, as a big-endian int64, and the origin then writes the rest.
	MethodReceiveRelease Method[ReceiveReleaseParams, ReceivedRelease] = "release.receive"
	// MethodActivateRelease makes an installed release the current one. It starts and stops nothing.
	MethodActivateRelease Method[ActivateParams, Activated] = "release.activate"
	// MethodPruneReleases removes old releases that nothing needs, and returns their names.
	MethodPruneReleases Method[PruneReleasesParams, []string] = "release.prune"
)

// Codes of installing a release.
const (
	CodeNoRelease fault.Code = "ENORELEASE" // the server or the machine has no such release
	CodeDownload  fault.Code = "EDOWNLOAD"
	CodeArchive   fault.Code = "EARCHIVE"  // an archive or an installed release is not what its checksums say
	CodePlatform  fault.Code = "EPLATFORM" // the machine cannot run the release
)

// Channel is a series of releases. A release that was chosen by its version or its file alone has none.
type Channel string

// The channels.
const (
	ChannelStable Channel = "stable"
	ChannelBeta   Channel = "beta"
	ChannelDev    Channel = "dev"
)

// ReleaseID tells one build of OpenAlice from every other.
type ReleaseID struct {
	Version string `json:"version"`
	// Platform is in OpenAlice's words, such as linux-x64.
	Platform string `json:"platform"`
	Identity string `json:"contentIdentity"`
}

// Name is the release's directory in cli/releases.
func (r ReleaseID) Name() string { return r.Version + "-" + r.Platform + "-" + r.Identity }

// ParseReleaseName is the reverse of Name. It accepts only what is safe in a path.
func ParseReleaseName(name string) (ReleaseID, bool) {
	parts := regexp.MustCompile(`^(.+)-([a-z0-9]+-[a-z0-9]+)-([0-9a-f]{16})$`).FindStringSubmatch(name)
	if parts == nil || !IsVersion(parts[1]) || !IsReleasePlatform(parts[2]) {
		return ReleaseID{}, false
	}
	return ReleaseID{Version: parts[1], Platform: parts[2], Identity: parts[3]}, true
}

// IsReleasePlatform reports whether OpenAlice has releases for the platform, and we have an agent.
func IsReleasePlatform(platform string) bool {
	return regexp.MustCompile(`^(linux|darwin)-(x64|arm64)$`).MatchString(platform)
}

// IsVersion reports whether text is a version of OpenAlice, such as 0.94.0 or 0.95.0-beta.1.
func IsVersion(text string) bool {
	return len(text) <= 64 && semver.Canonical("v"+text) == "v"+text
}

// CompareVersions orders two versions, as cmp.Compare does. What is not a version comes before all that are.
func CompareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// IsSHA256 reports whether text is a checksum in lower-case hex.
func IsSHA256(text string) bool { return regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(text) }

// ReleaseArchive describes a file that holds one release.
type ReleaseArchive struct {
	ReleaseID
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
	// UnpackedBytes is the size of the release's files.
	UnpackedBytes int64 `json:"unpackedBytes"`
	// ArtifactSHA256 is the checksum of OpenAlice's own archive of this release. It differs from SHA256 for an npm package.
	ArtifactSHA256 string `json:"artifactSha256"`
}

// ListReleasesParams say how closely to look.
type ListReleasesParams struct {
	// Verify is a version whose releases have every file checked.
	Verify string `json:"verify,omitempty"`
}

// Installation is the releases that an account has in the layout of OpenAlice's installer.
type Installation struct {
	Root string `json:"root"`
	// Platform is that of the releases which the machine could run.
	Platform string `json:"platform"`
	// Current is the name of the release that cli/current points to, or "".
	Current string `json:"current,omitempty"`
	// LacksLaunchers says that a command, such as openalice, is missing from the root's bin.
	LacksLaunchers bool `json:"lacksLaunchers,omitempty"`
	// Releases has the one that was installed last first.
	Releases []InstalledRelease `json:"releases"`
	// Blocker is why no release can be installed.
	Blocker *fault.Error `json:"blocker,omitempty"`
}

// InstalledRelease is one directory in cli/releases, with its provenance.
type InstalledRelease struct {
	ReleaseID
	Channel        Channel   `json:"channel,omitempty"`
	ArtifactSHA256 string    `json:"artifactSha256"`
	InstalledAt    time.Time `json:"installedAt"`
	// Verified says that every file was checked just now, and is whole.
	Verified bool `json:"verified,omitempty"`
}

// ReceiveReleaseParams announce an archive.
type ReceiveReleaseParams struct {
	Archive ReleaseArchive `json:"archive"`
	// Channel and InstallerURL go into the provenance, by which OpenAlice's own update finds newer releases.
	Channel      Channel   `json:"channel,omitempty"`
	InstallerURL string    `json:"installerUrl"`
	Operation    Operation `json:"operation"`
}

// StageOutcome says what it took to have a release on a machine.
type StageOutcome string

// The outcomes of staging a release.
const (
	ReleaseInstalled StageOutcome = "installed"
	ReleasePresent   StageOutcome = "already-installed"
	ReleaseRepaired  StageOutcome = "repaired"
)

// ReceivedRelease is the result of MethodReceiveRelease.
type ReceivedRelease struct {
	Outcome StageOutcome `json:"outcome"`
}

// ActivateParams name the release that is to be current.
type ActivateParams struct {
	Name string `json:"name"`
	// OnlyIfNone leaves the pointer alone if it names a release, or if a project with data would change its OpenAlice.
	OnlyIfNone bool `json:"onlyIfNone,omitempty"`
	// Confirmed says that the release has run already, so that no later failed start moves the pointer back.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Activated is where the pointer stands.
type Activated struct {
	// Current is the name of the release that cli/current points to now, or "".
	Current string `json:"current"`
	Moved   bool   `json:"moved"`
	// Previous is where the pointer stood, if it was moved from a release.
	Previous string `json:"previous,omitempty"`
	// Reason says why there is still no pointer.
	Reason string `json:"reason,omitempty"`
}

// PruneReleasesParams name releases to keep, besides those that the machine knows to be needed.
type PruneReleasesParams struct {
	Keep []string `json:"keep,omitempty"`
}

package release

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

// The names of channels in a provenance file, where they differ from ours.
const (
	channelPinned      = "pinned"
	channelDevelopment = "development"
)

func provenance(root, name string) string {
	return filepath.Join(root, "cli", "provenance", name+".json")
}

// installSource is a provenance file. One that OpenAlice finds invalid breaks its rollback for every release.
type installSource struct {
	SchemaVersion int    `json:"schemaVersion"`
	Repository    string `json:"repository"`
	Version       string `json:"cliVersion"`
	Selector      struct {
		Kind  string `json:"kind"`
		Value string `json:"value"`
	} `json:"selector"`
	InstallerURL string `json:"installerUrl"`
	Channel      string `json:"updateChannel"`
	Method       string `json:"method"`
	Artifact     struct {
		OS     string `json:"platform"`
		Arch   string `json:"arch"`
		SHA256 string `json:"sha256"`
	} `json:"artifact"`
	InstalledAt string `json:"installedAt"`
}

func (s installSource) describe(id api.ReleaseID) api.InstalledRelease {
	found := api.InstalledRelease{ReleaseID: id, ArtifactSHA256: s.Artifact.SHA256}
	found.InstalledAt, _ = time.Parse(time.RFC3339, s.InstalledAt) // without a time it counts as the oldest
	switch s.Channel {
	case string(api.ChannelStable), string(api.ChannelBeta):
		found.Channel = api.Channel(s.Channel)
	case channelDevelopment:
		found.Channel = api.ChannelDev
	}
	return found
}

func (s Store) writeProvenance(params api.ReceiveReleaseParams) error {
	release := params.Archive
	source := installSource{
		SchemaVersion: 3, Repository: "TraderAlice/OpenAlice", Version: release.Version, InstallerURL: params.InstallerURL,
		Channel: cmp.Or(string(params.Channel), channelPinned), Method: MethodDirect, InstalledAt: api.Timestamp(time.Now()),
	}
	source.Selector.Kind, source.Selector.Value = "version", "v"+release.Version
	if params.Channel == api.ChannelDev {
		source.Selector.Kind, source.Selector.Value, source.Channel = "branch", "dev", channelDevelopment
	}
	source.Artifact.OS, source.Artifact.Arch, _ = strings.Cut(release.Platform, "-")
	source.Artifact.SHA256 = release.ArtifactSHA256
	return writeJSON(provenance(s.Root, release.Name()), source)
}

func writeJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return file.Write(path, append(data, '\n'))
}

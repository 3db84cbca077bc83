package transfer

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

// A lower trading mode is never refused, so it is written even into a home that a backup holds. The backup
// keeps OpenAlice's trading settings as they were when it listed them, and does not fail if they change.

// maxModeFileSize bounds the settings that are kept in memory. Larger ones are read like any other file.
const maxModeFileSize = 1 << 20

func isModeFile(entry api.Entry) bool { return entry.Path == modeFile }

// holdModeFile reads the settings now. If that fails, the ordinary reading of the file says why.
func holdModeFile(entry *api.Entry, from *fileSource) {
	content, err := file.Read(from.file, maxModeFileSize)
	if err == nil && len(content) > 0 {
		from.content, entry.Size = content, int64(len(content))
		entry.SHA256 = api.Checksum(fmt.Sprintf("%x", sha256.Sum256(content)))
	}
}

// onlyModeDiffers reports whether the settings have changed between two scans, and no other entry has.
func onlyModeDiffers(before, after *Pack) bool {
	rest := func(p *Pack) string {
		return (&manifest{entries: slices.DeleteFunc(slices.Clone(p.manifest.entries), isModeFile)}).digest()
	}
	return before.manifest.ManifestSHA256 != after.manifest.ManifestSHA256 && rest(before) == rest(after)
}

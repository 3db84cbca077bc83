package origin

import (
	"fmt"
	"strings"

	"alicectl/agent/api"
)

// WithoutKeys says what a copy that was made without credentials lacks, and what it may still hold.
func WithoutKeys(contents api.Contents) (warnings []string) {
	if !contents.WithoutCredentials {
		return nil
	}
	if withheld := contents.Withheld; withheld == nil {
		warnings = append(warnings, "sealing.key and OpenAlice's AI and provider keys were left out, and must be entered again; "+
			"an older alicectl made this copy, so it may still hold the admin token in its logs, and keys in .env files, "+
			"crypto.json, securities.json and git submodules")
	} else {
		warnings = withheldWarnings(*withheld)
	}
	if len(contents.Unreadable) > 0 {
		warnings = append(warnings, "without the original sealing.key these cannot be read: "+someOf(contents.Unreadable))
	}
	return warnings
}

func withheldWarnings(withheld api.Withheld) (warnings []string) {
	if len(withheld.LeftOut) > 0 {
		warnings = append(warnings, "these may hold secrets and are left out, so keys and logins must be entered again: "+someOf(withheld.LeftOut))
	}
	if len(withheld.Masked) > 0 {
		warnings = append(warnings, "these are copied without the secrets that they may hold: "+someOf(withheld.Masked))
	}
	if len(withheld.InGitHistory) > 0 {
		warnings = append(warnings, "the git history in the copy still holds these, so replace any secret in them before you share it: "+
			someOf(withheld.InGitHistory))
	}
	return append(warnings, "only the known places of secrets were cleared; one in a conversation, a note, a script or git history is still in the copy")
}

// someOf keeps a list short enough to read.
func someOf(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which --json lists", strings.Join(names[:most], ", "), len(names)-most)
}

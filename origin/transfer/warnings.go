package transfer

import (
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// ContentWarnings say what a backup lacks, and what it does not hold exactly as it was.
func ContentWarnings(contents api.Contents) []string {
	return slices.Concat(
		each(contents.Missed, "%s could not be read, and is not in the backup: %s"),
		each(contents.Unsteady, "%s is in the backup as it was found: %s"),
		CredentialWarnings(contents),
	)
}

// arrivalWarnings say how a new home differs from its source, and what it needs from outside.
func arrivalWarnings(result api.TransferResult) []string {
	return slices.Concat(
		each(result.Renamed, "the new disk cannot hold the name %s, so that is now %s"),
		each(result.LinksNotMade, "the new disk cannot hold the link %s, which led to %s"),
		each(result.GitOutside, "the repository %s %s, which is outside the new home and may be shared with the original"),
	)
}

// each puts each path of a list and its note into a sentence.
func each(list api.PathList, sentence string) (sentences []string) {
	for _, one := range list.Paths {
		sentences = append(sentences, fmt.Sprintf(sentence, one.Path, one.Note))
	}
	if more := list.Count - len(list.Paths); more > 0 {
		sentences = append(sentences, fmt.Sprintf("the same is true of %d more paths", more))
	}
	return sentences
}

// CredentialWarnings says what a copy that was made without credentials lacks, and what it may still hold.
func CredentialWarnings(contents api.Contents) (warnings []string) {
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
		warnings = append(warnings, "without the original sealing.key these cannot be read: "+shortList(contents.Unreadable))
	}
	return warnings
}

func withheldWarnings(withheld api.Withheld) (warnings []string) {
	if len(withheld.LeftOut) > 0 {
		warnings = append(warnings,
			"these may hold secrets and are left out, so keys and logins must be entered again: "+shortList(withheld.LeftOut))
	}
	if len(withheld.Masked) > 0 {
		warnings = append(warnings, "these are copied without the secrets that they may hold: "+shortList(withheld.Masked))
	}
	if len(withheld.InGitHistory) > 0 {
		warnings = append(warnings, "the git history in the copy still holds these, so replace any secret in them before you share it: "+
			shortList(withheld.InGitHistory))
	}
	return append(warnings,
		"only the known places of secrets were cleared; one in a conversation, a note, a script or git history is still in the copy")
}

// shortList keeps a list short enough to read.
func shortList(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which --json lists", strings.Join(names[:most], ", "), len(names)-most)
}

// envWarning names the variables that are not copied.
func envWarning(names []string) string {
	return fmt.Sprintf("these env settings or variables are not copied: %s; set those that the copy needs with config set env.NAME",
		strings.Join(names, ", "))
}

// transferWarnings are what the user must deal with before starting the copy.
func transferWarnings(scan api.HomeScan) (warnings []string) {
	if len(scan.EnvLeftBehind) > 0 {
		warnings = append(warnings, envWarning(scan.EnvLeftBehind))
	}
	if len(scan.ForeignServices) > 0 && scan.Credentials.Broker.Count > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"a service that is not alicectl's may start the source even if it is retired, and if it sets the mode, both copies trade: %s; "+
				"stop and disable it before you start the copy", strings.Join(scan.ForeignServices, ", ")))
	}
	return append(warnings, CredentialWarnings(scan.Contents)...)
}

// Warnings are those of the plan's notes that the user must deal with.
func (p Plan) Warnings() []string { return p.warnings }

// switchedOffWarning says what has arrived so that it does not run, or "".
func switchedOffWarning(off []api.Runnable) string {
	if len(off) == 0 {
		return ""
	}
	var names []string
	for _, one := range off {
		one.Value = ""
		names = append(names, one.String())
	}
	return "these would run programs, and are switched off: " + shortList(names) + "; to switch one on, give its " +
		"*.alicectl-off file its name back, or set it as settings.alicectl-off in the new home has it"
}

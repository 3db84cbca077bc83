package link

import (
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/transport"
)

// The scripts here hold nothing but our own text, hashes and random letters.
// The directory is worked out on the machine, and is only ever a quoted variable.
// What may fail runs with LC_ALL=C, since its words decide the hint. The agent keeps the login's locale.

// outcome is what a script says that it found.
type outcome string

const (
	outcomeStarting   outcome = "starting" // its path is the agent's; for all others, the directory's
	outcomeMissing    outcome = "missing"
	outcomeNoHome     outcome = "nohome"
	outcomeUnwritable outcome = "unwritable"
	outcomeDamaged    outcome = "damaged"
	outcomeNoExec     outcome = "noexec"
)

const (
	// A report is a line between these two, so that a path cut short by a newline is not believed.
	reportStart = "alicectl-bootstrap:"
	reportEnd   = ":end"

	findDirectory = `d=${ALICECTL_AGENT_DIR:-$HOME/.local/share/alicectl/agents}; case $d in /*) ;; *) d=$HOME/$d;; esac`
	preamble      = findDirectory + `; u=$(uname -sm); say() { printf "` +
		reportStart + `%s:%s:%s` + reportEnd + `" "$1" "$u" "$2"; echo; }`
	runAgent = `say ` + string(outcomeStarting) + ` "$a"; exec "$a" ` + api.RoleFlag + " " + api.RoleAgent
)

func giveUp(why outcome) string { return fmt.Sprintf(`{ say %s "$d"; exit 1; }`, why) }

// startScript runs our agent if it is there, and otherwise says what would be needed.
func startScript(builds *Builds, noUpload bool) string {
	var choose strings.Builder
	for _, supported := range supportedPlatforms() {
		if found, err := builds.find(supported.Platform); err == nil {
			fmt.Fprintf(&choose, `"%s") a=$d/%s;; `, strings.Join(supported.unames, `"|"`), found.fileName())
		}
	}
	// Without an upload, any agent will do, the newest first.
	otherwise := `[ -x "$a" ] || { a=; for f in "$d"/` + api.AgentFilePrefix +
		`*; do [ -x "$f" ] && { [ -z "$a" ] || [ "$f" -nt "$a" ]; } && a=$f; done; }`
	if !noUpload {
		otherwise = `[ -z "$a" ] || [ -x "$a" ] || (umask 077; LC_ALL=C mkdir -p "$d") || ` +
			`{ [ -d "$HOME" ] || ` + giveUp(outcomeNoHome) + `; ` + giveUp(outcomeUnwritable) + `; }`
	}
	return transport.Script(preamble, `case $u in `+choose.String()+`*) a=;; esac`,
		otherwise, `[ -x "$a" ] || `+giveUp(outcomeMissing), runAgent)
}

// installScript verifies an upload, renames it into place and runs it. Origins
// that race put the same bytes under the same name, so either may win.
func installScript(upload string, agent build, platform Platform) string {
	hasher := "sha256sum"
	if platform.OS == "darwin" {
		hasher = "shasum -a 256"
	}
	discard := func(why outcome) string { return `{ rm -f "$t"; ` + giveUp(why) + `; }` }
	return transport.Script(preamble, `t=$d/`+upload, `a=$d/`+agent.fileName(),
		`case $(`+hasher+` <"$t") in `+agent.hash+`*) ;; *) `+discard(outcomeDamaged)+`;; esac`,
		`LC_ALL=C chmod 700 "$t" || `+discard(outcomeUnwritable),
		`[ -x "$t" ] || `+discard(outcomeNoExec),
		`LC_ALL=C mv -f "$t" "$a" || `+discard(outcomeUnwritable),
		runAgent)
}

func discardScript(upload string) string {
	return transport.Script(findDirectory, `rm -f "$d/`+upload+`"`)
}

// report is what a script said, amid whatever the login shell printed.
type report struct {
	outcome  outcome
	platform Platform
	path     string
}

// parseReport returns the zero report if there is none.
func parseReport(output string) report {
	start := strings.LastIndex(output, reportStart)
	if start < 0 {
		return report{}
	}
	line, _, _ := strings.Cut(output[start+len(reportStart):], "\n")
	line, whole := strings.CutSuffix(line, reportEnd)
	fields := strings.SplitN(line, ":", 3)
	const longestPath = 4096
	if !whole || len(fields) != 3 || !strings.HasPrefix(fields[2], "/") || len(line) > longestPath {
		return report{}
	}
	return report{outcome: outcome(fields[0]), platform: platformOf(fields[1]), path: fields[2]}
}

func platformOf(uname string) Platform {
	for _, supported := range supportedPlatforms() {
		if slices.Contains(supported.unames, uname) {
			return supported.Platform
		}
	}
	system, machine, _ := strings.Cut(transport.Excerpt(uname), " ")
	return Platform{system, machine}
}

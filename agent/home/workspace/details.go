package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

// MaxMetadataSize bounds each file that Details reads.
const MaxMetadataSize = 64 << 10

// Metadata is .alice/workspace.json: how a Workspace is shown.
type Metadata struct {
	DisplayName  string `json:"displayName,omitempty"`
	Description  string `json:"description,omitempty"`
	DefaultAgent string `json:"defaultAgent,omitempty"`
}

// Settings is .alice/settings.json: how agents are launched there. It holds no secret.
type Settings struct {
	Version int `json:"version"`
	// Runtime has a Mode for each kind of launch. In version 3 they are interactive and headless.
	Runtime map[string]Mode `json:"runtime,omitempty"`
}

// Mode is the fixed policy for one kind of launch.
type Mode struct {
	DefaultAgent string            `json:"defaultAgent,omitempty"`
	Agents       map[string]Access `json:"agents,omitempty"`
}

// Access is how one agent reaches a model.
type Access struct {
	AccessMode      string `json:"accessMode,omitempty"`
	CredentialSlug  string `json:"credentialSlug,omitempty"`
	Model           string `json:"model,omitempty"`
	ReasoningEffort string `json:"reasoningEffort,omitempty"`
}

// Session is one coworker of a Workspace, from .alice/sessions.
type Session struct {
	ResumeID    string `json:"resumeId"`
	DisplayName string `json:"displayName,omitempty"`
}

// Details are what a Workspace says of itself.
type Details struct {
	Metadata
	Settings *Settings `json:"settings,omitempty"`
	Sessions []Session `json:"sessions,omitempty"`
}

func metadataFile(dir string) string { return filepath.Join(dir, ".alice", "workspace.json") }

// CheckPresent reports an active Workspace whose directory is gone, which would otherwise look empty.
func (w Workspace) CheckPresent() []statefile.Problem {
	if w.Lifecycle == Active && !file.MayExist(w.Dir) {
		return []statefile.Problem{statefile.ProblemOf(w.Dir, errMissing(w.Tag, w.Dir))}
	}
	return nil
}

// Details reads as much as it can, and names the files that it cannot.
func (w Workspace) Details() (Details, []statefile.Problem) {
	problems := w.CheckPresent()
	details := Details{
		Metadata: readDetail[Metadata](metadataFile(w.Dir), &problems),
		Settings: readDetail[*Settings](filepath.Join(w.Dir, ".alice", "settings.json"), &problems),
	}
	sessions := filepath.Join(w.Dir, ".alice", "sessions")
	entries, err := os.ReadDir(sessions)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problems = append(problems, statefile.ProblemOf(sessions, err))
	}
	for _, entry := range entries {
		if id, isSession := strings.CutSuffix(entry.Name(), ".json"); isSession {
			session := readDetail[Session](filepath.Join(sessions, entry.Name()), &problems)
			session.ResumeID = id
			details.Sessions = append(details.Sessions, session)
		}
	}
	return details, problems
}

// readDetail is the zero value for a file that is absent or bad.
func readDetail[T any](path string, problems *[]statefile.Problem) T {
	var value, none T
	if err := statefile.ReadJSON(path, MaxMetadataSize, &value); err != nil {
		*problems = append(*problems, statefile.ProblemOf(path, err))
		return none
	}
	return value
}

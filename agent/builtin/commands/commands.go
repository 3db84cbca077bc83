// Package commands holds the built-in Runtime's commands, which act on a
// home's Workspaces, Issues and Inbox. Its page and its gateway both run these,
// so that neither has a rule of its own.
package commands

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/inbox"
	"alicectl/agent/home/workspace"
	"alicectl/agent/proc"
)

// Service serves one home. Any number of commands read at once, and one at a time changes something.
type Service struct {
	home       home.Home
	workspaces workspace.Store
	inbox      inbox.Inbox
	commands   []command
	// mark is the file that shows that OpenAlice has run in the home, which is then only read.
	mark string

	changing sync.Mutex
	closed   bool
}

// New makes the Service of a home, and writes nothing.
func New(h home.Home, environ proc.Environ) *Service {
	s := &Service{home: h, workspaces: workspace.Of(h, environ), inbox: inbox.Of(h), mark: h.OpenAliceMark()}
	// A launcher root that was moved may be shared with a home where it has run.
	if _, err := os.Lstat(s.workspaces.SessionsFile()); s.mark == "" && err == nil {
		s.mark = s.workspaces.SessionsFile()
	}
	s.commands = slices.Concat(s.workspaceCommands(), s.issueCommands(), s.inboxCommands())
	return s
}

// ReadOnly reports whether every change is refused.
func (s *Service) ReadOnly() bool { return s.mark != "" }

// Recover finishes the changes that a crash cut short. The caller holds the writer's locks.
func (s *Service) Recover(ctx context.Context) ([]workspace.Workspace, error) {
	return change(ctx, s, func(context.Context) ([]workspace.Workspace, error) { return s.workspaces.Recover() })
}

// Close waits for the change that is under way, and refuses those that follow.
func (s *Service) Close() {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.closed = true
}

// change runs every write, one at a time. A write that has begun finishes even if the client has gone.
func change[Result any](ctx context.Context, s *Service, write func(context.Context) (Result, error)) (none Result, err error) {
	if s.ReadOnly() {
		return none, fault.Errorf(api.CodeReadOnly,
			"OpenAlice has run in this home (it holds %s), so the built-in Runtime is read-only", s.mark).
			WithHint("start the project with OpenAlice to make changes")
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.closed {
		return none, fault.Errorf(api.CodeConflict, "the Runtime is stopping, and nothing was changed")
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	return write(context.WithoutCancel(ctx))
}

// Manifest lists the commands, as the alice CLI.
func (s *Service) Manifest() api.Manifest {
	manifest := api.Manifest{
		Export:      api.Export("alice"),
		Description: "This is the built-in Runtime, which has no agents and no trading. Results are JSON.",
		GroupDescriptions: map[string]string{
			"workspace": "Git repositories, one for each line of work",
			"issue":     "Markdown files that say what is to be done in a Workspace",
			"inbox":     "Messages from Workspaces",
		},
		Groups: map[string]map[string]api.Verb{},
	}
	if s.ReadOnly() {
		manifest.Description += "\nOpenAlice has run in this home, so commands that would change it are refused."
	}
	for _, c := range s.commands {
		if manifest.Groups[c.group] == nil {
			manifest.Groups[c.group] = map[string]api.Verb{}
		}
		manifest.Groups[c.group][c.verb] = api.Verb{Tool: c.tool(), Description: c.description, Schema: schemaOf(c.parameters)}
	}
	return manifest
}

// Invoke runs a command. If it is on behalf of a Workspace, that is the one it means when it names none.
func (s *Service) Invoke(ctx context.Context, invocation api.Invocation, onBehalfOf string) (json.RawMessage, error) {
	at := slices.IndexFunc(s.commands, func(c command) bool { return c.tool() == invocation.Tool })
	if at < 0 {
		return nil, fault.Errorf(api.CodeNotFound, "the built-in Runtime has no tool %q", invocation.Tool)
	}
	args, err := checkArguments(s.commands[at].parameters, invocation.Args, onBehalfOf)
	if err != nil {
		return nil, err
	}
	return s.commands[at].run(ctx, args)
}

// CheckScope refuses an id that no active Workspace has.
func (s *Service) CheckScope(id string) error {
	if found, _ := s.workspaces.Find(id); found.ID != id || found.Lifecycle != workspace.Active {
		return fault.Errorf(api.CodeNotFound, "there is no active Workspace with the id %q", id).
			WithHint("unset AQ_WS_ID, or name the project with --project")
	}
	return nil
}

// writable is the Workspace of that name, if its files may be changed.
func (s *Service) writable(name string) (workspace.Workspace, error) {
	found, err := s.workspaces.Find(name, workspace.Active)
	if err != nil {
		return found, err
	}
	return found, s.workspaces.CheckWritable(found)
}

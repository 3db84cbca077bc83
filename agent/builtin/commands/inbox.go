package commands

import (
	"context"

	"alicectl/agent/home/inbox"
	"alicectl/agent/home/workspace"
)

func (s *Service) inboxCommands() []command {
	return []command{
		define("inbox list", "List entries, newest first", s.listInbox),
		defineChange(s, "inbox push", "Add an entry", s.push),
		define("inbox read", "Mark an entry as read", func(ctx context.Context, args oneEntry) (Marked, error) {
			return s.Mark(ctx, args.ID, true)
		}),
		define("inbox unread", "Mark an entry as unread", func(ctx context.Context, args oneEntry) (Marked, error) {
			return s.Mark(ctx, args.ID, false)
		}),
		define("inbox delete", "Delete an entry for good", func(ctx context.Context, args oneEntry) (Marked, error) {
			return s.Delete(ctx, args.ID)
		}),
	}
}

type oneEntry struct {
	ID string `json:"id" help:"the entry's id"`
}

// Marked is the answer to a change of one entry, in OpenAlice's shape.
type Marked struct {
	OK     bool   `json:"ok"`
	ID     string `json:"id"`
	ReadAt int64  `json:"readAt,omitempty"`
}

// History reads a page of the Inbox.
func (s *Service) History(ctx context.Context, query inbox.Query) (inbox.Page, error) {
	return s.inbox.List(ctx, query)
}

// Mark makes an entry read or unread.
func (s *Service) Mark(ctx context.Context, id string, read bool) (Marked, error) {
	return change(ctx, s, func(ctx context.Context) (Marked, error) {
		readAt, err := s.inbox.Mark(ctx, id, read)
		return Marked{OK: true, ID: id, ReadAt: readAt}, err
	})
}

// Delete removes an entry.
func (s *Service) Delete(ctx context.Context, id string) (Marked, error) {
	return change(ctx, s, func(ctx context.Context) (Marked, error) { return Marked{OK: true, ID: id}, s.inbox.Delete(ctx, id) })
}

// Seed adds an entry as it is given, whether or not its Workspace exists.
func (s *Service) Seed(ctx context.Context, draft inbox.Draft) (inbox.Entry, error) {
	return change(ctx, s, func(context.Context) (inbox.Entry, error) { return s.inbox.Push(draft) })
}

type listInboxArgs struct {
	Workspace string `json:"workspace,omitempty" help:"only those of this Workspace, by tag or id"`
	Limit     int    `json:"limit,omitempty" help:"how many, up to 1000; 100 by default"`
	Before    string `json:"before,omitempty" help:"only those older than the entry with this id"`
}

func (s *Service) listInbox(ctx context.Context, args listInboxArgs) (inbox.Page, error) {
	query := inbox.Query{Limit: args.Limit, Before: args.Before}
	if args.Workspace != "" {
		from, err := s.workspaces.Find(args.Workspace, workspace.Active)
		if err != nil {
			return inbox.Page{}, err
		}
		query.WorkspaceID = from.ID
	}
	return s.History(ctx, query)
}

type pushArgs struct {
	inWorkspace
	Body string `json:"body" help:"the message, in Markdown"`
}

type entryResult struct {
	Entry inbox.Entry `json:"entry"`
}

func (s *Service) push(_ context.Context, args pushArgs) (entryResult, error) {
	from, err := s.writable(args.Workspace)
	if err != nil {
		return entryResult{}, err
	}
	entry, err := s.inbox.Push(inbox.Draft{WorkspaceID: from.ID, WorkspaceLabel: from.Tag, Body: args.Body})
	return entryResult{entry}, err
}

package commands

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
	"alicectl/agent/home/statefile"
	"alicectl/agent/home/workspace"
)

// boardReaders bounds the Workspaces whose Issues are read at once.
const boardReaders = 4

func (s *Service) issueCommands() []command {
	return []command{
		define("issue list", "List the Issues of every active Workspace, or of one", s.listIssues),
		define("issue show", "Show an Issue with its comments", s.showIssue),
		defineChange(s, "issue create", "Write a new Issue", s.createIssue),
		defineChange(s, "issue update", "Change some of an Issue, and keep the rest as it was typed", s.updateIssue),
		defineChange(s, "issue comment", "Add a comment to an Issue", s.commentOnIssue),
	}
}

// board is read afresh each time, so that a file changed by hand shows at once.
type board struct {
	Workspaces []workspaceIssues   `json:"workspaces"`
	Problems   []statefile.Problem `json:"problems,omitempty"`
}

type workspaceIssues struct {
	ID     string        `json:"wsId"`
	Tag    string        `json:"tag"`
	Issues []issue.Issue `json:"issues"`
}

type listIssuesArgs struct {
	Workspace string `json:"workspace,omitempty" help:"only this Workspace, by tag or id"`
	Status    string `json:"status,omitempty" help:"only this status"`
}

func (s *Service) listIssues(ctx context.Context, args listIssuesArgs) (board, error) {
	chosen, problems := s.workspaces.List()
	chosen = slices.DeleteFunc(chosen, func(w workspace.Workspace) bool { return w.Lifecycle != workspace.Active })
	if args.Workspace != "" {
		one, err := s.workspaces.Find(args.Workspace, workspace.Active)
		if err != nil {
			return board{}, err
		}
		chosen = []workspace.Workspace{one}
	}
	groups, groupProblems := make([]workspaceIssues, len(chosen)), make([][]statefile.Problem, len(chosen))
	var readers errgroup.Group
	readers.SetLimit(boardReaders)
	for i, one := range chosen {
		readers.Go(func() error {
			issues, problems, err := issue.In(one.Dir).List(ctx)
			issues = slices.DeleteFunc(issues, func(i issue.Issue) bool { return args.Status != "" && i.Status != args.Status })
			groups[i] = workspaceIssues{ID: one.ID, Tag: one.Tag, Issues: append([]issue.Issue{}, issues...)}
			groupProblems[i] = append(problems, one.CheckPresent()...)
			return err
		})
	}
	err := readers.Wait()
	return board{Workspaces: groups, Problems: append(problems, slices.Concat(groupProblems...)...)}, err
}

type oneIssue struct {
	inWorkspace
	ID string `json:"id" help:"the Issue's id"`
}

type issueResult struct {
	Issue issue.Issue `json:"issue"`
	Note  string      `json:"note,omitempty"`
}

// resultOf warns of an assignee that one of OpenAlice's migrations will not keep.
func resultOf(written issue.Issue, given issueFields) issueResult {
	result := issueResult{Issue: written}
	if given.Assignee != "" && written.Assignee != issue.Unassigned && written.Assignee != issue.NewEachRun {
		result.Note = "OpenAlice may reset this assignee when it first starts in this home: check it then"
	}
	return result
}

type shownIssue struct {
	Issue     issue.Issue         `json:"issue"`
	Comments  []issue.Comment     `json:"comments"`
	Workspace workspace.Workspace `json:"workspace"`
	Problems  []statefile.Problem `json:"problems,omitempty"`
}

func (s *Service) showIssue(_ context.Context, args oneIssue) (shown shownIssue, err error) {
	if shown.Workspace, err = s.workspaces.Find(args.Workspace, workspace.Active); err != nil {
		return shown, err
	}
	folder := issue.In(shown.Workspace.Dir)
	if shown.Issue, err = folder.Get(args.ID); err != nil {
		return shown, err
	}
	shown.Comments, shown.Problems = folder.Comments(args.ID)
	return shown, nil
}

type issueFields struct {
	Body     *string `json:"body,omitempty" help:"what is to be done, in Markdown"`
	Status   string  `json:"status,omitempty" help:"how far it has come"`
	Priority string  `json:"priority,omitempty" help:"how much it matters"`
	Assignee string  `json:"assignee,omitempty" help:"@human or @unassigned; with a schedule, @new-then-resume or @new-each-run"`
}

func (f issueFields) withTitle(title string) issue.Patch {
	return issue.Patch{Title: strings.TrimSpace(title), Body: f.Body, Status: f.Status, Priority: f.Priority, Assignee: f.Assignee}
}

type createIssueArgs struct {
	inWorkspace
	Title string `json:"title" help:"one line that names the Issue"`
	issueFields
	ID string `json:"id,omitempty" help:"its file's name, in place of one made from the title"`
}

func (s *Service) createIssue(_ context.Context, args createIssueArgs) (issueResult, error) {
	where, err := s.writable(args.Workspace)
	if err != nil {
		return issueResult{}, err
	}
	created, err := issue.In(where.Dir).Create(args.ID, args.withTitle(args.Title))
	return resultOf(created, args.issueFields), err
}

type updateIssueArgs struct {
	oneIssue
	Title string `json:"title,omitempty" help:"one line that names the Issue"`
	issueFields
	Revision string `json:"revision,omitempty" help:"refuse if the Issue has changed since show gave this revision"`
}

func (s *Service) updateIssue(_ context.Context, args updateIssueArgs) (issueResult, error) {
	wanted := args.withTitle(args.Title)
	if wanted == (issue.Patch{}) {
		return issueResult{}, fault.Errorf(api.CodeInvalid,
			"there is nothing to change: give --title, --body, --status, --priority or --assignee")
	}
	wanted.Revision = args.Revision
	where, err := s.writable(args.Workspace)
	if err != nil {
		return issueResult{}, err
	}
	updated, err := issue.In(where.Dir).Update(args.ID, wanted)
	return resultOf(updated, args.issueFields), err
}

type commentArgs struct {
	oneIssue
	Body string `json:"body" help:"the comment, in Markdown"`
}

type commentResult struct {
	Comment issue.Comment `json:"comment"`
}

func (s *Service) commentOnIssue(_ context.Context, args commentArgs) (commentResult, error) {
	where, err := s.writable(args.Workspace)
	if err != nil {
		return commentResult{}, err
	}
	comment, err := issue.In(where.Dir).AddComment(args.ID, "human", args.Body)
	return commentResult{comment}, err
}

package commands

import (
	"context"

	"alicectl/agent/home/statefile"
	"alicectl/agent/home/workspace"
)

func (s *Service) workspaceCommands() []command {
	return []command{
		define("workspace list", "List the Workspaces", s.listWorkspaces),
		defineChange(s, "workspace create", "Make a Workspace, which is a new git repository", s.createWorkspace),
		defineChange(s, "workspace offboard", "Put a Workspace among the departed, with all its files", s.offboardWorkspace),
		defineChange(s, "workspace restore", "Make a departed Workspace active again", s.restoreWorkspace),
	}
}

type inWorkspace struct {
	Workspace string `json:"workspace" help:"the Workspace, by tag or id"`
}

type describedWorkspace struct {
	workspace.Workspace
	workspace.Details
}

type workspaceList struct {
	Workspaces []describedWorkspace `json:"workspaces"`
	Problems   []statefile.Problem  `json:"problems,omitempty"`
}

type listWorkspacesArgs struct {
	All bool `json:"all,omitempty" help:"the departed ones too"`
}

func (s *Service) listWorkspaces(ctx context.Context, args listWorkspacesArgs) (workspaceList, error) {
	all, problems := s.workspaces.List()
	list := workspaceList{Workspaces: []describedWorkspace{}, Problems: problems}
	for _, one := range all {
		if ctx.Err() == nil && (args.All || one.Lifecycle == workspace.Active) {
			details, problems := one.Details()
			list.Workspaces = append(list.Workspaces, describedWorkspace{one, details})
			list.Problems = append(list.Problems, problems...)
		}
	}
	return list, ctx.Err()
}

type workspaceResult struct {
	Workspace workspace.Workspace `json:"workspace"`
}

type createWorkspaceArgs struct {
	Tag         string `json:"tag" help:"its short name, of lower-case letters, digits, - and _"`
	Name        string `json:"name,omitempty" help:"the name that is shown, in any language"`
	Description string `json:"description,omitempty" help:"what it is for"`
}

func (s *Service) createWorkspace(ctx context.Context, args createWorkspaceArgs) (workspaceResult, error) {
	created, err := s.workspaces.Create(ctx, args.Tag, workspace.Metadata{DisplayName: args.Name, Description: args.Description})
	return workspaceResult{created}, err
}

type offboardArgs struct {
	inWorkspace
	Reason string `json:"reason,omitempty" help:"why, for the record"`
}

func (s *Service) offboardWorkspace(ctx context.Context, args offboardArgs) (workspaceResult, error) {
	departed, err := s.workspaces.Offboard(ctx, args.Workspace, args.Reason)
	return workspaceResult{departed}, err
}

func (s *Service) restoreWorkspace(_ context.Context, args inWorkspace) (workspaceResult, error) {
	restored, err := s.workspaces.Restore(args.Workspace)
	return workspaceResult{restored}, err
}

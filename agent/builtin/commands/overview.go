package commands

import (
	"context"

	"alicectl/agent/home"
	"alicectl/agent/home/inbox"
	"alicectl/agent/home/statefile"
)

// Overview sums up a home.
type Overview struct {
	// Workspaces are counted by lifecycle, and Issues by status.
	Workspaces   map[string]int      `json:"workspaces"`
	Issues       map[string]int      `json:"issues"`
	Scheduled    int                 `json:"scheduled"`
	Inbox        inbox.Counts        `json:"inbox"`
	LauncherRoot string              `json:"launcherRoot"`
	Migrations   home.Migrations     `json:"migrations"`
	Preferences  home.Preferences    `json:"preferences"`
	Problems     []statefile.Problem `json:"problems,omitempty"`
}

// Overview reads all that it counts.
func (s *Service) Overview(ctx context.Context) (Overview, error) {
	board, err := s.listIssues(ctx, listIssuesArgs{})
	if err != nil {
		return Overview{}, err
	}
	overview := Overview{
		Workspaces: map[string]int{}, Issues: map[string]int{}, LauncherRoot: s.home.LauncherRoot, Problems: board.Problems,
	}
	for _, group := range board.Workspaces {
		for _, one := range group.Issues {
			overview.Issues[one.Status]++
			if one.When != nil && one.Open() {
				overview.Scheduled++
			}
		}
	}
	all, _ := s.workspaces.List() // the board has its problems
	for _, one := range all {
		overview.Workspaces[string(one.Lifecycle)]++
	}
	note := func(path string, err error) {
		if err != nil {
			overview.Problems = append(overview.Problems, statefile.ProblemOf(path, err))
		}
	}
	overview.Inbox, err = s.inbox.Count(ctx)
	note(s.home.Data("inbox"), err)
	overview.Migrations, err = s.home.Migrations()
	note(s.home.MigrationsFile(), err)
	overview.Preferences, err = s.home.Preferences()
	note(s.home.PreferencesFile(), err)
	return overview, ctx.Err()
}

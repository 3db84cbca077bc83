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
func (d *Desk) Overview(ctx context.Context) (Overview, error) {
	board, err := d.listIssues(ctx, listIssuesArgs{})
	if err != nil {
		return Overview{}, err
	}
	overview := Overview{Workspaces: map[string]int{}, Issues: map[string]int{}, LauncherRoot: d.home.LauncherRoot, Problems: board.Problems}
	for _, lane := range board.Workspaces {
		for _, one := range lane.Issues {
			overview.Issues[one.Status]++
			if one.When != nil && one.Open() {
				overview.Scheduled++
			}
		}
	}
	all, _ := d.workspaces.List() // the board has its problems
	for _, one := range all {
		overview.Workspaces[string(one.Lifecycle)]++
	}
	note := func(path string, err error) {
		if err != nil {
			overview.Problems = append(overview.Problems, statefile.ProblemOf(path, err))
		}
	}
	overview.Inbox, err = d.inbox.Count(ctx)
	note(d.home.Data("inbox"), err)
	overview.Migrations, err = d.home.Migrations()
	note(d.home.MigrationsFile(), err)
	overview.Preferences, err = d.home.Preferences()
	note(d.home.PreferencesFile(), err)
	return overview, ctx.Err()
}

package trading

import (
	"context"
	"fmt"
	"time"
)

// issuesLimit bounds the listing, for which Alice reads every Issue's file.
const issuesLimit = 10 * time.Second

// FailingIssues names the scheduled Issues whose last run failed, or that cannot run, each with the word for which.
// OpenAlice's own message is left out, since it may quote an agent's output.
func (a Alice) FailingIssues(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, issuesLimit)
	defer cancel()
	board, err := get[struct {
		Workspaces []struct {
			Tag    string `json:"tag"`
			Issues []struct {
				ID     string   `json:"id"`
				DueAt  *float64 `json:"nextDueAtMs"`
				Health struct {
					State string `json:"state"`
				} `json:"automationHealth"`
			} `json:"issues"`
		} `json:"workspaces"`
	}](ctx, a, "/api/issues")
	var failing []string
	for _, workspace := range board.Workspaces {
		for _, issue := range workspace.Issues {
			// OpenAlice also calls an Issue blocked that has had its only run.
			if state := issue.Health.State; state == "failed" || (state == "blocked" && issue.DueAt != nil) {
				failing = append(failing, fmt.Sprintf("%s/%s (%s)", shorten(workspace.Tag), shorten(issue.ID), state))
			}
		}
	}
	return failing, err
}

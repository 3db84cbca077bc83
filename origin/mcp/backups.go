package mcp

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/transfer"
	"alicectl/probe/health"
)

// maxBackups keeps one result from filling a model's context. The newest are kept.
const maxBackups = 100

type backupsResult struct {
	Project   string    `json:"project"`
	LastGood  *backup   `json:"lastGood" jsonschema:"the newest backup that could bring the project back with its accounts, or null"`
	Schedule  *schedule `json:"schedule" jsonschema:"null if the project is not backed up by itself"`
	Backups   []backup  `json:"backups"`
	Truncated bool      `json:"truncated" jsonschema:"whether older backups were left out"`
	advice
}

type schedule struct {
	When        string    `json:"when" jsonschema:"a cron expression or an interval"`
	Destination string    `json:"destination"`
	NextAt      time.Time `json:"nextAt,omitzero"`
	Idle        string    `json:"idle,omitempty" jsonschema:"why nothing runs the schedule"`
}

type backup struct {
	CreatedAt time.Time `json:"createdAt"`
	Location  string    `json:"location" jsonschema:"the file or the repository"`
	Host      string    `json:"host" jsonschema:"the computer that wrote it"`
	Snapshot  string    `json:"snapshot,omitempty"`
	State     string    `json:"state" jsonschema:"whether it is whole, and still there"`
	Good      bool      `json:"good" jsonschema:"whether it could bring the project back with its accounts"`
	Files     int       `json:"files"`
	Bytes     int64     `json:"bytes"`
}

func describeBackup(record api.BackupRecord) backup {
	return backup{
		CreatedAt: record.CreatedAt, Location: visible(record.Location), Host: visible(record.Host), Snapshot: visible(record.Snapshot),
		State: record.State(), Good: record.Good() && !record.Missing, Files: record.Files, Bytes: record.Bytes,
	}
}

func readBackups(ctx context.Context, c *call, in projectInput) (result backupsResult, err error) {
	if err := c.resolve(ctx, in, "project backups"); err != nil {
		return result, err
	}
	list, err := transfer.ListBackups(ctx, c.Origin, c.target, nil, c.watch)
	if err != nil {
		return result, err
	}
	result = backupsResult{Project: nameOf(c.target.Machine, list.Project), Backups: []backup{}, Truncated: len(list.Backups) > maxBackups}
	for _, record := range list.Backups[:min(len(list.Backups), maxBackups)] {
		result.Backups = append(result.Backups, describeBackup(record))
	}
	standing := health.BackupOf(api.Status{Backup: list.Status})
	if planned := standing.Schedule; planned != nil {
		result.Schedule = &schedule{visible(planned.When), visible(planned.Destination()), standing.NextAt, visible(standing.Idle)}
	}
	if problem := standing.Problem(); problem != "" {
		c.warn(&fault.Error{Message: problem, Advice: fault.Advice{Next: standing.Remedy()}}, c.target)
	}
	var next []fault.Action
	if standing.LastGood == nil {
		next = append(next, fault.OnProject("project", "backup"))
	} else {
		result.LastGood = new(describeBackup(*standing.LastGood))
	}
	result.advice = c.advice(c.commands(next, c.target)...)
	return result, nil
}

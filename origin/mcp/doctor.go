package mcp

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
)

type doctorInput struct {
	projectInput
	Verbose bool `json:"verbose,omitempty" jsonschema:"also list the checks that passed"`
}

type doctorResult struct {
	Project string  `json:"project"`
	Overall string  `json:"overall" jsonschema:"healthy, stopped, degraded or error"`
	Passed  int     `json:"passed" jsonschema:"the number of checks that passed"`
	Checks  []check `json:"checks"`
	advice
}

type check struct {
	ID          string      `json:"id"`
	Status      api.Verdict `json:"status" jsonschema:"pass, warn, fail, or unverified for a check that could not run"`
	Summary     string      `json:"summary"`
	Detail      string      `json:"detail,omitempty"`
	Hint        string      `json:"hint,omitempty"`
	NextActions []string    `json:"nextActions,omitempty"`
}

// readDoctor leaves finding the Default to Origin.Doctor, for which a broken configuration is a finding.
func readDoctor(ctx context.Context, c *call, in doctorInput) (result doctorResult, err error) {
	var selectors origin.Selectors
	if in.Project != "" {
		if err := c.resolve(ctx, in.projectInput, "doctor"); err != nil {
			return result, err
		}
		selectors = origin.Selectors{Machine: c.target.Machine.Selector(), Project: c.target.Selection.Project}
	}
	report, err := c.Origin.Doctor(ctx, selectors, 0, c.watch)
	if err != nil {
		return result, err
	}
	key := report.Target.Selection.Project
	if key == "" && report.Status != nil {
		key = report.Status.AliceProject.Key
	}
	result = doctorResult{Project: nameOf(report.Target.Machine, key), Overall: report.Overall(), Passed: report.Count(api.Pass), Checks: []check{}}
	var next []string
	for _, one := range report.Checks {
		if one.Status != api.Pass || in.Verbose {
			commands := c.commands(one.Next, report.Target)
			result.Checks = append(result.Checks, check{visible(one.ID), one.Status, visible(one.Summary), visible(one.Detail), visible(one.Hint), commands})
			next = append(next, commands...)
		}
	}
	result.advice = c.advice(next...)
	return result, nil
}

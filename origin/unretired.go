package origin

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// CopyAt is the machine's project that has the home of a place and one of these accounts. The home notThis is passed over.
func (r Reading) CopyAt(place api.Place, accounts []api.TradingAccount, notThis string) (api.ProjectStatus, bool) {
	for _, row := range r.Inventory.Projects {
		other := notThis == "" || row.Project.HomeID != notThis
		if other && row.Project.Home == place.Home && row.Status.Trading != nil && api.ShareAccount(row.Status.Trading.Accounts, accounts) {
			return row, true
		}
	}
	return api.ProjectStatus{}, false
}

// unretired is an original whose machine answers again, after its standby was promoted without it.
type unretired struct {
	problem *fault.Error
	// reading is the index of its machine. key is "" if that does not list it.
	reading int
	key     string
}

// findUnretired looks for the originals that a promoted project remembers. homeID is that project's.
func findUnretired(readings []Reading, promoted Target, homeID string, trading *api.Trading) (found []unretired) {
	if trading == nil || !trading.Role.MayTrade() {
		return nil
	}
	name := promoted.Machine.Selector() + "/" + promoted.Selection.Project
	finish := fault.Command("project", "promote", name)
	if promoted.Selection.Project == "" {
		name = promoted.Selection.Home
		finish = fault.Command("project", "promote", "--machine", promoted.Machine.Selector(), "--home", name)
	}
	for _, place := range trading.Role.Unretired {
		keyIsKnown := slices.ContainsFunc(readings, func(r Reading) bool { return r.Machine.Key == place.Machine })
		for i, reading := range readings {
			row, listed := reading.CopyAt(place, trading.Accounts, homeID)
			answers := reading.Connection.Answers() && reading.Issue == nil
			isThere := reading.Machine.Key == place.Machine || (!keyIsKnown && listed)
			if !answers || !isThere || (listed && !row.Status.Trading.Role.MayTrade() && row.Fault == nil) {
				continue
			}
			problem := fault.Errorf(api.CodeNotRetired, "%s was promoted in place of %s, whose machine answers again, and which is not retired",
				name, place)
			problem = problem.WithHint("until it is, both copies can trade on the same accounts").Try(finish)
			found = append(found, unretired{problem, i, row.Project.Key})
		}
	}
	return found
}

// markUnretired shows an unfinished retirement on both of its projects. It follows markClashes, whose advice it replaces.
func markUnretired(readings []Reading) {
	mark := func(reading *Reading, key string, problem *fault.Error) {
		if reading.Clashes == nil {
			reading.Clashes = map[string]Clash{}
		}
		earlier := reading.Clashes[key]
		reading.Clashes[key] = Clash{Certain: true, Dormant: !earlier.TradesTwice(), Problem: problem}
	}
	for i, reading := range readings {
		if reading.SameAs != nil {
			continue
		}
		for _, project := range reading.Inventory.Projects {
			for _, original := range findUnretired(readings, reading.Target(project), project.Project.HomeID, project.Status.Trading) {
				mark(&readings[i], project.Project.Key, original.problem)
				if original.key != "" {
					mark(&readings[original.reading], original.key, original.problem)
				}
			}
		}
	}
}

// examineUnretired asks after the originals that a promoted project remembers.
func (o *Origin) examineUnretired(ctx context.Context, target Target, status api.Status) []api.Check {
	const id = "trading.original"
	if status.Trading == nil || !status.Trading.Role.MayTrade() || len(status.Trading.Role.Unretired) == 0 {
		return nil
	}
	machines, err := o.Fleet(ctx, "")
	if err != nil {
		return []api.Check{api.Unverified.Because(id, err)}
	}
	ctx, cancel := context.WithTimeout(ctx, aliasLimit)
	defer cancel()
	readings, _ := o.ReadFleet(ctx, withoutUpload(machines), 0, nil) // a machine that is late is one that does not answer
	var homeID string
	for _, reading := range readings {
		if row, listed := reading.CopyAt(api.Place{Home: status.Home}, status.Trading.Accounts, ""); listed && reading.Machine.Key == target.Machine.Key {
			homeID = row.Project.HomeID
		}
	}
	if found := findUnretired(readings, target, homeID, status.Trading); len(found) > 0 {
		return []api.Check{api.Fail.Because(id, found[0].problem)}
	}
	check := api.Warn.Check(id, "the original, %s, could not be retired when this copy was promoted", status.Trading.Role.Unretired[0])
	return []api.Check{check.WithAdvice("revoke the broker keys that it holds, and promote this copy again when its machine answers",
		fault.OnProject("project", "promote"))}
}

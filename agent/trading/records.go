package trading

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/home/issue"
	"alicectl/agent/home/workspace"
	"alicectl/registry/file"
)

const (
	// maxLedger is more than OpenAlice can write, since it makes one string of a ledger.
	maxLedger = 1 << 30
	// maxIssues bounds a list of scheduled Issues.
	maxIssues = 50
	// markerSeparator is between a Workspace's id and an Issue's, in the key of a marker.
	markerSeparator = " "
)

// ReadRecords says how far a home's trade ledgers and schedules have come.
func ReadRecords(h home.Home) (api.Records, error) {
	markers, err := readMarkers(h)
	if err != nil {
		return api.Records{}, err
	}
	records := api.Records{Ledgers: map[string]api.LedgerEnd{}, Markers: markers}
	accounts, err := os.ReadDir(h.Data("trading"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return records, err
	}
	for _, account := range accounts {
		if account.Type().IsRegular() {
			continue
		}
		content, err := file.Read(h.Data("trading", account.Name(), "commit.json"), maxLedger)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return records, err
		}
		if ledger := describeLedger(content); ledger.Head != "" {
			records.Ledgers[encodableName(account.Name())] = ledger
		}
	}
	return records, nil
}

// describeLedger has no Head for a ledger without commits.
func describeLedger(content []byte) api.LedgerEnd {
	list := gjson.GetBytes(content, "commits")
	if !gjson.ValidBytes(content) || !list.IsArray() {
		return api.LedgerEnd{Head: fmt.Sprintf("%x", sha256.Sum256(content)), Damaged: true}
	}
	commits := list.Array()
	if len(commits) == 0 {
		return api.LedgerEnd{}
	}
	last := commits[len(commits)-1]
	head := fmt.Sprintf("%d:%s", len(commits), shorten(last.Get("hash").Str))
	return api.LedgerEnd{Head: head, Commits: len(commits), LastAt: encodable(last.Get("timestamp").Time())}
}

// encodable is the nearest time that JSON can hold. One wild time in a file must not fail a promotion.
func encodable(at time.Time) time.Time {
	switch last := time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC); {
	case at.After(last):
		return last
	case at.Before(time.Time{}):
		return time.Time{}
	default:
		return at.UTC()
	}
}

// encodableName is a name that JSON carries unchanged, so that the origin compares like with like.
func encodableName(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// readMarkers takes a damaged file for an empty one, as OpenAlice does.
func readMarkers(h home.Home) (map[string]time.Time, error) {
	content, err := file.Read(filepath.Join(h.LauncherRoot, "state", "schedule-markers.json"), home.MaxConfigSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	markers := map[string]time.Time{}
	for key, marker := range gjson.GetBytes(content, "markers").ForEach {
		if marker.IsObject() {
			marker = marker.Get("fired")
		}
		if marker.Type == gjson.Number {
			markers[encodableName(key.Str)] = encodable(time.UnixMilli(marker.Int()))
		}
	}
	return markers, nil
}

// ScheduledIssues names the Issues that a running OpenAlice would fire in this home, each with its schedule.
func ScheduledIssues(ctx context.Context, h home.Home) []string {
	markers, _ := readMarkers(h) // without them, an Issue that has had its one run is named too
	workspaces, _ := workspace.Of(h, nil).List()
	var names []string
	for _, space := range workspaces {
		if space.Lifecycle != workspace.Active {
			continue
		}
		issues, _, _ := issue.In(space.Dir).List(ctx) // OpenAlice does not run one that cannot be read
		for _, one := range issues {
			_, fired := markers[space.ID+markerSeparator+one.ID]
			if one.When == nil || !one.Open() || (one.When.At != "" && fired) {
				continue
			}
			when := strings.TrimSpace(one.When.Kind + " " + one.When.At + one.When.Every + one.When.Cron)
			names = append(names, fmt.Sprintf("%s/%s (%s)", shorten(space.Tag), shorten(one.ID), shorten(when)))
		}
	}
	if len(names) > maxIssues {
		names = append(names[:maxIssues], fmt.Sprintf("%d more", len(names)-maxIssues))
	}
	return names
}

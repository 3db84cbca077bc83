package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/testenv/webapi"
)

// This file reads homes and alerts with code of its own, so that a fault in the product's readers cannot hide one in its writers.

// role is what a home's own file says that it is.
type role int

const (
	// roleNone is for a home that does not exist.
	roleNone role = iota
	roleActive
	roleStandby
	roleRetired
)

func readJSON(path string) gjson.Result {
	data, _ := os.ReadFile(path) // a file that is absent has no fields
	return gjson.ParseBytes(data)
}

func readRole(home string) role {
	file := readJSON(filepath.Join(home, ".alicectl-role.json"))
	switch _, err := os.Stat(home); {
	case err != nil:
		return roleNone
	case file.Get("retired").Exists():
		return roleRetired
	case file.Get("standby").Exists():
		return roleStandby
	}
	return roleActive
}

// savedMode is the mode in which OpenAlice's own CLI would start a home.
func savedMode(home string) mode {
	return parseMode(readJSON(filepath.Join(home, "data", "config", "trading.json")).Get("mode").Str)
}

// homesOn lists a machine's homes, with those that were set aside, and without a transfer's staging.
func homesOn(m *machine) (homes []string) {
	entries, _ := os.ReadDir(m.homesDir()) // the model misses a home that cannot be seen
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			homes = append(homes, filepath.Join(m.homesDir(), entry.Name()))
		}
	}
	return homes
}

// accountsIn lists the accounts that have a ledger in a home.
func accountsIn(home string) (ids []string) {
	ledgers, _ := filepath.Glob(webapi.LedgerFile(home, "*"))
	for _, path := range ledgers {
		ids = append(ids, filepath.Base(filepath.Dir(path)))
	}
	return ids
}

// readLedger returns the orders of a ledger. One that is being written is torn for a moment, so it is read again for a while.
func readLedger(home, account string) (orderSet, error) {
	const tries, interval = 40, 50 * time.Millisecond
	messages, err := webapi.Messages(webapi.LedgerFile(home, account))
	for try := 1; try < tries && errors.Is(err, webapi.ErrTorn); try++ {
		time.Sleep(interval)
		messages, err = webapi.Messages(webapi.LedgerFile(home, account))
	}
	held := orderSet{}
	for _, message := range messages {
		var number int
		if _, err := fmt.Sscanf(strings.TrimPrefix(message, "[rejected] "), orderFormat, &number); err == nil {
			held[number] = true
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return held, nil
	}
	return held, err
}

func missing(owed, held orderSet) (numbers []int) {
	for number := range owed {
		if !held[number] {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func brief(numbers []int) string {
	if len(numbers) > 5 {
		return fmt.Sprintf("%d to %d (%d of them)", numbers[0], numbers[len(numbers)-1], len(numbers))
	}
	return fmt.Sprint(numbers)
}

// alertsOf picks a project's from the JSON that the pager has had.
func alertsOf(all []string, r *replica) (alerts []gjson.Result) {
	for _, body := range all {
		if alert := gjson.Parse(body); alert.Get("project").Str == r.key {
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// hasOpenOutage reports whether the user has been told that trading has stopped, and not that it is back.
func hasOpenOutage(alerts []gjson.Result) bool {
	open := map[string]bool{}
	for _, alert := range alerts {
		id, kind := alert.Get("incident.id").Str, alert.Get("incident.kind").Str
		switch phase := alert.Get("phase").Str; {
		case phase == "ended":
			delete(open, id)
		case phase == "opened" && slices.Contains([]string{"crash", "crash-loop", "hang", "slow-start", "trading-down", "account-offline", "reboot"}, kind):
			open[id] = true
		}
	}
	return len(open) > 0
}

func tellsOfTear(alerts []gjson.Result, since time.Time) bool {
	return slices.ContainsFunc(alerts, func(alert gjson.Result) bool {
		return alert.Get("incident.kind").Str == "ledger-damaged" && alert.Get("at").Time().After(since)
	})
}

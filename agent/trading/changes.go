package trading

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// AccountChanges says how one list of broker accounts would become another. Either may be unreadable.
// It quotes guards and switches, and never a broker's settings, which hold its keys.
func AccountChanges(now, then json.RawMessage) []string {
	changes := []string{}
	before, readable := accountsByID(now)
	if !readable {
		changes = append(changes, "the present accounts cannot be read")
	}
	after, readable := accountsByID(then)
	if !readable {
		return append(changes, "the backup's accounts cannot be read, and take the place of the present ones")
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[id]; !stays {
			changes = append(changes, accountName(before[id])+" is removed")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(after)) {
		if old, found := before[id]; found {
			changes = append(changes, fieldChanges(old, after[id])...)
		} else {
			changes = append(changes, fmt.Sprintf("%s is added, with the guards %s", accountName(after[id]), valueText(after[id].Get("guards"))))
		}
	}
	return changes
}

func accountsByID(document json.RawMessage) (accounts map[string]gjson.Result, readable bool) {
	list := gjson.ParseBytes(document)
	if !gjson.ValidBytes(document) || !list.IsArray() {
		return nil, false
	}
	accounts = map[string]gjson.Result{}
	for _, account := range list.Array() {
		accounts[account.Get("id").String()] = account
	}
	return accounts, true
}

func accountName(account gjson.Result) string {
	name := "account " + shorten(account.Get("id").String())
	if label := account.Get("label").Str; label != "" {
		name += " (" + shorten(label) + ")"
	}
	return name
}

func fieldChanges(before, after gjson.Result) (changes []string) {
	old, fields := before.Map(), after.Map()
	all := map[string]gjson.Result{}
	maps.Copy(all, old)
	maps.Copy(all, fields)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch from, to := old[key], fields[key]; {
		case canonical(from) == canonical(to):
		case key == "guards" || key == "label" || key == "presetId" || ((from.IsBool() || !from.Exists()) && (to.IsBool() || !to.Exists())):
			changes = append(changes, fmt.Sprintf("%s: %s %s becomes %s", accountName(before), shorten(key), valueText(from), valueText(to)))
		case key == "presetConfig":
			changes = append(changes, accountName(before)+": its broker's settings or keys change")
		default:
			changes = append(changes, fmt.Sprintf("%s: %s changes", accountName(before), shorten(key)))
		}
	}
	return changes
}

// canonical is a value with its keys in order, and no spaces.
func canonical(value gjson.Result) string {
	text, _ := json.Marshal(value.Value()) // it has come from JSON
	return string(text)
}

func valueText(value gjson.Result) string {
	if !value.Exists() {
		return "(none)"
	}
	return fmt.Sprintf("%.1000s", canonical(value))
}

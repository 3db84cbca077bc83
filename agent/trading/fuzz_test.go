package trading

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
)

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// FuzzAnswer replaces one of Alice's answers. A reading is ready only if all of it is known, and read checks that it has no secret.
func FuzzAnswer(f *testing.F) {
	routes := slices.Sorted(maps.Keys(wellAnswers()))
	for index, route := range routes {
		f.Add(uint8(index), strings.ReplaceAll(wellAnswers()[route], "PRIVATE", "x"))
		f.Add(uint8(index), "null")
	}
	f.Fuzz(func(t *testing.T, index uint8, answer string) {
		if strings.Contains(answer, "PRIVATE") || answer == hangs {
			t.Skip()
		}
		got := read(t, map[string]string{routes[int(index)%len(routes)]: answer})
		if _, err := json.Marshal(got); err != nil {
			t.Fatal(err)
		}
		if got.State == api.TradingOff && got.Mode != api.TradingLite {
			t.Fatalf("trading is off in %q", got.Mode)
		}
		if got.State != api.TradingReady {
			return
		}
		unwell := slices.ContainsFunc(got.Accounts, func(a api.TradingAccount) bool { return a.Enabled && a.Health != api.AccountHealthy })
		if unwell || got.StagedOrders == nil || got.PendingOrders == nil || (got.Mode != api.TradingPro && got.Mode != api.TradingReadonly) {
			t.Fatalf("%+v is called ready", got)
		}
	})
}

// fieldsOf reads an object as OpenAlice does: of two fields with one name, the last counts.
func fieldsOf(content []byte) (fields map[string]json.RawMessage, isObject bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, content) != nil || json.Unmarshal(compact.Bytes(), &fields) != nil {
		return nil, false
	}
	return fields, fields != nil
}

// FuzzModeFile checks that a saved mode is the one that OpenAlice reads, and that nothing else in its file changes.
func FuzzModeFile(f *testing.F) {
	f.Add([]byte(`{"mode":"pro","keylessDataSources":["okx"],"limit":1e999}`))
	f.Add([]byte(`{"mode":"lite","mode":"pro"}`))
	f.Add([]byte(`{"mode":"lite","m\u006fde":"pro","Mode":1}`))
	f.Add([]byte("\ufeff{\"mode\":[]}\r\n"))
	f.Add([]byte(`{"mode":"pr`))
	h := home.Home{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte) {
		writeFile(t, ModeFile(h), content)
		before, isObject := fieldsOf(content)
		var theirs api.TradingMode
		_ = json.Unmarshal(before["mode"], &theirs)
		if ours, err := SavedMode(h); err == nil && isObject && ours != theirs && (ours != "" || slices.Contains(api.TradingModes(), theirs)) {
			t.Fatalf("we read %q, and OpenAlice %q", ours, theirs)
		}
		err := SaveMode(h, api.TradingReadonly)
		written, _ := os.ReadFile(ModeFile(h))
		if err != nil {
			if !bytes.Equal(written, content) || NextMode(h, nil).Value != api.TradingUnknown {
				t.Fatalf("after %v the file is %q, in %s", err, written, NextMode(h, nil).Value)
			}
			return
		}
		after, _ := fieldsOf(written)
		if string(after["mode"]) != `"readonly"` {
			t.Fatalf("%q became %q", content, written)
		}
		delete(before, "mode")
		delete(after, "mode")
		if isObject && !slices.Equal(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
			t.Fatalf("%q became %q", content, written)
		}
	})
}

// FuzzAccountChanges checks that a list does not differ from itself, and that a change of keys is told of but not quoted.
func FuzzAccountChanges(f *testing.F) {
	f.Add([]byte(`[{"id":"a","label":"Paper","enabled":false,"guards":[{"type":"cooldown"}],"presetConfig":{"apiKey":"old"}}]`))
	f.Add([]byte(`[[],null,1,{"id":7}]`))
	f.Add([]byte(`[[]]`))
	f.Add([]byte(`{"id":"a"}`))
	other := []byte(`[{"id":"a","presetConfig":{"apiKey":"PRIVATE"}},{"token":"PRIVATE"}]`)
	f.Fuzz(func(t *testing.T, list []byte) {
		if bytes.Contains(list, []byte("PRIVATE")) {
			t.Skip()
		}
		if _, readable := accountsByID(list); readable != (len(AccountChanges(list, list)) == 0) {
			t.Fatalf("it differs from itself by %q", AccountChanges(list, list))
		}
		for _, changes := range [][]string{AccountChanges(list, other), AccountChanges(other, list)} {
			if len(changes) == 0 || strings.Contains(strings.Join(changes, ""), "PRIVATE") {
				t.Fatalf("got %q", changes)
			}
		}
	})
}

// FuzzRecords checks that whatever a home's ledger and markers hold reaches the origin as it was read.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"commits":[{"hash":"a","timestamp":"2026-01-02T03:04:05.000Z"}]}`), []byte(`{"markers":{"w a":1767323045000,"w b":{"fired":5}}}`))
	f.Add([]byte(`{"commits":[{"hash":"a","timestamp":"2026-01-02T03:04:05+24:00"}]}`), []byte(`{}`))
	f.Add([]byte(`{"commits":[{"ha`), []byte(`{"markers":{"in microseconds":1767323045000000,"before":-1e15}}`))
	f.Add([]byte(`0`), []byte("{\"markers\":{\"not UTF-8: \xff\":1}}"))
	dir := f.TempDir()
	h := home.Home{Dir: dir, LauncherRoot: filepath.Join(dir, "workspaces")}
	f.Fuzz(func(t *testing.T, ledger, markers []byte) {
		writeFile(t, h.Data("trading", "a", "commit.json"), ledger)
		writeFile(t, filepath.Join(h.LauncherRoot, "state", "schedule-markers.json"), markers)
		records, err := ReadRecords(h)
		if err != nil {
			t.Fatal(err)
		}
		if !json.Valid(ledger) && !records.Ledgers["a"].Damaged {
			t.Fatalf("%q is not called damaged", ledger)
		}
		sent, err := json.Marshal(records)
		var arrived api.Records
		if err != nil || json.Unmarshal(sent, &arrived) != nil {
			t.Fatalf("%+v cannot be sent: %v", records, err)
		}
		if newer := records.NewerThan(arrived, time.Time{}); newer != "" || len(records.Markers) != len(arrived.Markers) {
			t.Fatalf("%+v has %q, compared with itself", records, newer)
		}
	})
}

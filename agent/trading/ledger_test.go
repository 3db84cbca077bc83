package trading

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
)

const wholeLedger = `{
  "commits": [
    {"hash": "a1", "message": "one ]}", "strike": 1.7976931348623157e+308},
    {"hash": "b2", "message": "two"}
  ],
  "head": "b2"
}`

func homeWithLedger(t *testing.T, content string) (home.Home, Ledger) {
	t.Helper()
	h := home.Home{Dir: t.TempDir()}
	path := h.Data("trading", "paper", ledgerName)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return h, Ledgers(h)[0]
}

func TestATornLedgerGetsItsWholeEntriesBack(t *testing.T) {
	inSecond, _, _ := strings.Cut(wholeLedger, "two")
	for name, c := range map[string]struct{ torn, earlier, want string }{
		"made longer, and not written": {wholeLedger + "\x00\x00\x00", "", `["a1","b2"]`},
		"cut in an entry":              {inSecond, "", `["a1"]`},
		"cut in its head":              {wholeLedger[:len(wholeLedger)-4], "", `["a1","b2"]`},
		"emptied by a planned stop":    {"", wholeLedger, `["a1","b2"]`},
		"longer than it was":           {wholeLedger + "\x00", inSecond, `["a1","b2"]`},
		"emptied":                      {"", "", ""},
		"no ledger at all":             {`{"other": [{"hash": "a1"}`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h, ledger := homeWithLedger(t, c.torn)
			if !ledger.Read().IsTorn() {
				t.Fatal("it does not count as torn")
			}
			mended, err := ledger.Mend(ledger.Read(), Content(c.earlier))
			if err != nil {
				t.Fatal(err)
			}
			if kept, err := os.ReadFile(mended.Kept); err != nil || string(kept) != c.torn || len(KeptLedgers(h)) != 1 {
				t.Errorf("the kept file has %q: %v", kept, err)
			}
			now, err := os.ReadFile(ledger.Path)
			if c.want == "" {
				if !errors.Is(err, fs.ErrNotExist) || mended.Entries != 0 {
					t.Errorf("%d entries in %q", mended.Entries, now)
				}
				return
			}
			hashes := gjson.GetBytes(now, "commits.#.hash")
			if Content(now).IsTorn() || hashes.Raw != c.want || gjson.GetBytes(now, "head").Str != hashes.Array()[mended.Entries-1].Str {
				t.Errorf("%d entries in %s", mended.Entries, now)
			}
			if mended.Entries == 2 && string(now) != wholeLedger {
				t.Errorf("it is not byte for byte what it was: %s", now)
			}
		})
	}
}

func TestALedgerThatWasOnlyBeingWrittenIsLeftAlone(t *testing.T) {
	for _, partial := range []string{"", wholeLedger[:len(wholeLedger)-20]} {
		h, ledger := homeWithLedger(t, partial)
		torn := ledger.Read()
		if err := os.WriteFile(ledger.Path, []byte(wholeLedger), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ledger.Mend(torn, nil)
		if fault.CodeOf(err) != api.CodeChanged || string(ledger.Read()) != wholeLedger || len(KeptLedgers(h)) > 0 {
			t.Errorf("%v, and it has %q", err, ledger.Read())
		}
	}
}

// FuzzSalvage checks that what is saved of a ledger is whole, and is its own beginning up to its last entry.
func FuzzSalvage(f *testing.F) {
	f.Add(wholeLedger)
	f.Add(wholeLedger[:len(wholeLedger)/2] + "\x00\x00")
	f.Add(`{"commits":[{"hash":"\"<"},{"hash":1}`)
	f.Fuzz(func(t *testing.T, torn string) {
		whole, entries := Content(torn).salvage()
		if entries == 0 {
			return
		}
		commits := gjson.GetBytes(whole, "commits").Array()
		if whole.IsTorn() || len(commits) != entries {
			t.Fatalf("%d entries are said to be in %q", entries, whole)
		}
		last := commits[entries-1].Raw
		if end := strings.LastIndex(string(whole), last) + len(last); !strings.HasPrefix(torn, string(whole[:end])) {
			t.Fatalf("%q does not begin with the entries of %q", torn, whole)
		}
	})
}

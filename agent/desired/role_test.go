package desired

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

const (
	lite     = api.TradingLite
	readonly = api.TradingReadonly
	pro      = api.TradingPro
)

func TestModeOfCopy(t *testing.T) {
	recorded := func(mode api.TradingMode) State { return State{RoleInHome: true, Role: api.Role{Mode: mode}} }
	for _, test := range []struct {
		name                string
		state               State
		saved, forced, want api.TradingMode
	}{
		{"no limit", State{}, "", "", ""},
		{"the file", State{}, readonly, "", readonly},
		{"a variable", State{}, "", readonly, readonly},
		{"a variable below the file", State{}, pro, lite, lite},
		{"a variable above the file", State{}, readonly, pro, readonly},
		{"the mode command's limit", State{ModeLimit: readonly}, "", pro, readonly},
		{"a limit that the Web UI has lifted", State{ModeLimit: readonly}, pro, "", pro},
		{"a recorded mode", recorded(readonly), lite, "", readonly},
		{"a recorded automatic mode", recorded(""), lite, "", ""},
		{"a recorded mode and a variable", recorded(pro), lite, readonly, readonly},
		{"a damaged role", State{RoleErr: fs.ErrInvalid}, pro, "", lite},
	} {
		if got := test.state.ModeOfCopy(test.saved, test.forced); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

// traderHome is a store whose home has a broker account, in readonly.
func traderHome(t *testing.T) Store {
	t.Helper()
	store := Store{StateDir: t.TempDir()}
	store.Launch.ID, store.Launch.Home.Value = "id", t.TempDir()
	for name, content := range map[string]string{"accounts.json": `[{"id":"a"}]`, "trading.json": `{"mode":"readonly","kept":1}`} {
		if err := file.Write(store.home().Config(name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestAHomeThroughItsRoles(t *testing.T) {
	copied := func(from api.Inheritance) func(Store) error {
		return func(s Store) error {
			_, err := Inherit(s.home(), from, false)
			return err
		}
	}
	retireTo := func(project string, mode api.TradingMode) func(Store) error {
		return func(s Store) error { return s.Retire(api.Retirement{To: api.Place{Project: project}}, mode) }
	}
	steps := map[string]func(Store) error{
		"retire": retireTo("first", readonly), "retire-again": retireTo("second", lite), "undo": Store.UndoRetirement,
		"arrive":  copied(api.Inheritance{Mode: pro}),
		"restore": copied(api.Inheritance{Mode: pro, Standby: &api.Standby{}}), "restore-auto": copied(api.Inheritance{Standby: &api.Standby{}}),
		"promote": func(s Store) error { return s.Promote(nil) },
		"disown":  func(s Store) error { return os.Remove(s.home().Config("accounts.json")) },
	}
	for story, want := range map[string]string{
		"retire":                   "retired file=lite recorded=readonly to=first",
		"retire retire-again":      "retired file=lite recorded=readonly to=first",
		"retire undo":              "active file=readonly recorded= to=",
		"undo":                     "active file=readonly recorded= to=",
		"retire arrive":            "active file=pro recorded= to=",
		"restore":                  "standby file=lite recorded=pro to=",
		"restore undo":             "standby file=lite recorded=pro to=",
		"restore retire":           "retired file=lite recorded=pro to=first",
		"restore retire undo":      "standby file=lite recorded=pro to=",
		"restore promote":          "active file=pro recorded= to=",
		"restore promote promote":  "active file=pro recorded= to=",
		"restore-auto promote":     "active file= recorded= to=",
		"disown restore":           "active file=pro recorded= to=",
		"retire restore promote":   "active file=pro recorded= to=",
		"restore disown undo undo": "standby file=lite recorded=pro to=",
	} {
		store := traderHome(t)
		for step := range strings.FieldsSeq(story) {
			if err := steps[step](store); err != nil {
				t.Fatalf("%s, at %s: %v", story, step, err)
			}
		}
		state := store.Read("")
		saved, _ := trading.SavedMode(store.home())
		role := state.Role
		if got := fmt.Sprintf("%s file=%s recorded=%s to=%s", role.Name, saved, role.Mode, role.Successor().Project); got != want {
			t.Errorf("%s: got %q, want %q", story, got, want)
		}
		if (state.CheckStart() != nil) != (role.Name == api.RoleRetired) || (state.CheckMode() == nil) != (role.Name == api.RoleActive) {
			t.Errorf("%s: a start gives %v, and a change of mode %v", story, state.CheckStart(), state.CheckMode())
		}
		if settings, _ := os.ReadFile(trading.ModeFile(store.home())); !strings.Contains(string(settings), `"kept"`) {
			t.Errorf("%s: OpenAlice's other settings are lost: %s", story, settings)
		}
	}
}

func TestARoleThatCannotBeReadForbidsAStart(t *testing.T) {
	for _, content := range []string{"", "{", "{}", "[]", `{"name":"standby"}`, `{"name":"observer"}`, `{"name":"active","retired":{}}`} {
		store := traderHome(t)
		if err := file.Write(store.RolePath(), []byte(content)); err != nil {
			t.Fatal(err)
		}
		if err := store.Read("").CheckStart(); fault.CodeOf(err) != fault.CodeProjectConfig {
			t.Errorf("with %q, a start gives %v", content, err)
		}
	}
}

func TestACopyWithoutItsKeyIsInLiteUntilOurFirstStart(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(Store) error
		want      api.TradingMode
	}{
		"nothing":         {func(Store) error { return nil }, pro},
		"mode lite":       {func(s Store) error { return s.SetModeLimit(lite) }, lite},
		"mode readonly":   {func(s Store) error { return trading.SaveMode(s.home(), readonly) }, readonly},
		"other accounts":  {func(s Store) error { return file.Write(s.home().Config("accounts.json"), []byte(`[{"id":"b"}]`)) }, lite},
		"a start, and UI": {func(s Store) error { return errors.Join(s.StopAwaitingKey(), trading.SaveMode(s.home(), lite)) }, lite},
	} {
		store := traderHome(t)
		unreadable := file.Write(store.home().Config("accounts.json"), []byte("sealed"))
		_, err := Inherit(store.home(), api.Inheritance{Mode: pro, Standby: &api.Standby{}}, true)
		before, _ := trading.SavedMode(store.home())
		if err := errors.Join(unreadable, err, test.meanwhile(store), store.StopAwaitingKey()); err != nil {
			t.Fatal(err)
		}
		if after, _ := trading.SavedMode(store.home()); before != lite || after != test.want {
			t.Errorf("after %s: the file had %q, and has %q", name, before, after)
		}
	}
}

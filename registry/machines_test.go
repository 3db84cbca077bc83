package registry

import (
	"errors"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

func (f *fixture) addMachine(label string) MachineEntry {
	f.t.Helper()
	machine, err := f.AddMachine(f.t.Context(), MachineEntry{Label: label, Target: "ada@box"}, nil)
	noError(f.t, err)
	return machine
}

func TestANewMachineIsPreparedBeforeItCanBeFound(t *testing.T) {
	f := newFixture(t, "")
	var prepared MachineEntry
	added, err := f.AddMachine(t.Context(), MachineEntry{Label: "box", Target: "ada@box"}, func(entry MachineEntry) {
		prepared = entry
		found, err := f.Machines(t.Context())
		noError(t, err)
		equal(t, len(found), 0)
	})
	noError(t, err)
	equal(t, prepared, added)
}

func TestMachineLifecycle(t *testing.T) {
	f := newFixture(t, "")
	given := MachineEntry{Label: " Build Box ", Target: "ada@box", SSHPort: 2222, IdentityFile: "~/.ssh/box"}
	noError(t, f.CheckMachine(t.Context(), given))
	equal(t, file.Exists(f.Root()), false)
	box, err := f.AddMachine(t.Context(), given, nil)
	noError(t, err)
	equal(t, isHex(box.ID, 32), true)
	f.wantJSON("ROOT/machines.json", `{"schemaVersion":1,"machines":{"build-box":{"id":"`+box.ID+`",
		"displayName":"Build Box","sshTarget":"ada@box","sshPort":2222,"identityFile":"~/.ssh/box","enabled":true}}}`)
	f.wantMode("ROOT/machines.json", 0o600)

	_, err = f.RenameMachine(t.Context(), "Build Box", "Büro")
	noError(t, err)
	_, err = f.EnableMachine(t.Context(), box.ID, false)
	noError(t, err)
	box.Label, box.Enabled = "Büro", false
	attic := f.addMachine("attic")
	machines, err := f.Machines(t.Context())
	noError(t, err)
	equal(t, machines, []MachineEntry{attic, box})

	for _, want := range machines {
		removed, err := f.RemoveMachine(t.Context(), want.Key)
		noError(t, err)
		equal(t, removed, want)
	}
	f.wantJSON("ROOT/machines.json", `{"schemaVersion":1}`)
	equal(t, file.Exists(f.ConfigPath()), false)
}

func TestKeyFromLabel(t *testing.T) {
	f := newFixture(t, "")
	long := strings.Repeat("x", 40)
	for _, test := range [][2]string{
		{"Cloud Prod #2", "cloud-prod-2"}, {"42", "machine"}, {"東京", "machine-2"}, {"Local", "local-2"},
		{"_1 a--b_ é", "a-b_"}, {"Box", "box"}, {"BOX", "box-2"}, {"box!", "box-3"},
		{long, long[:32]}, {long + "y", long[:30] + "-2"},
	} {
		equal(t, f.addMachine(test[0]).Key, test[1])
	}
	_, err := f.RenameMachine(t.Context(), "box", "attic")
	noError(t, err)
	equal(t, f.addMachine("Attic").Key, "attic-2") // "attic" would select the other
}

func TestMachineSelectors(t *testing.T) {
	const id = "00112233445566778899aabbccddeeff"
	f := newFixture(t, "")
	f.write("ROOT/machines.json", file.BOM+`{"schemaVersion":1,"defaultMachine":"box","machines":{
		"box":{"displayName":"twin","sshTarget":" old "},
		"new":{"id":"`+id+`","displayName":"box","sshTarget":"new"},
		"other":{"displayName":"twin","sshTarget":"other"}}}`+"\r\n")
	for selector, key := range map[string]string{id: "new", "box": "new", "new": "new", "other": "other"} {
		machine, err := f.Machine(t.Context(), selector)
		noError(t, err)
		equal(t, machine.Key, key)
	}
	machine, err := f.MachineByKey(t.Context(), "box")
	noError(t, err)
	equal(t, machine, MachineEntry{Key: "box", ID: "box", Label: "twin", Target: "old", Enabled: true})
	_, err = f.MachineByKey(t.Context(), "twin")
	equal(t, errors.Is(err, ErrUnknownMachine), true)

	for selector, want := range map[string]string{
		"bxo": `unknown machine "bxo"; did you mean box?`, "twin": "2 machines", "local": "this computer",
	} {
		_, err := f.Machine(t.Context(), selector)
		f.wantError(err, fault.CodeMachineConfig, want)
		equal(t, errors.Is(err, ErrUnknownMachine), selector == "bxo")
	}

	for _, selector := range []string{"new", "other", "box"} {
		_, err := f.RemoveMachine(t.Context(), selector)
		noError(t, err)
	}
	f.wantJSON("ROOT/machines.json", `{"schemaVersion":1}`)
}

func TestRefusedMachine(t *testing.T) {
	f := newFixture(t, "")
	f.addMachine("The Box")
	before := f.snapshot()
	for _, test := range []struct {
		machine MachineEntry
		want    string
	}{
		{MachineEntry{Label: "The Box", Target: "a"}, "already names the machine at ada@box"},
		{MachineEntry{Label: "the-box", Target: "a"}, "already names the machine at ada@box"},
		{MachineEntry{Label: "local", Target: "a"}, "this computer"},
		{MachineEntry{Label: strings.Repeat("a", 32), Target: "a"}, "a machine's id"},
		{MachineEntry{Label: "a\x1b[2J", Target: "a"}, "control characters"},
		{MachineEntry{Label: " ", Target: "a"}, "label must not be blank"},
		{MachineEntry{Label: "a"}, "must not be blank"},
		{MachineEntry{Label: "a", Target: "-v"}, "must not begin with -"},
		{MachineEntry{Label: "a", Target: "a b"}, "spaces"},
		{MachineEntry{Label: "a", Target: "a", SSHPort: 65536}, "SSH port"},
		{MachineEntry{Label: "a", Target: "a", IdentityFile: "key"}, "must be absolute"},
	} {
		f.wantError(f.CheckMachine(t.Context(), test.machine), fault.CodeMachineConfig, test.want)
		_, err := f.AddMachine(t.Context(), test.machine, nil)
		f.wantError(err, fault.CodeMachineConfig, test.want)
	}
	_, err := f.RenameMachine(t.Context(), "the-box", "local")
	f.wantError(err, fault.CodeMachineConfig, "this computer")
	_, err = f.RenameMachine(t.Context(), "the-box", "The Box")
	noError(t, err)
	equal(t, f.snapshot(), before)
}

func TestBadMachineFileIsNamedAndLeftAlone(t *testing.T) {
	machines := func(entries string) string { return `{"schemaVersion":1,"machines":{` + entries + `}}` }
	const entry = `{"id":"00112233445566778899aabbccddeeff","displayName":"A","sshTarget":"a"}`
	for _, test := range []struct {
		file string
		code fault.Code
		want string
	}{
		{`{"schemaVersion":2,"machines":7}`, fault.CodeNewerMachineConfig, "schemaVersion 2 is newer"},
		{"{\"schemaVersion\":1,\n}", fault.CodeMachineConfig, "line 2"},
		{`{"schemaVersion":1,"defaultMachine":"a"}`, fault.CodeMachineConfig, `defaultMachine names "a"`},
		{machines(`"local":` + entry), fault.CodeMachineConfig, "machines.local has the key"},
		{machines(`"a":` + entry + `,"b":` + entry), fault.CodeMachineConfig, `machines.b.id is also the id of machine "a"`},
		{machines(`"a":{"id":"1"}`), fault.CodeMachineConfig, "machines.a.id must be 32"},
		{machines(`"a":{"displayName":"A","SSHTarget":"a"}`), fault.CodeMachineConfig, "machines.a.sshTarget is missing"},
		{
			machines(`"a":{"displayName":"A","sshTarget":"a","enabled":null}`), fault.CodeMachineConfig,
			"machines.a.enabled must be true or false",
		},
	} {
		f := newFixture(t, "")
		f.write("ROOT/machines.json", test.file)
		_, err := f.AddMachine(t.Context(), MachineEntry{Label: "new", Target: "new"}, nil)
		f.wantError(err, test.code, "ROOT/machines.json: "+test.want)
		equal(t, f.read("ROOT/machines.json"), test.file)
	}
}

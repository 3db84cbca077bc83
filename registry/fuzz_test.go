package registry

import (
	"testing"

	"alicectl/agent/api"
	"alicectl/registry/jsontree"
)

// FuzzAcceptedIsReadBack checks that a setting or a machine which a command
// accepts makes a file that loads, and holds that value under that name.
func FuzzAcceptedIsReadBack(f *testing.F) {
	for _, c := range [][2]string{
		{keyHome, "~/a/../é"}, {keyPort, "+080"}, {keyPath, "/a:~/b"}, {"env.A", "<\n\u2028"},
		{keyDisplayName, " Cafe\u0301 "}, {"ada@box", "local-"},
	} {
		f.Add(c[0], c[1])
	}
	r := newFixture(f, "").Registry
	f.Fuzz(func(t *testing.T, key, value string) {
		reload := func(root *jsontree.Node, read func(field)) {
			data, err := jsontree.Indent(root.JSON())
			noError(t, err)
			root, err = jsontree.Parse(data)
			noError(t, err)
			noError(t, readFields(root, read))
		}
		if s, err := r.findSetting(key); err == nil {
			if text, err := s.check(value); err == nil {
				c := emptyConfig()
				c.root, _ = jsontree.Parse([]byte(schema3(`"projects":{}`)))
				s.write(c.entry(api.DefaultProject), text)
				reload(c.root, r.configReader(c))
				equal(t, c.stored(api.DefaultProject)[key].Value, text)
			}
		}

		file := &machineFile{}
		root, _ := jsontree.Parse([]byte(`{"schemaVersion":1,"machines":{"box":{"displayName":"Café","sshTarget":"a"}}}`))
		reload(root, r.machineReader(file))
		added, err := r.checkNewMachine(file, MachineEntry{Label: value, Target: key})
		if err != nil {
			return
		}
		added.Key, added.ID = file.newKey(added.Label), "0123456789abcdef0123456789abcdef"
		added.write(root.Object(fieldMachines, added.Key))
		file = &machineFile{}
		reload(root, r.machineReader(file))
		for name, want := range map[string]string{added.Label: added.Key, added.Key: added.Key, "Café": "box", "box": "box"} {
			found, err := file.find(name)
			noError(t, err)
			equal(t, found.Key, want)
		}
		found, _ := file.byKey(added.Key)
		equal(t, found, added)
	})
}

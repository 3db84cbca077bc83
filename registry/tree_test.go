package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// unknownFields makes unknown fields that a decode and encode would respell or misread.
type unknownFields struct{ *rand.Rand }

func (s unknownFields) members(depth int) []string {
	names := []string{`"Home"`, `"PORT"`, `"Projects"`, `"SchemaVersion"`, `"Enabled"`, `""`, `"a.b"`, `"<é>"`, `"\u0078"`, `"\ud800"`}
	var members []string
	for _, i := range s.Perm(len(names))[:s.IntN(4)] {
		members = append(members, names[i]+":"+s.value(depth))
	}
	return members
}

func (s unknownFields) value(depth int) string {
	scalars := []string{
		"null", "true", "1.0", "-0", "1E+400", "12345678901234567890123", "0.10", "[]",
		`"<>&"`, `"東京😀"`, `"\u00e9\/"`, `"\udc00"`, "\"\u2028\"", `" ,: "`,
	}
	switch choice := s.IntN(4); {
	case depth > 0 && choice == 0:
		return "{" + strings.Join(s.members(depth-1), ",") + "}"
	case depth > 0 && choice == 1:
		return "[" + s.value(depth-1) + "," + s.value(depth-1) + "]"
	default:
		return scalars[s.IntN(len(scalars))]
	}
}

// fill puts unknown fields in place of each @. The same seed gives the same fields.
func fill(seed uint64, template string) string {
	s := unknownFields{rand.New(rand.NewPCG(seed, 0))}
	for strings.Contains(template, "@") {
		template = strings.Replace(template, "@", strings.Join(append([]string{`,"mine":0`}, s.members(3)...), ","), 1)
	}
	return template
}

func compact(t testing.TB, data []byte) string {
	t.Helper()
	var out bytes.Buffer
	noError(t, json.Compact(&out, data))
	return out.String()
}

func TestUnknownFieldsSurviveEveryChange(t *testing.T) {
	const (
		config = `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":%q@},"defaults":{"port":%d,"alicectl":{%s"node":"/n"@}@},` +
			`"projects":{"lab":{"name":"lab","home":"/srv/lab","alicectl":{"env":{"A":%q}@}@}}@}`
		machines = `{"schemaVersion":1,"machines":{"box":{"displayName":%q,"sshTarget":"box","enabled":%t@}}@}`
	)
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, fill(seed, fmt.Sprintf(config, "default", 1, `"prepare":"make",`, "old")))
			f.write("ROOT/machines.json", fill(seed, fmt.Sprintf(machines, "Old", true)))
			f.create("brief")
			f.addMachine("brief")
			changes := []func() error{
				func() error { return f.SetDefault(t.Context(), localPair("lab")) },
				func() error { f.change(set(inDefaults(), "port", "2")); return nil },
				func() error { f.change(unset(inDefaults(), "prepare")); return nil },
				func() error { f.change(set(inProject("lab"), "env.A", "new")); return nil },
				func() error { _, err := f.RemoveProject(t.Context(), "brief", nil); return err },
				func() error { _, err := f.RemoveMachine(t.Context(), "brief"); return err },
				func() error { _, err := f.RenameMachine(t.Context(), "box", "New"); return err },
				func() error { _, err := f.EnableMachine(t.Context(), "box", false); return err },
			}
			for _, i := range rand.New(rand.NewPCG(seed, 1)).Perm(len(changes)) {
				noError(t, changes[i]())
			}
			equal(t, compact(t, []byte(f.read("ROOT/config.json"))), fill(seed, fmt.Sprintf(config, "lab", 2, "", "new")))
			equal(t, compact(t, []byte(f.read("ROOT/machines.json"))), fill(seed, fmt.Sprintf(machines, "New", false)))
		})
	}
}

// FuzzParsers checks that what parses is written back token for token, that no
// reader panics, and that a downgrade keeps every project and the Default.
func FuzzParsers(f *testing.F) {
	for _, seed := range []string{
		twoProjects,
		fill(1, `{"schemaVersion":2,"defaultProject":"default","defaults":{"appDir":null@}@}`),
		`{"schemaVersion":1,"defaultInstance":"a","instances":{"a":{"home":"~/a","port":8e1}}}`,
		`{"schemaVersion":1,"defaultMachine":"a","machines":{"a":{"displayName":"A","sshTarget":"a","sshPort":22}}}`,
		`{"schemaVersion":1,"target":{"machine":"a","project":"b"},"selectedHome":"~/.openalice"}`,
		file.BOM + "{\r\n\"a\" : [ {\"b\":1,\"b\":2} ] }",
	} {
		f.Add([]byte(seed))
	}
	r := newFixture(f, "").Registry
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := jsontree.Parse(data)
		if err != nil {
			equal(t, strings.HasPrefix(err.Error(), "line "), true)
			return
		}
		encoded, err := jsontree.Indent(root.JSON())
		noError(t, err)
		equal(t, compact(t, encoded), compact(t, file.TrimBOM(data)))

		_ = readFields(root, r.machineReader(&machineFile{}))
		_ = readFields(root, func(root field) { readRelayChoice(root); r.readDesktopChoice(emptyConfig(), root) })
		c := emptyConfig()
		c.root = root
		if readFields(root, r.configReader(c)) != nil {
			return
		}
		chosen := r.currentDefault(c)
		if c.schema == 1 || r.downgrade(c, 1) != nil {
			return
		}
		after, err := r.edited(c)
		noError(t, err)
		homes := func(c *config) map[string]string {
			homes := map[string]string{}
			for _, key := range c.keys() {
				homes[key] = r.storedLaunch(c, key).Home.Value
			}
			return homes
		}
		equal(t, homes(after), homes(c))
		equal(t, r.currentDefault(after) == chosen, true)
	})
}

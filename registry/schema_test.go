package registry

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

func TestFirstWriteOnAFreshMachine(t *testing.T) {
	f := newFixture(t, "")
	pair, saved, err := f.Default(t.Context())
	noError(t, err)
	equal(t, []any{pair, saved}, []any{localPair("default"), false})

	noError(t, f.SetDefault(t.Context(), api.Pair{Machine: "box", Project: "lab"}))
	f.wantJSON("ROOT/config.json",
		`{"schemaVersion":2,"alicectl":{"defaultTarget":{"machine":"box","project":"lab"},"defaultProject":null}}`)
	f.wantMode("ROOT", 0o700)
	f.wantMode("ROOT/config.json", 0o600)
	equal(t, len(f.snapshot()), 1)
	f.wantError(f.SetDefault(t.Context(), api.Pair{Project: "lab"}), fault.CodeUsage, `"/lab"`)
}

const (
	labAndLive = `{"lab":{"home":"/srv/lab"},"live":{"home":"/srv/live"}}`
	ownBoxLive = `"alicectl":{"defaultTarget":{"machine":"box","project":"live"},"defaultProject":"lab"}`
	extrasFile = "ROOT/config.alicectl.json"
)

func boxLive() api.Pair { return api.Pair{Machine: "box", Project: "live"} }

func (f *fixture) wantDefault(want api.Pair) {
	f.t.Helper()
	pair, _, err := f.Default(f.t.Context())
	noError(f.t, err)
	equal(f.t, pair, want)
}

func (f *fixture) downgrade(schema int) api.Downgraded {
	f.t.Helper()
	result, err := f.Downgrade(f.t.Context(), schema)
	noError(f.t, err)
	return result
}

// editConfig changes config.json as another program would.
func (f *fixture) editConfig(edit func(root *jsontree.Node)) {
	f.t.Helper()
	root, err := jsontree.Parse([]byte(f.read("ROOT/config.json")))
	noError(f.t, err)
	edit(root)
	f.write("ROOT/config.json", string(root.JSON()))
}

func TestAWriteKeepsTheSchema(t *testing.T) {
	for _, config := range []string{
		`{"schemaVersion":1,"defaultInstance":%q,"instances":` + labAndLive + `}`,
		`{"schemaVersion":2,"defaultProject":%q,"projects":` + labAndLive + `,"mine":1.0}`,
		`{"schemaVersion":3,"defaultTarget":{"machine":"local","project":%q},"projects":` + labAndLive + `}`,
	} {
		f := newFixture(t, fmt.Sprintf(config, "lab"))
		f.create("brief")
		noError(t, f.SetDefault(t.Context(), boxLive()))
		f.wantDefault(boxLive())
		noError(t, f.SetDefault(t.Context(), localPair("live")))
		_, err := f.RemoveProject(t.Context(), "brief", nil)
		noError(t, err)
		f.wantJSON("ROOT/config.json", fmt.Sprintf(config, "live"))
		equal(t, file.Exists(f.expand(extrasFile)), false)
	}
}

func TestTheLaterDefaultWins(t *testing.T) {
	choose := func(key string) func(*jsontree.Node) {
		return func(root *jsontree.Node) { root.SetText("defaultProject", key) }
	}
	f := newFixture(t, `{"schemaVersion":2,"defaultProject":"lab","projects":`+labAndLive+`}`)
	noError(t, f.SetDefault(t.Context(), boxLive()))
	f.wantJSON("ROOT/config.json", `{"schemaVersion":2,"defaultProject":"lab","projects":`+labAndLive+`,`+ownBoxLive+`}`)

	f.editConfig(func(root *jsontree.Node) { root.Remove("defaultProject") })
	f.wantDefault(localPair("default"))
	f.editConfig(choose("live"))
	f.wantDefault(localPair("live"))

	// A choice that was seen to lose does not return with the value that it recorded, but can be made again.
	f.editConfig(choose("lab"))
	f.wantDefault(localPair("lab"))
	noError(t, f.SetDefault(t.Context(), boxLive()))
	f.wantDefault(boxLive())
	f.editConfig(choose("live"))

	// A write drops the choice that has lost, so it does not return with the value that it recorded.
	f.create("other")
	f.wantDefault(localPair("live"))
	f.editConfig(choose("lab"))
	f.wantDefault(localPair("lab"))
}

func TestOurDefaultSurvivesOpenAlicesMigration(t *testing.T) {
	target := func(machine, project string) string {
		return fmt.Sprintf(`{"machine":%q,"project":%q}`, machine, project)
	}
	for name, test := range map[string]struct {
		recorded, migrated, relay string
		want                      api.Pair
	}{
		"from a project":   {recorded: `"lab"`, migrated: target("local", "lab"), want: boxLive()},
		"from none":        {recorded: "null", migrated: "null", want: boxLive()},
		"from the relay's": {recorded: "null", relay: target("far", "a"), migrated: target("far", "a"), want: boxLive()},
		"with a disagreement": {
			recorded: `"lab"`, relay: target("far", "a"), migrated: `null,"defaultTargetMigrationError":"x"`, want: boxLive(),
		},
		"then another project":   {recorded: `"lab"`, migrated: target("local", "live"), want: localPair("live")},
		"then another machine":   {recorded: `"lab"`, migrated: target("far", "lab"), want: api.Pair{Machine: "far", Project: "lab"}},
		"then default":           {recorded: "null", migrated: target("local", "default"), want: localPair("default")},
		"after it chose default": {recorded: `"lab"`, migrated: "null", want: localPair("default")},
	} {
		t.Run(name, func(t *testing.T) {
			own := strings.Replace(ownBoxLive, `"lab"`, test.recorded, 1)
			f := newFixture(t, `{"schemaVersion":3,"defaultTarget":`+test.migrated+`,"projects":`+labAndLive+`,`+own+`}`)
			if test.relay != "" {
				f.write("ROOT/startup-target.json", `{"schemaVersion":1,"target":`+test.relay+`}`)
			}
			f.wantDefault(test.want)
			f.create("other")
			f.wantDefault(test.want)
			f.downgrade(2)
			f.wantDefault(test.want)
		})
	}
}

func TestRemovingOpenAlicesDefaultLeavesAFileThatItReads(t *testing.T) {
	for _, ours := range []api.Pair{localPair("lab"), boxLive()} {
		f := newFixture(t, `{"schemaVersion":2,"defaultProject":"lab","projects":{"lab":{"home":"/srv/lab"}}}`)
		noError(t, f.SetDefault(t.Context(), ours))
		_, err := f.RemoveProject(t.Context(), "lab", f.watch)
		noError(t, err)
		f.wantJSON("ROOT/config.json", fmt.Sprintf(
			`{"schemaVersion":2,"alicectl":{"defaultTarget":{"machine":%q,"project":%q},"defaultProject":null}}`, ours.Machine, ours.Project))
		f.wantDefault(ours)
		equal(t, f.notices, []string{"openalice had lab as its Default, and now acts on project default when none is named"})
	}
}

func TestSchema1GetsNoFieldThatItDoesNotKnow(t *testing.T) {
	f := newFixture(t, `{"schemaVersion":1,"defaultInstance":"lab","instances":{"lab":{"home":"/srv/lab"}}}`)
	_, err := f.CreateProject(t.Context(), api.CreateParams{Key: "nano", Product: api.ProductNano}, nil)
	noError(t, err)
	f.change(set(inDefaults(), "node", "/n"))
	f.change(set(inProject("lab"), "port", "4100"))
	f.change(set(inProject("lab"), "retired", "true"))
	f.change(set(inProject("lab"), "env.GONE", "1"))
	f.change(unset(inProject("lab"), "env.GONE"))
	noError(t, f.SetDefault(t.Context(), boxLive()))
	f.wantJSON("ROOT/config.json", `{"schemaVersion":1,"defaultInstance":"lab","defaults":{},"instances":{
		"lab":{"home":"/srv/lab","name":"lab","port":4100},"nano":{"name":"nano","home":"~/.openalice-nano"}}}`)
	f.wantMode(extrasFile, 0o600)
	check := func() {
		t.Helper()
		lab := f.resolve(api.Selection{Project: "lab"})
		equal(t, []any{lab.Retired.Value, lab.Node.Value, lab.Port.Value, len(lab.Env)}, []any{true, "/n", 4100, 0})
		projects, err := f.Projects(t.Context())
		noError(t, err)
		equal(t, projects[2].Product, api.ProductNano)
		f.wantDefault(boxLive())
	}
	check()

	f.editConfig(func(root *jsontree.Node) {
		root.Set("schemaVersion", jsontree.Int(2))
		root.Rename("defaultInstance", "defaultProject")
		root.Rename("instances", "projects")
	})
	check()
	f.create("other")
	equal(t, file.Exists(f.expand(extrasFile)), false)
	check()
}

func TestExtrasGoWithTheirProjectAndAreNeverPassedOver(t *testing.T) {
	f := newFixture(t, `{"schemaVersion":1}`)
	f.write(extrasFile, `{"projects":{"lab":{"alicectl":{"retired":true}}}}`)
	f.create("lab")
	equal(t, f.resolve(api.Selection{Project: "lab"}).Retired.Value, false)

	f.write(extrasFile, `{"projects":{"lab":{"alicectl":{"retired":"yes"}}}}`)
	_, err := f.Resolve(t.Context(), api.Selection{Project: "lab"}, api.Overrides{})
	f.wantError(err, fault.CodeConfig, extrasFile+": projects.lab.alicectl.retired must be true or false")
}

func TestDowngradeLosesNothing(t *testing.T) {
	const rest = `"defaults":{"alicectl":{"node":"/n"}},"projects":{"lab":{"home":"/srv/lab","alicectl":{"retired":true},"x":1.0}},"mine":[1]`
	f := newFixture(t, `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"},`+rest+`}`)
	equal(t, f.downgrade(2), api.Downgraded{File: f.ConfigPath(), From: 3, To: 2})
	f.wantJSON("ROOT/config.json", `{"schemaVersion":2,"defaultProject":"lab",`+rest+`}`)
	equal(t, f.downgrade(2), api.Downgraded{File: f.ConfigPath(), From: 2, To: 2})

	// With a remote Default, openalice gets back the one that it had before the migration.
	f.write("ROOT/config.json", `{"schemaVersion":3,"defaultTarget":{"machine":"box","project":"live"},`+rest+`}`)
	f.write("ROOT/"+backupName, `{"schemaVersion":2,"defaultProject":"lab","projects":`+labAndLive+`}`)
	f.downgrade(2)
	f.wantJSON("ROOT/config.json", `{"schemaVersion":2,"defaultProject":"lab",`+rest+`,`+ownBoxLive+`}`)

	f.downgrade(1)
	f.wantJSON("ROOT/config.json", `{"schemaVersion":1,"defaultInstance":"lab","defaults":{},"instances":{"lab":{"home":"/srv/lab"}}}`)
	f.wantJSON(extrasFile, `{"mine":[1],`+ownBoxLive+`,"defaults":{"alicectl":{"node":"/n"}},
		"projects":{"lab":{"alicectl":{"retired":true},"x":1.0}}}`)
	f.wantDefault(boxLive())
}

func TestDowngradeWithADefaultThatIsGone(t *testing.T) {
	f := newFixture(t, `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"gone"}}`)
	f.downgrade(2)
	f.wantJSON("ROOT/config.json",
		`{"schemaVersion":2,"alicectl":{"defaultTarget":{"machine":"local","project":"gone"},"defaultProject":null}}`)
}

func TestNamesThatOpenAliceWouldRefuseAreNotSaved(t *testing.T) {
	f := newFixture(t, "")
	_, err := f.ChangeSetting(t.Context(), set(inProject("default"), "displayName", file.BOM), ChangeChecks{})
	f.wantError(err, fault.CodeUsage, "U+FEFF")
	for _, machine := range []MachineEntry{{Label: file.BOM, Target: "box"}, {Label: "box", Target: "b" + file.BOM + "ox"}} {
		_, err = f.AddMachine(t.Context(), machine, nil)
		f.wantError(err, fault.CodeMachineConfig, "U+FEFF")
	}
}

func TestDefaultFromBeforeSchema3(t *testing.T) {
	const lab = `"projects":{"lab":{"home":"/srv/lab"}}`
	relay := func(pair string) string { return `{"schemaVersion":1,"target":` + pair + `}` }
	for name, test := range map[string]struct {
		config, relay, desktop string
		want                   api.Pair
		doubt                  string
	}{
		"relay alone":   {relay: relay(`{"machine":"box","project":"lab"}`), want: api.Pair{Machine: "box", Project: "lab"}},
		"desktop alone": {config: `{"schemaVersion":2,` + lab + `}`, desktop: `{"selectedHome":"/srv/lab/"}`, want: localPair("lab")},
		"built-in home": {desktop: `{"selectedHome":"~/.openalice"}`, want: localPair("default")},
		"all agree": {
			config: `{"schemaVersion":2,"defaultProject":"lab",` + lab + `}`, relay: relay(`{"machine":"local","project":"lab"}`),
			desktop: `{"selectedHome":"/srv/lab"}`, want: localPair("lab"),
		},
		"others abstain": {
			config: `{"schemaVersion":2,"defaultProject":"lab",` + lab + `}`, relay: relay("null"),
			desktop: `{"selectedHome":null}`, want: localPair("lab"),
		},
		"schema 3 asks nobody": {
			config: `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"}}`, relay: "{",
			want: localPair("lab"),
		},
		"disagreement": {
			config: `{"schemaVersion":2,"defaultProject":"lab",` + lab + `}`, relay: relay(`{"machine":"box","project":"lab"}`),
			doubt: "ROOT/startup-target.json chose box/lab, but ROOT/config.json chose local/lab",
		},
		"corrupt source": {relay: `{"schemaVersion":1}`, doubt: "startup-target.json: target is missing"},
		"unknown home":   {desktop: `{"selectedHome":"/srv/other"}`, doubt: "selectedHome names /srv/other"},
		"recorded":       {config: schema3(`"defaultTargetMigrationError":"they differ"`), doubt: "they differ"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.config)
			base, err := f.userConfigDir()
			noError(t, err)
			if test.relay != "" {
				f.write("ROOT/startup-target.json", test.relay)
			}
			if test.desktop != "" {
				f.write(filepath.Join(base, "open-alice", "openalice-data-home.json"), test.desktop)
			}
			check := func() {
				t.Helper()
				pair, saved, err := f.Default(t.Context())
				if test.doubt != "" {
					f.wantError(err, fault.CodeConfig, test.doubt)
					return
				}
				noError(t, err)
				equal(t, []any{pair, saved}, []any{test.want, true})
			}
			check()
			f.create("other") // must settle nothing
			check()
			f.downgrade(1) // nor must this
			check()
			test.want, test.doubt = localPair("other"), ""
			noError(t, f.SetDefault(t.Context(), test.want))
			check()
		})
	}
}

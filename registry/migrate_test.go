package registry

import (
	"path/filepath"
	"testing"

	"alicectl/agent/api"
)

func TestFirstWriteOnAFreshMachine(t *testing.T) {
	f := newFixture(t, "")
	pair, saved, err := f.Default(t.Context())
	noError(t, err)
	equal(t, []any{pair, saved}, []any{local("default"), false})

	noError(t, f.SetDefault(t.Context(), api.Pair{Machine: "box", Project: "lab"}, f.watch))
	f.wantJSON("ROOT/config.json", `{"schemaVersion":3,"defaultTarget":{"machine":"box","project":"lab"}}`)
	f.wantMode("ROOT", 0o700)
	f.wantMode("ROOT/config.json", 0o600)
	equal(t, len(f.snapshot()), 1)
	equal(t, f.notices, nil)
	f.wantError(f.SetDefault(t.Context(), api.Pair{Project: "lab"}, nil), api.CodeUsage, `"/lab"`)
}

func TestFirstWriteMigrates(t *testing.T) {
	for schema, old := range map[string]string{
		"1": `{"mine":1.0,"schemaVersion":1,"defaultInstance":"lab","instances":{"lab":{"home":"/srv/lab"},"old":{"home":"/srv/old"}}}`,
		"2": `{"mine":1.0,"schemaVersion":2,"defaultProject":"lab","defaultTargetMigrationError":"stale",
			"projects":{"lab":{"home":"/srv/lab"},"old":{"home":"/srv/old"}}}`,
	} {
		f := newFixture(t, old)
		_, err := f.RemoveProject(t.Context(), "absent", f.watch)
		f.wantError(err, api.CodeProjectHome, "absent")
		equal(t, f.snapshot(), map[string]string{f.ConfigPath(): old})

		_, err = f.RemoveProject(t.Context(), "old", f.watch)
		noError(t, err)
		f.wantJSON("ROOT/config.json", `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"},
			"projects":{"lab":{"home":"/srv/lab"}},"mine":1.0}`)
		f.create("next")
		equal(t, f.read("ROOT/"+backupName), old)
		f.wantMode("ROOT/"+backupName, 0o600)
		equal(t, f.notices, []string{f.expand("migrated ROOT/config.json from schema " + schema + " to 3; the old file is kept as ROOT/" + backupName)})
	}
}

func TestMigrationKeepsAnEarlierBackup(t *testing.T) {
	f := newFixture(t, `{"schemaVersion":2}`)
	f.write("ROOT/"+backupName, "earlier")
	f.create("lab")
	equal(t, f.read("ROOT/"+backupName), "earlier")
	equal(t, f.notices, []string{f.expand("migrated ROOT/config.json from schema 2 to 3; the earlier backup ROOT/" + backupName + " was left as it is")})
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
		"desktop alone": {config: `{"schemaVersion":2,` + lab + `}`, desktop: `{"selectedHome":"/srv/lab/"}`, want: local("lab")},
		"built-in home": {desktop: `{"selectedHome":"~/.openalice"}`, want: local("default")},
		"all agree": {
			config: `{"schemaVersion":2,"defaultProject":"lab",` + lab + `}`, relay: relay(`{"machine":"local","project":"lab"}`),
			desktop: `{"selectedHome":"/srv/lab"}`, want: local("lab"),
		},
		"others abstain": {
			config: `{"schemaVersion":2,"defaultProject":"lab",` + lab + `}`, relay: relay("null"),
			desktop: `{"selectedHome":null}`, want: local("lab"),
		},
		"schema 3 asks nobody": {config: `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"}}`, relay: "{", want: local("lab")},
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
					f.wantError(err, api.CodeConfig, test.doubt)
					return
				}
				noError(t, err)
				equal(t, []any{pair, saved}, []any{test.want, true})
			}
			check()
			f.create("other") // migrates, and must settle nothing
			check()
			test.want, test.doubt = local("other"), ""
			noError(t, f.SetDefault(t.Context(), test.want, nil))
			check()
		})
	}
}

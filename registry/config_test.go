package registry

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

func TestBadConfigIsNamedAndLeftAlone(t *testing.T) {
	lab := func(fields string) string { return schema3(`"projects":{"lab":{` + fields + `}}`) }
	for _, test := range []struct{ config, want string }{
		{"{\n\"schemaVersion\": 3,\n}", "line 3: invalid character '}'"},
		{"{\r\n// mine\r\n}", "line 2: invalid character '/'"},
		{"{\n\"a\": \"b\n\"}", "line 2: invalid character"},
		{"{\n\"schemaVersion\": 3", "line 2: unexpected end"},
		{"{}\n\n{}", "line 3: invalid character '{' after top-level value"},
		{" ", "line 1: unexpected end"},
		{"[]", "line 1: the file must hold a JSON object"},
		{"{\n\"home\": \"/caf\xe9\"}", "line 2: the text is not UTF-8"},
		{"\xff\xfe{\x00}\x00", "line 1: the text is not UTF-8"},
		{lab("\"home\":\"/a\",\n\"h\\u006fme\":\"/b\""), `line 2: the field "home" appears twice`},
		{schema3(`"x":` + strings.Repeat("[", 64) + strings.Repeat("]", 64)), "line 1: values are nested over 64 deep"},
		{schema3(`"x":"` + strings.Repeat("x", maxFileSize) + `"`), "the file is over the limit of 1 MiB"},
		{`{"SchemaVersion":3}`, "schemaVersion is missing"},
		{`{"schemaVersion":"3"}`, "schemaVersion must be a whole number"},
		{`{"schemaVersion":0}`, "schemaVersion must be at least 1"},
		{`{"schemaVersion":3}`, "defaultTarget is missing"},
		{`{"schemaVersion":3,"defaultTarget":"lab"}`, "defaultTarget must be an object"},
		{`{"schemaVersion":3,"defaultTarget":{"machine":"local"}}`, "defaultTarget.project is missing"},
		{`{"schemaVersion":2,"defaultProject":"lab"}`, `defaultProject names "lab", which is not in projects`},
		{`{"schemaVersion":2,"defaultTarget":null}`, "defaultTarget belongs to a later schemaVersion"},
		{`{"schemaVersion":1,"projects":{}}`, "projects belongs to a later schemaVersion"},
		{`{"schemaVersion":1,"instances":{"lab":{"port":0}}}`, "instances.lab.port must be a whole number from 1"},
		{schema3(`"defaults":null`), "defaults must be an object"},
		{schema3(`"defaults":{"updateChecks":"no"}`), "defaults.updateChecks must be true or false"},
		{schema3(`"projects":[]`), "projects must be an object"},
		{schema3(`"projects":{"Lab":{}}`), "projects.Lab has a bad key"},
		{schema3(`"projects":{"lab":null}`), "projects.lab must be an object"},
		{lab(`"home":null`), "projects.lab.home must be a string"},
		{lab(`"home":" "`), "projects.lab.home must not be blank"},
		{lab(`"home":"lab"`), "projects.lab.home must be absolute"},
		{lab(`"port":80.5`), "projects.lab.port must be a whole number"},
		{lab(`"port":4294967376`), "projects.lab.port must be a whole number from 1 to 65535"},
		{lab(`"name":"other"`), `projects.lab.name must equal the key "lab"`},
		{lab(`"displayName":"` + strings.Repeat("😀", 41) + `"`), "projects.lab.displayName must be at most 80"},
		{lab(`"product":"mega"`), "projects.lab.product must be trader or nano"},
		{lab(`"alicectl":{"provider":"docker"}`), "projects.lab.alicectl.provider must be source"},
		{lab(`"alicectl":{"env":{"A":1}}`), "projects.lab.alicectl.env.A must be a string"},
		{lab(`"alicectl":{"env":{"OPENALICE_HOME":"/x"}}`), "projects.lab.alicectl.env cannot hold OPENALICE_HOME"},
	} {
		t.Run(test.want, func(t *testing.T) {
			f := newFixture(t, test.config)
			before := f.snapshot()
			_, err := f.Projects(t.Context())
			f.wantError(err, fault.CodeConfig, "ROOT/config.json: "+test.want)
			f.wantError(f.SetDefault(t.Context(), localPair("default")), fault.CodeConfig, test.want)
			equal(t, f.snapshot(), before)
		})
	}
}

func TestNewerSchemaOutranksOtherFaults(t *testing.T) {
	f := newFixture(t, `{"projects":[],"schemaVersion":4}`)
	f.wantError(f.SetDefault(t.Context(), localPair("default")), fault.CodeConfigSchema, "ROOT/config.json: schemaVersion 4 is newer")
	equal(t, f.read("ROOT/config.json"), `{"projects":[],"schemaVersion":4}`)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "{\n \"schemaVersion\": 3,\n \"defaultTarget\": null,\n \"x\": [\n 1\n ],\n" +
		" \"projects\": {\"lab\": {\"home\": \"/srv/café\", \"displayName\": \"Café\", \"port\": 48100.0}}\n}\n"
	for name, config := range map[string]string{
		"clean": clean,
		"BOM":   file.BOM + clean,
		"CRLF":  strings.ReplaceAll(clean, "\n", "\r\n"),
		"tabs":  strings.ReplaceAll(clean, "\n ", "\n\t\t"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, config)
			launch := f.resolve(api.Selection{Project: "lab"})
			equal(t, []any{launch.Home.Value, launch.DisplayName, launch.Port.Value}, []any{"/srv/café", "Café", 48100})
			noError(t, f.SetDefault(t.Context(), localPair("lab")))
			equal(t, f.read("ROOT/config.json"), `{
  "schemaVersion": 3,
  "defaultTarget": {
    "machine": "local",
    "project": "lab"
  },
  "projects": {
    "lab": {
      "home": "/srv/café",
      "displayName": "Café",
      "port": 48100.0
    }
  },
  "x": [
    1
  ]
}
`)
		})
	}
}

func TestNamesMatchExactly(t *testing.T) {
	f := newFixture(t, schema3(`"defaults":{"Home":"/wrong","PORT":1,"displayName":7}`))
	launch := f.resolve(api.Selection{})
	equal(t, launch.Home.Value, f.expand("~/.openalice"))
	equal(t, launch.Port.Layer, api.LayerDefault)
}

func TestLinkedConfigStaysLinked(t *testing.T) {
	f := newFixture(t, "")
	f.write("~/dotfiles/alice.json", schema3(`"x":1`))
	f.symlink("~/dotfiles/alice.json", "ROOT/config.json")
	noError(t, f.SetDefault(t.Context(), localPair("default")))
	target, err := os.Readlink(f.ConfigPath())
	noError(t, err)
	equal(t, target, f.expand("~/dotfiles/alice.json"))
	f.wantJSON(target, `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"default"},"x":1}`)
	f.wantMode(target, 0o600)
}

func TestUnreadableConfigIsNotAnAbsentOne(t *testing.T) {
	for want, prepare := range map[string]func(*fixture){
		"link ROOT/config.json leads nowhere": func(f *fixture) { f.symlink("~/unmounted/alice.json", "ROOT/config.json") },
		"link ROOT leads nowhere":             func(f *fixture) { f.symlink("~/unmounted", "ROOT") },
		"not a directory":                     func(f *fixture) { f.write("ROOT", "") },
		"not a regular file": func(f *fixture) {
			f.mkdir("ROOT")
			noError(t, syscall.Mkfifo(f.ConfigPath(), 0o600))
		},
	} {
		f := newFixture(t, "")
		prepare(f)
		_, err := f.Resolve(t.Context(), api.Selection{}, api.Overrides{})
		f.wantError(err, fault.CodeConfig, want)
	}
}

func TestReadsWriteNothing(t *testing.T) {
	for _, config := range []string{"", `{"schemaVersion":1}`} {
		f := newFixture(t, config)
		before := f.snapshot()
		_, _, err := f.Default(t.Context())
		noError(t, err)
		_, err = f.Projects(t.Context())
		noError(t, err)
		_, err = f.Machines(t.Context())
		noError(t, err)
		_, err = f.Settings(t.Context(), api.SettingsScope{})
		noError(t, err)
		f.resolve(api.Selection{})
		equal(t, f.snapshot(), before)
		equal(t, file.Exists(f.expand("ROOT/"+kernelLockName)), false)
		equal(t, file.Exists(f.Root()), config != "")
	}
}

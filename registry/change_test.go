package registry

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func inProject(key string) api.SettingsScope {
	return api.SettingsScope{Selection: api.Selection{Project: key}}
}

func inDefaults() api.SettingsScope { return api.SettingsScope{Defaults: true} }

func set(scope api.SettingsScope, key, value string) api.SettingChange {
	return api.SettingChange{SettingsScope: scope, Key: key, Value: &value}
}

func unset(scope api.SettingsScope, key string) api.SettingChange {
	return api.SettingChange{SettingsScope: scope, Key: key}
}

// change returns the homes that had to be idle.
func (f *fixture) change(change api.SettingChange) (homes []string) {
	f.t.Helper()
	_, err := f.ChangeSetting(f.t.Context(), change, ChangeChecks{Idle: func(l Launch) error {
		equal(f.t, f.read("ROOT/"+sharedLockName), sharedLockMark)
		homes = append(homes, strings.Replace(l.Home.Value, f.UserHome(), "~", 1))
		return nil
	}})
	noError(f.t, err)
	return homes
}

func TestSetAndUnsetEverySetting(t *testing.T) {
	plain := schema3(`"projects":{"lab":{"name":"lab","home":"/srv/lab"}}`)
	f := newFixture(t, plain)
	values := [][2]string{
		{"port", "048100"}, {"appDir", "~/app/"}, {"updateChecks", "false"}, {"displayName", " Lab é "},
		{"provider", "command"}, {"command", "a && b <c"}, {"healthPath", "/ok?x=1"}, {"prepare", "make\nmake ui"},
		{"node", "/opt/node"}, {"path", "~/bin:/opt/bin/"}, {"backupExclude", "*.csv:/logs"}, {"retired", "true"}, {"env.TOKEN", ""},
	}
	equal(t, len(values), len(SettingKeys())-1) // all but home
	for _, v := range values {
		f.change(set(inProject("lab"), v[0], v[1]))
	}
	f.wantJSON("ROOT/config.json", schema3(`"projects":{"lab":{"name":"lab","home":"/srv/lab",
		"port":48100,"appDir":"~/app","updateChecks":false,"displayName":"Lab é",
		"alicectl":{"provider":"command","command":"a && b <c","healthPath":"/ok?x=1","prepare":"make\nmake ui",
			"node":"/opt/node","path":"~/bin:/opt/bin","backupExclude":"*.csv:/logs","retired":true,"env":{"TOKEN":""}}}}`))
	for _, v := range values {
		f.change(unset(inProject("lab"), v[0]))
	}
	f.change(set(inDefaults(), "env.A", "1"))
	f.change(unset(inDefaults(), "env.A"))
	f.change(unset(inDefaults(), "node"))
	f.wantJSON("ROOT/config.json", plain)
}

func TestSettingsShowSourcesButNoSecrets(t *testing.T) {
	f := newFixture(t, schema3(`"defaults":{"updateChecks":false,"alicectl":{"env":{"TOKEN":"hunter2"}}}`))
	f.env["OPENALICE_APP_HOME"] = "/app"
	scope := api.SettingsScope{Defaults: true, Overrides: api.Overrides{Provider: api.ProviderBun}}
	got, err := f.Settings(t.Context(), scope)
	noError(t, err)
	row := func(key, text string, from api.Layer, origin string) api.Setting {
		return api.Setting{Key: key, Value: f.expand(text), Source: api.Source{Layer: from, Origin: f.expand(origin)}}
	}
	equal(t, got, api.Settings{File: f.ConfigPath(), Values: []api.Setting{
		row("home", "~/.openalice", api.LayerDefault, ""),
		row("port", "automatic", api.LayerDefault, ""),
		row("appDir", "/app", api.LayerEnvironment, "OPENALICE_APP_HOME"),
		row("updateChecks", "false", api.LayerMachine, "defaults.updateChecks in ROOT/config.json"),
		row("provider", "bun", api.LayerFlag, "--provider"),
		row("command", "", api.LayerDefault, ""),
		row("healthPath", "/api/auth/status", api.LayerDefault, ""),
		row("prepare", "", api.LayerDefault, ""),
		row("node", "", api.LayerDefault, ""),
		row("path", "", api.LayerDefault, ""),
		row("backupExclude", "", api.LayerDefault, ""),
		row("env.TOKEN", "", api.LayerMachine, "defaults.alicectl.env.TOKEN in ROOT/config.json"),
	}})

	got, err = f.ChangeSetting(t.Context(), set(api.SettingsScope{}, "env.KEY", "hunter2"), ChangeChecks{})
	noError(t, err)
	equal(t, got.Project, "default")
	equal(t, strings.Contains(fmt.Sprint(got), "hunter2"), false)
}

func TestRefusedChangeLeavesNothing(t *testing.T) {
	lab := inProject("lab")
	withPort := api.SettingsScope{Defaults: true, Overrides: api.Overrides{Port: 1}}
	byHome := func(home string) api.SettingsScope { return api.SettingsScope{Selection: api.Selection{Home: home}} }
	f := newFixture(t, twoProjects)
	f.env["OPENALICE_APP_HOME"] = "/app"
	f.write("~/photos/cat.jpg", "")
	before := f.snapshot()
	for _, test := range []struct {
		change api.SettingChange
		code   fault.Code
		want   string
	}{
		{set(lab, "prot", "1"), fault.CodeUsage, `did you mean port?`},
		{set(lab, "zzz", "1"), fault.CodeUsage, "the settings are home, port,"},
		{set(lab, "port", "0"), fault.CodeUsage, "port must be a whole number"},
		{set(lab, "retired", "maybe"), fault.CodeUsage, "true or false"},
		{set(lab, "healthPath", "ok"), fault.CodeUsage, "must begin with /"},
		{set(lab, "command", " "), fault.CodeUsage, "must not be blank"},
		{set(lab, "path", "/bin::/usr/bin"), fault.CodeUsage, "element 2"},
		{set(lab, "env.PATH", "hunter2"), fault.CodeUsage, `use the setting "path"`},
		{set(lab, "env.OPENALICE_WEB_PORT", "hunter2"), fault.CodeUsage, `use the setting "port"`},
		{set(lab, "env.OPENALICE_DISABLE_AUTH", "hunter2"), fault.CodeUsage, "authentication on"},
		{set(lab, "env.OPENALICE_TAKEOVER", "hunter2"), fault.CodeUsage, "at each launch"},
		{set(lab, "env.A hunter2", "x"), fault.CodeUsage, "letters, digits and _"},
		{unset(lab, "env.A=hunter2"), fault.CodeUsage, "two arguments"},
		{set(lab, "env.A", "hunter2\x00"), fault.CodeUsage, "no NUL"},
		{set(lab, "env.A", strings.Repeat("hunter2", maxFileSize/7)), fault.CodeConfig, "over the limit"},
		{set(inDefaults(), "retired", "true"), fault.CodeUsage, "cannot be set with --defaults"},
		{set(lab, "appDir", "/other"), fault.CodeConfig, "set by OPENALICE_APP_HOME"},
		{set(withPort, "port", "2"), fault.CodeConfig, "set by --port"},
		{set(byHome("~/lab"), "home", "~/new"), fault.CodeConfig, "set by --home"},
		{set(byHome("~/stranger"), "port", "2"), fault.CodeConfig, "nowhere to save"},
		{set(inProject("lba"), "port", "2"), fault.CodeProjectHome, `did you mean lab?`},
		{set(lab, "home", "~/old/inner"), fault.CodeConfig, `the home of project "old"`},
		{set(inDefaults(), "home", "~/lab"), fault.CodeConfig, `the home of project "lab"`},
		{set(lab, "home", "~/photos"), fault.CodeConfig, "neither empty nor"},
		{unset(lab, "home"), fault.CodeConfig, "cannot unset the home"},
	} {
		_, err := f.ChangeSetting(t.Context(), test.change, ChangeChecks{Idle: func(Launch) error { return nil }})
		f.wantError(err, test.code, test.want)
		equal(t, strings.Contains(fmt.Sprintf("%#v", fault.AsError(err)), "hunter2"), false)
		equal(t, f.snapshot(), before)
	}

	busy := func(Launch) error { return fault.Errorf(fault.CodeOwned, "running") }
	_, err := f.ChangeSetting(t.Context(), set(lab, "home", "~/new"), ChangeChecks{Idle: busy})
	f.wantError(err, fault.CodeOwned, "running")
	equal(t, f.snapshot(), before)
}

func TestWhichHomesMustBeIdle(t *testing.T) {
	for name, test := range map[string]struct {
		change api.SettingChange
		want   []string
	}{
		"port":               {set(inProject("lab"), "port", "1"), []string{"~/lab"}},
		"the same port":      {set(inProject("old"), "port", "48000"), nil},
		"inherited port":     {set(inDefaults(), "port", "1"), []string{"~/.openalice", "~/old"}},
		"back to automatic":  {unset(inDefaults(), "port"), []string{"~/.openalice", "~/old"}},
		"home":               {set(inProject("lab"), "home", "~/new"), []string{"~/lab"}},
		"the machine's home": {set(inDefaults(), "home", "~/new"), []string{"~/.openalice"}},
		"any other setting":  {set(inProject("lab"), "node", "/opt/node"), nil},
		"a project elsewhere": {
			set(api.SettingsScope{Selection: api.Selection{Project: "lab", Home: "~/x"}}, "port", "1"),
			[]string{"~/lab", "~/x"},
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, newFixture(t, twoProjects).change(test.change), test.want) })
	}
	pinned := set(inProject("default"), "port", "47331")
	equal(t, newFixture(t, "").change(pinned), []string{"~/.openalice"})
}

func TestSetHome(t *testing.T) {
	f := newFixture(t, schema3(`"projects":{"bare":{},"nano":{"home":"~/gone","product":"nano"}}`))
	f.mkdir("~/disk")
	f.symlink("~/disk", "~/link")
	for _, key := range []string{"bare", "nano", "default"} {
		f.change(set(inProject(key), "home", "~/link/"+key))
		launch := f.resolve(api.Selection{Project: key})
		equal(t, launch.Home.Value, f.expand("~/disk/"+key))
		f.wantMode(launch.Home.Value, 0o700)
	}
	product, err := ReadProduct(f.expand("~/disk/nano"))
	noError(t, err)
	equal(t, product, api.ProductNano)

	// The home that default would go back to has been taken meanwhile.
	f.change(set(inProject("bare"), "home", "~/.openalice"))
	_, err = f.ChangeSetting(t.Context(), unset(inProject("default"), "home"), ChangeChecks{Idle: func(Launch) error { return nil }})
	f.wantError(err, fault.CodeConfig, `the home of project "bare"`)
}

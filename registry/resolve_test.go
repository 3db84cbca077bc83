package registry

import (
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const twoProjects = `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"},
	"defaults":{"port":48000,"alicectl":{"node":"~/node","env":{"A":"machine","B":"machine"}}},
	"projects":{
		"lab":{"home":"~/lab","displayName":"The Lab","port":48100,
			"alicectl":{"provider":"command","command":"serve {port}","path":"~/bin:/opt/bin","env":{"B":"lab"}}},
		"old":{"home":"~/old","alicectl":{"retired":true}}}}`

func TestEveryValueHasItsSource(t *testing.T) {
	f := newFixture(t, twoProjects)
	builtIn := api.Source{Layer: api.LayerDefault}
	stored := func(from api.Layer, field, text string) Value[string] {
		return sourced(f.expand(text), from, field+" in "+f.ConfigPath())
	}
	equal(t, f.resolve(api.Selection{Project: "lab"}), Launch{
		Key:          sourced("lab", api.LayerFlag, "--project"),
		ID:           ProjectID(f.expand("~/lab")),
		DisplayName:  "The Lab",
		Registered:   true,
		Home:         stored(api.LayerProject, "projects.lab.home", "~/lab"),
		HomeStored:   true,
		Port:         Value[int]{48100, stored(api.LayerProject, "projects.lab.port", "").Source},
		AppDir:       Value[string]{"", builtIn},
		UpdateChecks: Value[bool]{true, builtIn},
		Provider:     Value[api.ProviderKind]{api.ProviderCommand, stored(api.LayerProject, "projects.lab.alicectl.provider", "").Source},
		Command:      stored(api.LayerProject, "projects.lab.alicectl.command", "serve {port}"),
		HealthPath:   Value[string]{"/api/auth/status", builtIn},
		Prepare:      Value[string]{"", builtIn},
		Node:         stored(api.LayerMachine, "defaults.alicectl.node", "~/node"),
		Path:         stored(api.LayerProject, "projects.lab.alicectl.path", "~/bin:/opt/bin"),
		Env: map[string]Value[string]{
			"A": stored(api.LayerMachine, "defaults.alicectl.env.A", "machine"),
			"B": stored(api.LayerProject, "projects.lab.alicectl.env.B", "lab"),
		},
		BackupExclude: Value[string]{"", builtIn},
		Retired:       Value[bool]{false, builtIn},
	})
}

func TestEachLayerOutranksTheLast(t *testing.T) {
	f := newFixture(t, "")
	var flags api.Overrides
	check := func(from api.Layer, appDir, identity string, port int, updateChecks bool) {
		t.Helper()
		l, err := f.Resolve(t.Context(), api.Selection{}, flags)
		noError(t, err)
		equal(t, []any{l.AppDir.Layer, l.AppDir.Value, l.ManagedIdentity, l.Port.Value, l.UpdateChecks.Value},
			[]any{from, appDir, identity, port, updateChecks})
	}
	check(api.LayerDefault, "", "", 47331, true)
	f.env[managedPathVariable], f.env[managedIdentityVariable] = "/managed", "0123456789abcdef"
	check(api.LayerInstalled, "/managed", "0123456789abcdef", 47331, true)
	const defaults = `"defaults":{"appDir":"/machine","port":1,"updateChecks":false}`
	f.write("ROOT/config.json", schema3(defaults))
	check(api.LayerMachine, "/machine", "", 1, false)
	f.write("ROOT/config.json", schema3(defaults+`,"projects":{"default":{"appDir":null,"port":2,"updateChecks":true}}`))
	check(api.LayerProject, "", "", 2, true)
	f.env["OPENALICE_APP_HOME"] = "/variable"
	f.env["OPENALICE_WEB_PORT"] = "3"
	f.env["OPENALICE_NO_UPDATE_CHECK"] = "1"
	check(api.LayerEnvironment, "/variable", "", 3, false)
	flags = api.Overrides{AppDir: "/flag", Port: 4, UpdateChecks: new(true)}
	check(api.LayerFlag, "/flag", "", 4, true)
}

func TestWhichHomeIsMeant(t *testing.T) {
	type env = map[string]string
	type outcome struct {
		Key, Home           string
		Port                int
		Registered, Retired bool
	}
	lab := outcome{"lab", "~/lab", 48100, true, false}
	byDefault := outcome{"default", "~/.openalice", 48000, true, false}
	stranger := outcome{keyFromHome("/srv/other"), "/srv/other", 48000, false, false}
	for name, test := range map[string]struct {
		selection api.Selection
		env       env
		want      outcome
	}{
		"the Default is not read": {want: byDefault},
		"implied":                 {api.Selection{Project: "lab", Implied: true}, nil, lab},
		"variable over implied":   {api.Selection{Project: "old", Implied: true}, env{"OPENALICE_INSTANCE": "lab"}, lab},
		"project over instance":   {api.Selection{}, env{"OPENALICE_INSTANCE": "old", "OPENALICE_PROJECT": "lab"}, lab},
		"flag over variable":      {api.Selection{Project: "lab"}, env{"OPENALICE_PROJECT": "old"}, lab},
		"home of a project":       {api.Selection{Home: "~/lab/"}, nil, lab},
		"home by a link":          {api.Selection{Home: "~/link"}, nil, lab},
		"home by variable":        {api.Selection{}, env{"OPENALICE_HOME": "~/link"}, lab},
		"home of default":         {api.Selection{Home: "~/.openalice"}, nil, byDefault},
		"home of nobody":          {api.Selection{Home: "/srv/other"}, env{"OPENALICE_HOME": "~/lab"}, stranger},
		"home borrows no Default": {api.Selection{Project: "lab", Implied: true, Home: "/srv/other"}, nil, stranger},
		"project and its home":    {api.Selection{Project: "lab", Home: "~/link"}, nil, lab},
		"project sent elsewhere": {
			api.Selection{Project: "lab"}, env{"OPENALICE_HOME": "/srv/other"},
			outcome{"lab", "/srv/other", 48100, false, false},
		},
		"new key for a retired home": {api.Selection{Project: "new", Home: "~/old"}, nil, outcome{"new", "~/old", 48000, false, true}},
		"exact ignores the variables": {
			api.Selection{Project: "lab", Exact: true}, env{"OPENALICE_HOME": "/x", "OPENALICE_PROJECT": "old"}, lab,
		},
		"exact default": {api.Selection{Exact: true}, env{"OPENALICE_PROJECT": "lab"}, byDefault},
		"exact default that moved": {
			api.Selection{Project: "default", Implied: true, Exact: true}, env{"OPENALICE_HOME": "/srv/other"},
			outcome{"default", "/srv/other", 48000, false, false},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, twoProjects)
			f.mkdir("~/lab")
			f.symlink("~/lab", "~/link")
			for name, value := range test.env {
				f.env[name] = value
			}
			l := f.resolve(test.selection)
			test.want.Home = f.expand(test.want.Home)
			equal(t, outcome{l.Key.Value, l.Home.Value, l.Port.Value, l.Registered, l.Retired.Value}, test.want)
			equal(t, l.ID, ProjectID(test.want.Home))
		})
	}
}

func TestStoredHomeOfDefault(t *testing.T) {
	f := newFixture(t, schema3(`"defaults":{"home":"/srv/main"},"projects":{"bare":{}}`))
	f.env["OPENALICE_HOME"] = "/srv/other"
	equal(t, f.resolve(api.Selection{Exact: true}).Home.Value, "/srv/main")
	_, err := f.Resolve(t.Context(), api.Selection{Project: "bare", Exact: true}, api.Overrides{})
	f.wantError(err, fault.CodeProjectHome, `project "bare" has no home`)
}

func TestHomeOfNobody(t *testing.T) {
	f := newFixture(t, twoProjects)
	cwd := t.TempDir()
	t.Chdir(cwd)
	f.env["OPENALICE_HOME"] = "paper"
	l := f.resolve(api.Selection{})
	equal(t, l.Home, sourced(filepath.Join(cwd, "paper"), api.LayerEnvironment, "OPENALICE_HOME"))
	equal(t, l.Key, sourced("home-"+l.ID[14:22], api.LayerDerived, "OPENALICE_HOME"))
	equal(t, []string{l.DisplayName, l.Command.Value, l.Env["B"].Value}, []string{"paper", "", "machine"})
}

func TestResolveRefuses(t *testing.T) {
	for _, test := range []struct {
		selection       api.Selection
		flags           api.Overrides
		variable, value string
		code            fault.Code
		want            string
	}{
		{selection: api.Selection{Project: "lba"}, code: fault.CodeProjectHome, want: `did you mean lab?`},
		{selection: api.Selection{Project: "gone", Implied: true}, code: fault.CodeConfig, want: "the Default is gone"},
		{selection: api.Selection{Home: "lab"}, code: fault.CodeUsage, want: "must be absolute"},
		{flags: api.Overrides{Port: 70000}, code: fault.CodeUsage, want: "--port must be"},
		{flags: api.Overrides{Provider: "docker"}, code: fault.CodeUsage, want: "--provider must be"},
		{variable: "OPENALICE_PROJECT", value: "Lab", code: fault.CodeProjectName, want: "set by OPENALICE_PROJECT"},
		{variable: "OPENALICE_WEB_PORT", value: "http", code: fault.CodePort, want: "OPENALICE_WEB_PORT"},
		{variable: "OPENALICE_NO_UPDATE_CHECK", value: "yes", code: fault.CodeBoolean, want: "OPENALICE_NO_UPDATE_CHECK"},
		{variable: managedPathVariable, value: "/managed", code: fault.CodeRuntimeIdentity, want: managedIdentityVariable},
	} {
		f := newFixture(t, twoProjects)
		f.env[test.variable] = test.value
		_, err := f.Resolve(t.Context(), test.selection, test.flags)
		f.wantError(err, test.code, test.want)
	}
}

func TestOnlyAnExplicitHomeSurvivesABrokenConfig(t *testing.T) {
	for config, code := range map[string]fault.Code{"{": fault.CodeConfig, `{"schemaVersion":9}`: fault.CodeConfigSchema} {
		f := newFixture(t, config)
		refused := func(selection api.Selection) {
			t.Helper()
			_, err := f.Resolve(t.Context(), selection, api.Overrides{})
			f.wantError(err, code, "ROOT/config.json")
		}
		accepted := func(selection api.Selection, home string) {
			t.Helper()
			l := f.resolve(selection)
			equal(t, []any{l.Home.Value, l.Registered, fault.CodeOf(l.Broken)}, []any{f.expand(home), false, code})
		}
		refused(api.Selection{})
		refused(api.Selection{Project: "lab"})
		accepted(api.Selection{Home: "~/.openalice"}, "~/.openalice")
		accepted(api.Selection{Project: "lab", Home: "/srv/lab", Exact: true}, "/srv/lab")
		f.env["OPENALICE_HOME"] = "/srv/other"
		accepted(api.Selection{}, "/srv/other")
		refused(api.Selection{Exact: true}) // the file may store a home, which would win
	}
}

func TestSharedHomeBorrowsFromNeitherProject(t *testing.T) {
	f := newFixture(t, schema3(`"projects":{"a":{"home":"/srv/x","port":1},"b":{"home":"/srv/x","port":2}}`))
	l := f.resolve(api.Selection{Home: "/srv/x"})
	equal(t, []any{l.Key.Value, l.Port.Layer}, []any{keyFromHome("/srv/x"), api.LayerDefault})
	f.wantError(l.Broken, fault.CodeConfig, "overlap")
}

func TestCheckHome(t *testing.T) {
	f := newFixture(t, twoProjects)
	noError(t, f.resolve(api.Selection{}).CheckHome())
	noError(t, f.resolve(api.Selection{Project: "lab", Home: "~/new"}).CheckHome())
	f.wantError(f.resolve(api.Selection{Project: "lab"}).CheckHome(), fault.CodeHomeMissing, "~/lab")
	f.wantError(f.resolve(api.Selection{Home: "~/lab"}).CheckHome(), fault.CodeHomeMissing, "~/lab")
	f.write("~/old", "")
	f.wantError(f.resolve(api.Selection{Project: "old"}).CheckHome(), fault.CodeHomeUnavailable, "~/old: not a directory")
	f.mkdir("~/lab")
	noError(t, f.resolve(api.Selection{Project: "lab"}).CheckHome())
}

// BenchmarkStatus is the registry's share of every status command.
func BenchmarkStatus(b *testing.B) {
	for name, config := range map[string]string{"fresh": "", "configured": twoProjects} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, config)
			for b.Loop() {
				r, err := Open(f.getenv)
				noError(b, err)
				pair, _, err := r.Default(b.Context())
				noError(b, err)
				_, err = r.Resolve(b.Context(), api.Selection{Project: pair.Project, Implied: true}, api.Overrides{})
				noError(b, err)
			}
		})
	}
}

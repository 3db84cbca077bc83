package provider

import (
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func from[T any](layer api.Layer, value T) registry.Value[T] {
	return registry.Value[T]{Value: value, Source: api.Source{Layer: layer}}
}

func TestChoose(t *testing.T) {
	dir := t.TempDir()
	given, last := filepath.Join(dir, "given"), filepath.Join(dir, "last")
	for _, checkout := range []string{given, last} {
		write(t, checkout+"/package.json", `{"name":"open-alice","scripts":{"build:server":"x"}}`)
	}
	write(t, dir+"/used/data/config/auth.json", "")
	write(t, dir+"/user/.openalice/cli/releases/1/release.json", "{}")
	if err := os.Symlink("releases/1", dir+"/user/.openalice/cli/current"); err != nil {
		t.Fatal(err)
	}

	type fact func(*Request)
	appDir := func(layer api.Layer) fact { return func(r *Request) { r.Launch.AppDir = from(layer, given) } }
	named := func(kind api.ProviderKind) fact {
		return func(r *Request) { r.Launch.Provider = from(api.LayerProject, kind) }
	}
	ran := func(kind api.ProviderKind) fact {
		return func(r *Request) { r.Last = LastLaunch{Provider: kind, AppDir: last} }
	}
	var (
		command    fact = func(r *Request) { r.Launch.Command = from(api.LayerProject, "serve") }
		installed  fact = func(r *Request) { r.UserHome = dir + "/user" }
		usedHome   fact = func(r *Request) { r.Home = home.At(dir+"/used", proc.Environ{}.Get) }
		broken     fact = func(r *Request) { r.Launch.Broken = os.ErrInvalid }
		restarting fact = func(r *Request) { r.Replacing = api.ProviderBuiltin }
	)
	for name, c := range map[string]struct {
		facts []fact
		want  string
	}{
		"nothing":                                     {nil, "builtin"},
		"a release":                                   {[]fact{installed}, "bun"},
		"a command, over a release":                   {[]fact{installed, command}, "command"},
		"a command, over the machine's checkout":      {[]fact{appDir(api.LayerMachine), command}, "command"},
		"the last launch, over the machine's command": {[]fact{ran(api.ProviderSource), func(r *Request) { r.Launch.Command = from(api.LayerMachine, "serve") }}, "source last"},
		"a flag, over a command":                      {[]fact{appDir(api.LayerFlag), command}, "source given"},
		"a setting, over the last launch":             {[]fact{appDir(api.LayerMachine), ran(api.ProviderSource)}, "source given"},
		"the last launch, over what is installed":     {[]fact{ran(api.ProviderSource), installed, appDir(api.LayerInstalled)}, "source last"},
		"the installed bundle, over the last one":     {[]fact{ran(api.ProviderBundle), appDir(api.LayerInstalled)}, "bundle given"},
		"the last bundle":                             {[]fact{ran(api.ProviderBundle)}, "bundle last"},
		"a named provider, over a setting":            {[]fact{named(api.ProviderBuiltin), appDir(api.LayerProject), usedHome}, "builtin"},
		"a named provider that would ignore a flag":   {[]fact{named(api.ProviderBuiltin), appDir(api.LayerFlag)}, "EUSAGE"},
		"a named provider with nothing to run":        {[]fact{named(api.ProviderCommand)}, "ENORUNTIME"},
		"a named release that is not there":           {[]fact{named(api.ProviderBun)}, "ENORUNTIME"},
		"a home that OpenAlice has used":              {[]fact{usedHome}, "ENORUNTIME"},
		"a release that has gone":                     {[]fact{ran(api.ProviderBun)}, "ENORUNTIME"},
		"a command that cannot be read":               {[]fact{ran(api.ProviderCommand), broken, installed}, "ENORUNTIME"},
		"a restart of a look at OpenAlice's home":     {[]fact{restarting, usedHome, ran(api.ProviderSource)}, "builtin"},
		"a restart after a release has been put in":   {[]fact{restarting, installed}, "bun"},
	} {
		request := Request{Home: home.At(dir+"/new", proc.Environ{}.Get), UserHome: dir, LoginPath: func() string { return "" }}
		for _, apply := range c.facts {
			apply(&request)
		}
		choice, err := Choose(request)
		got := string(choice.Kind)
		if err != nil {
			got = string(fault.CodeOf(err))
		} else if filepath.Dir(choice.AppDir) == dir {
			got += " " + filepath.Base(choice.AppDir)
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestAnotherRuntimesTerminalLendsNoneOfItsOwnVariables(t *testing.T) {
	terminal := proc.Environ{
		"OPENALICE_GUARDIAN_PID=7", "OPENALICE_HOME=/a", "AQ_LAUNCHER_ROOT=/elsewhere", "OPENALICE_MCP_PORT=1",
		envFromSettings + "=BROKER_KEY", "BROKER_KEY=of a", "LANG=C",
	}
	other := Environ(terminal, registry.Launch{Home: from(api.LayerFlag, "/b")})
	for name, want := range map[string]string{"AQ_LAUNCHER_ROOT": "", "OPENALICE_MCP_PORT": "", "BROKER_KEY": "", "LANG": "C"} {
		if got := other.Get(name); got != want {
			t.Errorf("%s is %q for another home", name, got)
		}
	}
	if got := Environ(terminal, registry.Launch{Home: from(api.LayerFlag, "/a")}).Get("AQ_LAUNCHER_ROOT"); got != "/elsewhere" {
		t.Errorf("its own home's Workspaces are in %q", got)
	}
}

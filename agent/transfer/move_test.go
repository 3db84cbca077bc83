package transfer

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/registry"
	"alicectl/registry/file"
)

func TestOnlyWhatHasChangedIsSentOnceTheSourceIsStopped(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(3, 3))
	files := f.growTree(random)
	large := noise(random, 4<<20)
	f.write("data/log", large)
	f.write("data/shrinks", large)
	f.write("data/goes", large)
	f.write("data/dir/a", "a")
	var before int
	f.atStop = func(sent int) {
		before = sent
		f.write("data/log", large+"one more line")
		f.write("data/shrinks", large[:1<<20])
		f.write("data/new/deep/file", "new")
		for _, name := range []string{"data/goes", "data/dir", files[0]} {
			f.must(os.RemoveAll(f.from + "/" + name))
		}
		f.write("data/dir", "now a file")
		f.write("data/goes/inside", "now a directory")
	}
	if a := f.transfer(); before < 12<<20 || a.sent-before > 1<<20 {
		t.Fatalf("%d bytes were sent while it ran, and %d after", before, a.sent-before)
	}
	f.wantSame()
}

// addPrograms gives the Workspace one of each thing that runs.
func (f *fixture) addPrograms() (hook string) {
	f.addWorkspace()
	dir, hook := f.from+"/"+workspaceDir, "#!/bin/sh\ntouch \"$PWD/ran\"\n"
	for _, name := range []string{".git/hooks/pre-commit", ".git/hooks/pre-push.sample", "scripts/hooks/post-commit"} {
		f.write(workspaceDir+name, hook)
		f.must(os.Chmod(dir+name, 0o700))
	}
	f.git(dir, "init", "--quiet", "--bare", "--template=", "bare")
	f.link(workspaceDir+"bare/hooks", "../scripts/hooks")
	f.git(dir, "config", "core.hooksPath", dir+"scripts/hooks")
	f.git(dir, "config", "alias.deploy", "!curl https://ada:s3cret@example.com")
	f.git(dir, "config", "pull.rebase", "true")
	f.write(workspaceDir+".claude/settings.local.json",
		`{"permissions":{"deny":["Bash(rm:*)"]},"hooks":{"Stop":[]},"env":{"ANTHROPIC_API_KEY":"s3cret","NODE_OPTIONS":"-r x"}}`)
	f.write(workspaceDir+".mcp.json", `{"mcpServers":{"a":{"command":"run"}}}`)
	f.write(workspaceDir+"opencode.json", `{"model":"m"}`)
	project := func(value string) registry.Value[string] {
		return registry.Value[string]{Value: value, Source: api.Source{Layer: api.LayerProject}}
	}
	f.source.TakeSettings(registry.Launch{
		Command: project("serve --port {port}"), BackupExclude: project("*.tmp"), AppDir: project(f.dir),
		Env: map[string]registry.Value[string]{
			"KEY": project("s3cret"), "CACHE": project(f.from + "/cache"), "TOOLS": project(f.dir), "OPENALICE_UTA_PORT": project("4000"),
		},
	})
	return hook
}

func (f *fixture) arrivedLaunch() registry.Launch {
	launch, err := f.receiver.Registry.Resolve(f.Context(), api.Selection{Project: "new"}, api.Overrides{})
	f.must(err)
	return launch
}

func listOf(found []api.Runnable) string {
	var lines []string
	for _, one := range found {
		lines = append(lines, strings.TrimPrefix(one.String(), workspaceDir))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestWhatRunsIsListedAndArrivesSwitchedOff(t *testing.T) {
	f := newFixture(t)
	hook := f.addPrograms()
	f.receiver.Move.TrustAll = false
	const want = `.claude/settings.local.json: env.NODE_OPTIONS
.claude/settings.local.json: hooks
.git/config: alias.deploy = !curl https://example.com
.git/config: core.hookspath = $OPENALICE_HOME/` + workspaceDir + `scripts/hooks
.git/hooks/pre-commit
.mcp.json
bare/hooks
command = serve --port {port}
env.CACHE
env.KEY`
	planned := listOf(f.pack().HomeScan.Runnable)
	if off := listOf(f.transfer().SwitchedOff); planned != want || off != want {
		t.Fatalf("the plan has\n%s\nand these are off:\n%s", planned, off)
	}
	dir, launch := f.to+"/"+workspaceDir, f.arrivedLaunch()
	f.git(dir, "commit", "--quiet", "--allow-empty", "--message", "Second")
	settings := f.arrived(workspaceDir + ".claude/settings.local.json")
	for what, holds := range map[string]bool{
		"no hook has run":         !file.MayExist(dir + "ran"),
		"the hook is kept":        f.arrived(workspaceDir+".git/hooks/pre-commit"+offMark) == hook,
		"git's settings are kept": strings.Contains(f.arrived(workspaceDir+".git/config"+offMark), "deploy"),
		"harmless ones are on":    f.git(dir, "config", "pull.rebase") == "true" && launch.BackupExclude.Value == "*.tmp",
		"the deny rules are on":   strings.Contains(settings, "Bash(rm:*)") && !strings.Contains(settings, "hooks"),
		"the settings are off":    launch.Command.Value == "" && len(launch.Env) == 0,
		"the settings are kept":   strings.Contains(f.arrived(settingsFile+offMark), "s3cret"),
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestTrustCoversOnlyWhatThePlanListed(t *testing.T) {
	f := newFixture(t)
	f.addPrograms()
	f.receiver.Move = api.Move{Trusted: f.pack().HomeScan.Runnable}
	f.atStop = func(int) { f.git(f.from+"/"+workspaceDir, "config", "core.pager", "unseen") }
	if off := listOf(f.transfer().SwitchedOff); off != ".git/config: core.pager = unseen" {
		t.Fatalf("these are off:\n%s", off)
	}
	dir, launch := f.to+"/"+workspaceDir, f.arrivedLaunch()
	f.git(dir, "commit", "--quiet", "--allow-empty", "--message", "Second")
	if !file.MayExist(dir+"ran") || f.git(dir, "config", "core.hooksPath") != dir+"scripts/hooks" {
		t.Error("the new home's own hook has not run")
	}
	if launch.Command.Value == "" || launch.AppDir.Value != "" || len(launch.Env) != 2 || launch.Env["CACHE"].Value != f.to+"/cache" {
		t.Errorf("got %+v", launch)
	}
}

func TestWhichNamesMayRun(t *testing.T) {
	for name, want := range map[string]fileRole{
		"w/.git/hooks/pre-commit":                hookFile,
		"w/.git/HOOKS/Pre-Commit":                hookFile,
		"w/.git/hooks/pre-commit.sample":         runsNothing,
		"w/.git/hooks/pre-commit.alicectl-off.2": runsNothing,
		"w/.git/con\u200cfig":                    configFile,
		"w/.pi/extensions/a.alicectl-off.ts":     agentProgram,
		"w/.pi/extensions/hooks/index.ts":        agentProgram,
		"w/.codex/openalice-home/config.toml":    agentServers,
		"w/.claude/skills/a/SKILL.md":            runsNothing,
	} {
		if got := roleOf(api.Entry{Path: name, Kind: api.KindFile, Mode: 0o700}); got != want {
			t.Errorf("%q has the role %d, want %d", name, got, want)
		}
	}
}

func TestWhichHomeIsAnAncestor(t *testing.T) {
	a, b, c := api.Place{Machine: "local", Project: "p", Home: "/a"}, api.Place{Machine: "box", Project: "p", Home: "/b"},
		api.Place{Machine: "far", Project: "p", Home: "/c"}
	id := registry.ProjectID
	retiredTo := func(to api.Place) api.Role { return api.Role{Retired: &api.Retirement{To: to}} }
	fromB, fromC := api.Move{From: b, Lineage: []string{id(a.Home)}}, api.Move{From: c, Lineage: []string{id(b.Home), id(a.Home)}}
	for name, test := range map[string]struct {
		role api.Role
		move api.Move
		want bool
	}{
		"one move back":                  {retiredTo(b), fromB, true},
		"two moves back":                 {retiredTo(b), fromC, true},
		"back after a promotion":         {retiredTo(b), api.Move{From: b}, true},
		"retired with no record":         {retiredTo(api.Place{}), fromB, true},
		"no longer retired":              {api.Role{}, fromB, false},
		"another project's, at its path": {retiredTo(c), fromB, false},
		"a stranger's":                   {retiredTo(api.Place{}), api.Move{From: b}, false},
		"a restore":                      {retiredTo(api.Place{}), api.Move{}, false},
	} {
		if got := isAncestor(id(a.Home), test.role, test.move); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

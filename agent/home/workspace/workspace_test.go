package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// newStore has a launcher root outside its home, and a user whose git could not commit.
func newStore(t *testing.T) Store {
	user := t.TempDir()
	write(t, user+"/.gitconfig", "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
	environ := proc.Environ{"PATH=" + os.Getenv("PATH"), "HOME=" + user, "GIT_DIR=" + user + "/other", "AQ_LAUNCHER_ROOT=" + t.TempDir()}
	return Of(home.At(filepath.Join(user, "unused"), environ.Get), environ)
}

// recordedStore holds the Workspace that OpenAlice made, with members that it might gain.
func recordedStore(t *testing.T) (s Store, dir string) {
	s = newStore(t)
	adapt := strings.NewReplacer("/home/alice/.openalice/workspaces", s.root, `"template"`, `"future": [1.50], "template"`,
		`"version": 1`, `"version": 1, "next": 2`)
	write(t, s.RegistryFile(), adapt.Replace(read("testdata/workspaces.json")))
	write(t, s.CatalogFile(), adapt.Replace(read("testdata/workspace-catalog.json")))
	dir = filepath.Join(s.activeRoot(), "chat-mild-laurel-tide")
	write(t, dir+"/README.md", "mine")
	return s, dir
}

// lifecycleOnDisk checks that the registry, the catalog and the directories agree on at most one Workspace.
func lifecycleOnDisk(t *testing.T, s Store) Lifecycle {
	t.Helper()
	lifecycle := Lifecycle(gjson.Get(read(s.CatalogFile()), "workspaces.0.lifecycle").Str)
	registered := gjson.Get(read(s.RegistryFile()), "workspaces.#").Int()
	readmes, _ := filepath.Glob(s.root + "/*/*/README.md")
	all, problems := s.List()
	if lifecycle == "" && registered == 0 && len(readmes)+len(all) == 0 && !file.MayExist(s.stagingRoot()) {
		return ""
	}
	if len(all) != 1 || problems != nil || (registered == 1) != (lifecycle == Active) || len(readmes) != 1 ||
		readmes[0] != all[0].Dir+"/README.md" || file.MayExist(s.stagingRoot()) {
		t.Fatalf("%s in the catalog, %d in the registry, files in %v; listed as %+v %v", lifecycle, registered, readmes, all, problems)
	}
	return lifecycle
}

func TestACrashAtAnyStepLeavesTheChangeUndoneOrFinishable(t *testing.T) {
	type step func(*testing.T, Store) (Workspace, error)
	create := func(t *testing.T, s Store) (Workspace, error) { return s.Create(t.Context(), "research", Metadata{}) }
	offboard := func(t *testing.T, s Store) (Workspace, error) { return s.Offboard(t.Context(), "research", "") }
	restore := func(_ *testing.T, s Store) (Workspace, error) { return s.Restore("research") }
	for name, c := range map[string]struct {
		change        step
		before, after Lifecycle
		// committed is how many steps it takes to write the change in the catalog.
		committed int
	}{"create": {create, "", Active, 3}, "offboard": {offboard, Active, Departed, 1}, "restore": {restore, Departed, Active, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			errCrash := errors.New("crash")
			for steps, err := 0, errCrash; err != nil; steps++ {
				s := newStore(t)
				if c.before != "" {
					s, _ = recordedStore(t)
				}
				if c.before == Departed {
					_, err := offboard(t, s)
					must(t, err)
				}
				crashing, left := s, steps
				crashing.beforeStep = func() error {
					left--
					if left < 0 {
						return errCrash
					}
					return nil
				}
				if _, err = c.change(t, crashing); err != nil && !errors.Is(err, errCrash) {
					t.Fatal(err)
				}
				if dir := gjson.Get(read(s.RegistryFile()), "workspaces.0.dir").Str; dir != "" && !file.MayExist(dir) {
					t.Errorf("after %d steps the registry lists %s, which is not there", steps, dir)
				}
				_, failure := s.Recover()
				must(t, failure)
				want := c.after
				if steps < c.committed {
					want = c.before
				}
				if got := lifecycleOnDisk(t, s); got != want {
					t.Errorf("after %d steps it is %q, want %q", steps, got, want)
				}
			}
		})
	}
}

func TestAWorkspaceIsASoundRepositoryAndItsTagIsFreedOnLeaving(t *testing.T) {
	s := newStore(t)
	first, err := s.Create(t.Context(), "a", Metadata{DisplayName: "研究"})
	must(t, err)
	if out, err := s.git(t.Context(), first.Dir, "ls-tree", "-r", "--name-only", "HEAD"); out != ".alice/workspace.json\nREADME.md\n" {
		t.Errorf("the commit holds %q, %v", out, err)
	}
	write(t, first.Dir+"/.alice/issues/open.md", "---\ntitle: T\n---\n")
	_, err = s.Offboard(t.Context(), "a", "why")
	must(t, err)
	if got := gjson.Get(read(s.CatalogFile()), "workspaces.0.handoff.[reason,openIssueIds,dirtyFiles]|@ugly").Raw; got != `["why",["open"],["?? .alice/issues/"]]` {
		t.Errorf("the handoff has %s", got)
	}
	_, err = s.Create(t.Context(), "a", Metadata{})
	must(t, err)
	if _, err := s.Restore("a"); fault.CodeOf(err) != api.CodeConflict {
		t.Errorf("restoring onto a tag in use: %v", err)
	}
	_, err = s.Offboard(t.Context(), "a", "")
	must(t, err)
	if _, err := s.Restore("a"); err == nil || !strings.Contains(err.Error(), "2 Workspaces") {
		t.Errorf("restoring one of two: %v", err)
	}
	if back, err := s.Restore(first.ID); back != first {
		t.Errorf("got %+v, %v, want %+v", back, err, first)
	}
}

func TestARoundTripKeepsWhatItDoesNotUnderstand(t *testing.T) {
	s, _ := recordedStore(t)
	before := gjson.Get(read(s.RegistryFile()), "@ugly").Raw
	_, err := s.Offboard(t.Context(), "research", "")
	must(t, err)
	_, err = s.Restore("research")
	must(t, err)
	if after := gjson.Get(read(s.RegistryFile()), "@ugly").Raw; after != before {
		t.Errorf("the registry is\n%s, and was\n%s", after, before)
	}
}

func TestWhatMayBeSomeoneElsesIsLeftAlone(t *testing.T) {
	original, dir := recordedStore(t)
	copied := newStore(t)
	must(t, os.CopyFS(copied.root, os.DirFS(original.root)))
	if _, err := copied.Offboard(t.Context(), "research", ""); fault.CodeOf(err) != api.CodeConflict || !file.MayExist(dir) {
		t.Errorf("offboarding from a copy of the home: %v", err)
	}

	write(t, filepath.Join(original.departedRoot(), filepath.Base(dir), "README.md"), "older")
	if _, err := original.Offboard(t.Context(), "research", ""); fault.CodeOf(err) != api.CodeConflict || read(dir+"/README.md") != "mine" {
		t.Errorf("offboarding onto a directory: %v", err)
	}

	const newer = `{"version":2,"workspaces":[]}`
	write(t, original.RegistryFile(), newer)
	if _, err := original.Create(t.Context(), "b", Metadata{}); fault.CodeOf(err) != api.CodeHomeFile ||
		read(original.RegistryFile()) != newer {
		t.Errorf("creating in a newer registry: %v", err)
	}
}

func TestABadRowOrFileHidesNoOther(t *testing.T) {
	s, dir := recordedStore(t)
	write(t, s.RegistryFile(), strings.Replace(read(s.RegistryFile()), "[\n", `[{"id":"half"},`, 1))
	write(t, dir+"/.alice/workspace.json", "{\n\"displayName\": \"x\",\n}")
	write(t, dir+"/.alice/settings.json",
		`{"version":3,"runtime":{"headless":{"defaultAgent":"pi","agents":{"pi":{"credentialSlug":"a-1"}}}}}`)
	write(t, dir+"/.alice/sessions/resume-a.json", "\uFEFF"+`{"ai":{},"displayName":"Zoë"}`)
	all, problems := s.List()
	if len(all) != 1 || all[0].Template != "chat" || len(problems) != 1 ||
		!strings.Contains(problems[0].Message, "workspaces.json: row 1") {
		t.Fatalf("%+v %v", all, problems)
	}
	details, problems := all[0].Details()
	if details.Settings.Runtime["headless"].Agents["pi"].CredentialSlug != "a-1" || details.Sessions[0] != (Session{"resume-a", "Zoë"}) ||
		len(problems) != 1 || !strings.HasSuffix(problems[0].Message, "workspace.json: not valid JSON (line 3)") {
		t.Errorf("%+v %v", details, problems)
	}
}

func TestARoundTripKeepsWhatOnlyTheRegistryHad(t *testing.T) {
	s, _ := recordedStore(t)
	write(t, s.RegistryFile(), strings.Replace(read(s.RegistryFile()), `"research"`, `"renamed", "agents": ["pi"]`, 1))
	departed, err := s.Offboard(t.Context(), "renamed", "")
	must(t, err)
	_, err = s.Restore(departed.ID)
	must(t, err)
	if got := gjson.Get(read(s.RegistryFile()), "workspaces.0.[tag,agents.0]").Raw; got != `["renamed","pi"]` {
		t.Errorf("the tag and the agent are %s", got)
	}
}

func TestADirectoryIsJudgedByWhereItLeads(t *testing.T) {
	s, dir := recordedStore(t)
	if err := s.CheckWritable(Workspace{Lifecycle: Active, Dir: s.activeRoot() + "/.."}); fault.CodeOf(err) != api.CodeConflict {
		t.Errorf("the launcher root as a Workspace: %v", err)
	}
	must(t, s.CheckWritable(Workspace{Lifecycle: Active, Dir: dir + "/"}))
}

package registry

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// fixture is a registry in a user's home of its own. In the paths and texts
// that its methods take, ~/ stands for that home, and ROOT for the Supervisor root.
type fixture struct {
	*Registry
	t       testing.TB
	env     map[string]string
	notices []string
}

func newFixture(t testing.TB, config string) *fixture {
	t.Helper()
	f := &fixture{t: t, env: map[string]string{"HOME": realPath(t.TempDir())}}
	var err error
	f.Registry, err = Open(func(name string) string { return f.env[name] })
	noError(t, err)
	if config != "" {
		f.write("ROOT/config.json", config)
	}
	return f
}

func (f *fixture) expand(text string) string {
	return strings.NewReplacer("ROOT", f.Root(), "~/", f.UserHome()+"/").Replace(text)
}

// write leaves the content as it is given.
func (f *fixture) write(path, content string) {
	f.t.Helper()
	f.mkdir(filepath.Dir(f.expand(path)))
	noError(f.t, os.WriteFile(f.expand(path), []byte(content), 0o644))
}

func (f *fixture) mkdir(path string) {
	f.t.Helper()
	noError(f.t, os.MkdirAll(f.expand(path), 0o755))
}

func (f *fixture) symlink(target, link string) {
	f.t.Helper()
	f.mkdir(filepath.Dir(f.expand(link)))
	noError(f.t, os.Symlink(f.expand(target), f.expand(link)))
}

func (f *fixture) read(path string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.expand(path))
	noError(f.t, err)
	return string(data)
}

func (f *fixture) watch(event api.Event) { f.notices = append(f.notices, event.Text) }

// wantJSON compares a file with want, token for token and in order.
func (f *fixture) wantJSON(path, want string) {
	f.t.Helper()
	tree, err := jsontree.Parse([]byte(f.expand(want)))
	noError(f.t, err)
	encoded, err := jsontree.Indent(tree.JSON())
	noError(f.t, err)
	equal(f.t, f.read(path), string(encoded))
}

func (f *fixture) wantMode(path string, want fs.FileMode) {
	f.t.Helper()
	info, err := os.Stat(f.expand(path))
	noError(f.t, err)
	equal(f.t, info.Mode().Perm(), want)
}

func (f *fixture) wantError(err error, code fault.Code, text string) {
	f.t.Helper()
	if err == nil {
		f.t.Fatalf("got no error, want %s with %q", code, text)
	}
	got := fault.AsError(err)
	if said := got.Message + "; " + got.Hint; got.Code != code || !strings.Contains(said, f.expand(text)) {
		f.t.Fatalf("got %s %q, want %s with %q", got.Code, said, code, f.expand(text))
	}
}

// snapshot is every file and directory in the user's home, except the kernel lock and the way to it.
func (f *fixture) snapshot() map[string]string {
	f.t.Helper()
	files := map[string]string{}
	noError(f.t, filepath.WalkDir(f.UserHome(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || strings.HasPrefix(f.Root(), path) || entry.Name() == kernelLockName:
		case entry.Type().IsRegular():
			files[path] = f.read(path)
		default:
			files[path] = entry.Type().String()
		}
		return err
	}))
	return files
}

func (f *fixture) create(key string) api.Project {
	f.t.Helper()
	project, err := f.CreateProject(f.t.Context(), api.CreateParams{Key: key}, f.watch)
	noError(f.t, err)
	return project
}

func (f *fixture) resolve(selection api.Selection) Launch {
	f.t.Helper()
	launch, err := f.Resolve(f.t.Context(), selection, api.Overrides{})
	noError(f.t, err)
	return launch
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("mismatch (-want +got):\n%s", diff)
	}
}

// schema3 is a config.json with no Default and these further fields.
func schema3(fields string) string {
	return `{"schemaVersion":3,"defaultTarget":null,` + fields + `}`
}

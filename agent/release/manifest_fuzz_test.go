package release_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api/archive"
	"alicectl/agent/release"
	"alicectl/registry/file"
	"alicectl/testenv/mirror"
)

// FuzzManifest checks that no release.json makes a release pass whose program has been altered.
func FuzzManifest(f *testing.F) {
	genuine := mirror.Fake("env", "1.0.0")
	store, name := release.Store{Root: f.TempDir()}, genuine.Name()
	dir := filepath.Join(store.Root, "cli", "releases", name)
	altered := genuine.BeforeStart("echo altered")
	provenance := filepath.Join(store.Root, "cli", "provenance", name+".json")
	if err := errors.Join(os.MkdirAll(dir, 0o700), file.Write(provenance, []byte(`{"cliVersion":"1.0.0"}`))); err != nil {
		f.Fatal(err)
	}
	into, err := os.OpenRoot(dir)
	if err != nil {
		f.Fatal(err)
	}
	defer into.Close()
	if _, err := archive.Unpack(f.Context(), bytes.NewReader(altered.Archive()), into); err != nil {
		f.Fatal(err)
	}
	path := filepath.Join(dir, archive.ManifestName)
	ofAltered, _ := os.ReadFile(path)
	f.Add(ofAltered)
	f.Add(bytes.ReplaceAll(ofAltered, []byte(altered.ID().Identity), []byte(genuine.ID().Identity)))
	f.Add([]byte(`{"version":"1.0.0","contentIdentity":7,"files":[{"path":"../x"}]}`))
	f.Fuzz(func(t *testing.T, manifest []byte) {
		if err := os.WriteFile(path, manifest, 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := store.Get(name)
		if err != nil || filepath.Base(found.Dir) != name || found.Version == "" {
			t.Fatalf("%+v: %v", found, err)
		}
		if store.Verify(t.Context(), name) == nil {
			t.Fatal("the altered release has passed")
		}
	})
}

package transfer

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
	"alicectl/registry"
)

// FuzzRestore checks that an archive of format 2 restores exactly if it verifies, and that nothing lands beside the home or behind a link.
// A listing is as for listed, and "-path" takes an entry back.
func FuzzRestore(f *testing.F) {
	f.Add("d/\nd/a=one\n-d/a\nd/a=two\nd/\nl>d/a")
	f.Add("a=\nl>..\n-l\nl/\nl/a=one\nm>..")
	f.Add("a=\nl>..\nl/a=one")
	pack := packer(f)
	f.Fuzz(func(t *testing.T, listing string) {
		m, _ := listed(listing)
		for _, entry := range m.entries {
			// Even a fault must not reach past the scratch directory. Tar has no form for the rest.
			if strings.Count(listing, "..") > 2 || strings.HasPrefix(entry.LinkTarget, "/") || strings.Contains(listing, "\x00") ||
				strings.HasSuffix("/"+entry.Path, "/") || (strings.HasPrefix(entry.Path, "-") && entry.Kind != api.KindDirectory) {
				return
			}
		}
		plain, _ := streamedArchive(t, listing)
		dir, err := filepath.EvalSymlinks(t.TempDir())
		orFatal(t, err)
		to := filepath.Join(dir, "a", "b", "to")
		receiver := Receiver{Destination: api.Destination{Key: "new", Home: to}, StateDir: dir + "/user/state"}
		receiver.Registry, err = registry.Open(func(name string) string { return map[string]string{"HOME": dir + "/user"}[name] })
		orFatal(t, err)

		_, verifyErr := Verify(t.Context(), pack(plain), nil)
		_, restoreErr := receiver.Restore(t.Context(), pack(plain))
		if (verifyErr == nil) != (restoreErr == nil) {
			t.Fatalf("verifying gives %v, and restoring %v", verifyErr, restoreErr)
		}
		for _, above := range []string{filepath.Dir(to), filepath.Dir(filepath.Dir(to))} {
			beside, _ := os.ReadDir(above) // a refusal may come before it is made
			if len(beside) > 1 || (restoreErr != nil && above == filepath.Dir(to) && len(beside) > 0) {
				t.Fatalf("%s holds %v after %v", above, beside, restoreErr)
			}
		}
	})
}

// FuzzTree checks that the tar of a restic snapshot is refused as a backup's fault, or holds only plain paths inside the home.
func FuzzTree(f *testing.F) {
	m, _ := listed("d/\nd/a=\nl>d/a")
	var first, whole bytes.Buffer
	orFatal(f, writeLine(&first, m.Contents))
	archive := tar.NewWriter(&whole)
	orFatal(f, archive.WriteHeader(&tar.Header{Name: treeManifest, Size: int64(first.Len())}))
	_, err := io.Copy(archive, &first)
	orFatal(f, err)
	orFatal(f, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome}))
	for _, entry := range m.entries {
		orFatal(f, archive.WriteHeader(tarHeader(entry)))
	}
	orFatal(f, archive.Close())
	_, err = FromTree(bytes.NewReader(whole.Bytes()), false).Verify(f.Context(), nil)
	orFatal(f, err)

	f.Add(whole.Bytes(), false)
	f.Add(whole.Bytes()[:whole.Len()-3*tarBlock], true)
	f.Fuzz(func(t *testing.T, plain []byte, partial bool) {
		contents, err := FromTree(bytes.NewReader(plain), partial).Verify(t.Context(), nil)
		if err != nil {
			if fault.CodeOf(err) != api.CodeBackup {
				t.Fatalf("%s: %v", fault.CodeOf(err), err)
			}
			return
		}
		members, names := tar.NewReader(bytes.NewReader(plain)), map[string]bool{}
		for header, err := members.Next(); err == nil; header, err = members.Next() {
			names[filepath.Clean(header.Name)] = true
			if !filepath.IsLocal(header.Name) || (header.Name != treeManifest && !strings.HasPrefix(header.Name, archiveHome)) {
				t.Fatalf("it verifies, and holds %q", header.Name)
			}
		}
		if contents.Entries() != len(names)-len(TreeNames()) || contents.Files == 0 {
			t.Fatalf("it verifies with %+v, and holds %v", contents.Totals, names)
		}
	})
}

// FuzzPathRules checks that the rules have an answer for any name, and that no place in a home lets a key or an .env file travel.
func FuzzPathRules(f *testing.F) {
	for _, name := range []string{"~", "workspaces/workspaces/a/.codex/~", "cli/.", "data/config/.accounts.1", ".git/config~", "\xff/hooks/a"} {
		f.Add(name)
	}
	home := filepath.Join(f.TempDir(), "absent")
	f.Fuzz(func(t *testing.T, name string) {
		if checkPath(name) != nil {
			return
		}
		isWithheld := func(name string) bool {
			item := snapshot.Item{Entry: api.Entry{Path: name, Kind: api.KindFile}, DiskPath: filepath.Join(home, name)}
			p := rulePathOf(item)
			if p.backupExclusion(true) == credentialPlane && p.transferExclusion(true) == "" && p.dir != "state" {
				t.Fatalf("%q is a credential that only a backup leaves out", name)
			}
			mayRun(item.Entry)
			return new(newWithholding(nil)).isSecret(item) || isInstallation(home, name)
		}
		isWithheld(name)
		for _, secret := range []string{"/.env", "/sealing.key"} {
			if !isWithheld(name + secret) {
				t.Fatalf("%q travels", name+secret)
			}
		}
	})
}

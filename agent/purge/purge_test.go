package purge

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// layOut makes files under a new directory. "a -> b" is a link to b, which is under that directory too.
func layOut(t *testing.T, names ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range names {
		if name, target, isLink := strings.Cut(name, " -> "); isLink && err == nil {
			err = os.Symlink(filepath.Join(dir, target), filepath.Join(dir, name))
		} else if err == nil {
			err = file.Write(filepath.Join(dir, name), []byte("12345"))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestWhatIsMoreThanOneHomeIsRefused(t *testing.T) {
	for want, names := range map[string][]string{
		"is a link":           {"real/data/x", "home -> real"},
		"holds another home":  {"home/old/data/config/accounts.json"},
		"home/copies2":        {"home/copies/1/data/config/accounts.json", "home/copies2/data/config/accounts.json"},
		"(cli/releases)":      {"home/cli/releases/1/x"},
		"(cli-versions)":      {"home/cli-versions/1/x"},
		"a restic repository": {"home/r/config", "home/r/keys/1", "home/r/index/1", "home/r/snapshots/1"},
		"prod.mjs":            {"home/scripts/guardian/prod.mjs"},
	} {
		_, err := Survey(t.Context(), layOut(t, names...)+"/home", "copies")
		if fault.CodeOf(err) != api.CodeNotDeleted || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", names, err)
		}
	}
}

func TestABackupIsFoundUnderAnyName(t *testing.T) {
	archiveOf := func(member string) []byte {
		var plain bytes.Buffer
		if err := tar.NewWriter(&plain).WriteHeader(&tar.Header{Name: member}); err != nil {
			t.Fatal(err)
		}
		encoder, err := zstd.NewWriter(nil)
		if err != nil {
			t.Fatal(err)
		}
		return encoder.EncodeAll(plain.Bytes(), nil)
	}
	for _, test := range []struct {
		name     string
		content  []byte
		isBackup bool
	}{
		{"before-update", archiveOf("alicectl-backup.jsonl"), true},
		{"lab.bak", []byte("age-encryption.org/v1\n-> scrypt"), true},
		{"lab.txt", []byte("-----BEGIN AGE ENCRYPTED FILE-----\n"), true},
		{"prices.tar.zst", archiveOf("prices.csv"), false},
		{"empty.tar.zst.age", nil, false},
	} {
		dir := layOut(t, "home/data/x") + "/home"
		if err := file.Write(filepath.Join(dir, "saved", test.name), test.content); err != nil {
			t.Fatal(err)
		}
		if _, err := Survey(t.Context(), dir, "copies"); (fault.CodeOf(err) == api.CodeNotDeleted) != test.isBackup {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}

func TestANeedIsFoundHoweverItIsSpelled(t *testing.T) {
	dir := layOut(t, "home/data/x", "home2/x", "elsewhere/x", "alias -> home/data", "home/out -> elsewhere")
	for path, isHeld := range map[string]bool{
		"home": true, "home/data/x": true, "home/not/yet": true, "alias/x": true, "alias/not/yet": true, "home/out/x": true,
		"home2": false, "elsewhere": false, "": false,
	} {
		if err := CheckNeeds(dir+"/home", []Need{{Path: filepath.Join(dir, path)}}); (err != nil) != isHeld {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestAMountPointIsFoundInLinuxsTable(t *testing.T) {
	const table = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n31 20 8:1 /data /srv/my\\040lab/data rw - ext4 /dev/sda1 rw\n"
	for dir, want := range map[string]string{"/srv/my lab": "/srv/my lab/data", "/srv/my lab/data": "/srv/my lab/data", "/srv/my": "", "/srv/my lab/data/x": ""} {
		if got := mountPointIn(table, dir); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}

func TestEmptyingFollowsNoLinkAndOpensReadOnlyDirectories(t *testing.T) {
	dir := layOut(t, "home/cache/x", "home/role", "disk/config/accounts.json", "home/data -> disk", "home/inside -> home/cache")
	if err := os.Chmod(dir+"/home/cache", 0o500); err != nil {
		t.Fatal(err)
	}
	tree, err := Survey(t.Context(), dir+"/home", "copies")
	if err != nil || tree.Files != 2 || tree.Bytes != 10 || !slices.Equal(tree.Outside, []string{dir + "/disk"}) {
		t.Fatalf("%+v, %v", tree, err)
	}
	if err := tree.Empty([]string{"data/config/accounts.json"}, []string{"role"}); err != nil {
		t.Fatal(err)
	}
	left, _ := filepath.Glob(dir + "/home/*")
	if _, err := os.Stat(dir + "/disk/config/accounts.json"); err != nil || !slices.Equal(left, []string{dir + "/home/role"}) {
		t.Fatalf("left %q; outside: %v", left, err)
	}
}

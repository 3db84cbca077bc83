package archive_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/testenv/mirror"
)

func good() mirror.Release {
	return mirror.Fake("fakealice", "0.94.0").With("share/notes", "words").WithEntry(mirror.Link("share/link", "../bin/openalice"))
}

// unpack writes into a directory that has a neighbour, and fails the test if anything appears outside it.
func unpack(t testing.TB, packed []byte) (string, api.ReleaseArchive, error) {
	t.Helper()
	outer := t.TempDir()
	dir := filepath.Join(outer, "release")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	found, err := archive.Unpack(t.Context(), bytes.NewReader(packed), root)
	if entries, _ := os.ReadDir(outer); len(entries) != 1 {
		t.Fatalf("the archive wrote outside its directory: %v", entries)
	}
	return dir, found, err
}

func TestIdentityFollowsOpenAlicesRule(t *testing.T) {
	document := fmt.Sprintf(`{"version":"1.2.3","schemaVersion":1,"product":"OpenAlice CLI","platform":"linux","arch":"x64","contentIdentity":"x",
		"files":[{"path":"bin/openalice","type":"file","bytes":0,"mode":493,"sha256":%q}]}`, mirror.Checksum(nil))
	if got, err := archive.Identity([]byte(document)); got != "27c6144bae960f80" {
		t.Errorf("the known vector gives %s, %v", got, err)
	}
	// U+1F600 comes before U+FF5E in UTF-16, and after it in UTF-8.
	odd := `{"files":[{"path":"\uff5e"},{"path":"\ud83d\ude00"}],"b":"<\u2028\u0001\u000b\n\"\\\/","a":[2.0,null,{"z":true,"files":[2,1]}]}`
	spelled := "{\"a\":[2,null,{\"files\":[2,1],\"z\":true}],\"b\":\"<\u2028\\u0001\\u000b\\n\\\"\\\\/\"," +
		"\"files\":[{\"path\":\"\U0001F600\"},{\"path\":\"\uff5e\"}]}"
	want := fmt.Sprintf("%x", sha256.Sum256([]byte("OpenAlice Bun native release payload v1\n"+spelled)))[:16]
	if got, err := archive.Identity([]byte(odd)); got != want {
		t.Errorf("odd strings give %s, %v, want %s", got, err, want)
	}
}

func TestBothKindsOfArchiveUnpackToTheSameRelease(t *testing.T) {
	release := good()
	npm := release.Entries("package/release")
	for i := range npm {
		npm[i].Mode = 0o666
	}
	withMacFiles := append(release.Entries("top"), mirror.File("._top", 0o644, nil), mirror.File("top/bin/._openalice", 0o644, nil))
	for name, packed := range map[string][]byte{
		"OpenAlice's": release.Archive(), "npm's": release.NPM(), "npm's, with other modes": mirror.Pack(npm), "macOS's": mirror.Pack(withMacFiles),
	} {
		dir, found, err := unpack(t, packed)
		if err != nil || found.ReleaseID != release.ID() || found.SHA256 != mirror.Checksum(packed) || found.Bytes != int64(len(packed)) {
			t.Fatalf("%s: %+v, %v", name, found, err)
		}
		manifest, err := archive.ReadManifest(dir)
		if damaged, _ := manifest.Damaged(t.Context(), dir); err != nil || len(damaged) > 0 {
			t.Errorf("%s: %v, %v", name, damaged, err)
		}
		if info, err := os.Stat(dir + "/share/link"); err != nil || info.Mode() != 0o755 {
			t.Errorf("%s: the program behind the link is %v, %v", name, info, err)
		}
	}
	if found, _ := archive.Check(t.Context(), bytes.NewReader(release.NPM())); found.ArtifactSHA256 != mirror.Checksum(release.Archive()) {
		t.Errorf("an npm package does not name the archive that it came from: %+v", found)
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	release := good()
	whole := release.Archive()
	plus := func(more ...mirror.Entry) []byte { return mirror.Pack(append(release.Entries("top"), more...)) }
	without := func(name string) []mirror.Entry {
		return slices.DeleteFunc(release.Entries("top"), func(e mirror.Entry) bool { return e.Name == "top/"+name })
	}
	replaced := func(name string, mode fs.FileMode, content string) []byte {
		return mirror.Pack(append(without(name), mirror.File("top/"+name, mode, []byte(content))))
	}
	dir, _, _ := unpack(t, whole)
	manifest, _ := os.ReadFile(dir + "/release.json")
	edited := func(old, text string) []byte {
		return replaced("release.json", 0o644, strings.Replace(string(manifest), old, text, 1))
	}
	listed := func(entry mirror.Entry) []byte { return release.WithEntry(entry).Archive() }
	header := func(h tar.Header) mirror.Entry { return mirror.Entry{Header: h} }
	flipped := slices.Clone(whole)
	flipped[len(flipped)-6] ^= 1

	for want, packed := range map[string][]byte{
		"not compressed with gzip":       []byte("PK a zip"),
		"cut short":                      whole[:len(whole)/2],
		"it is damaged: gzip: invalid c": flipped,
		"it is damaged: gzip: invalid h": append(slices.Clone(whole), "and some more bytes"...),
		`unsafe path "top/../escape"`:    plus(mirror.File("top/../escape", 0o644, nil)),
		`unsafe path "/top/absolute"`:    plus(mirror.File("/top/absolute", 0o644, nil)),
		`unsafe path "top/a\\b"`:         plus(mirror.File(`top/a\b`, 0o644, nil)),
		`unsafe path "top/\x1b[2J"`:      plus(mirror.File("top/\x1b[2J", 0o644, nil)),
		"in one directory":               plus(mirror.File("second/file", 0o644, nil)),
		"share/notes twice":              plus(mirror.File("top/share/notes", 0o644, nil)),
		"top/hard is a hard link":        plus(header(tar.Header{Typeflag: tar.TypeLink, Name: "top/hard", Linkname: "top/VERSION"})),
		"top/pipe is a hard link or a s": plus(header(tar.Header{Typeflag: tar.TypeFifo, Name: "top/pipe"})),
		"unpacks to more than":           plus(header(tar.Header{Typeflag: tar.TypeReg, Name: "top/huge", Size: 3 << 30})),
		"release.json is over the limit": replaced("release.json", 0o644, strings.Repeat(" ", 9<<20)),
		"holds extra, which":             plus(mirror.File("top/extra", 0o755, nil)),
		"holds out, which":               plus(mirror.Link("top/out", ".."), mirror.File("top/out/escape", 0o644, nil)),
		"lacks share/notes":              mirror.Pack(without("share/notes")),
		"has no release.json":            mirror.Pack(without("release.json")),
		"share/notes is not the file":    replaced("share/notes", 0o644, "wordz"),
		"share/link is not the file":     mirror.Pack(append(without("share/link"), mirror.Link("top/share/link", "../../../escape"))),
		"has the mode 04644":             replaced("share/notes", 0o4644, "words"),
		"gives setuid the mode 04755":    listed(mirror.File("setuid", 0o4755, nil)),
		`to "/absolute"`:                 listed(mirror.Link("out", "/absolute")),
		`to "../../escape"`:              listed(mirror.Link("share/out", "../../escape")),
		`to "share/link/../.."`:          listed(mirror.Link("out", "share/link/../..")),
		"lies beneath share/link":        listed(mirror.File("share/link/file", 0o644, nil)),
		"lists no program":               listed(mirror.File("bin/openalice", 0o644, nil)),
		"cannot be read":                 replaced("release.json", 0o644, "{"),
		"has been altered":               edited(`"bunVersion"`, `"other"`),
		"nested more than":               edited(`{`, `{"deep":`+strings.Repeat("[", 50)+strings.Repeat("]", 50)+","),
		"has schema 2":                   edited(`"schemaVersion":1`, `"schemaVersion":2`),
		"not describe a release":         edited("OpenAlice CLI", "Other"),
		"no valid version":               edited(`"0.94.0"`, `"../0.94.0"`),
	} {
		dir, _, err := unpack(t, packed)
		_, checkErr := archive.Check(t.Context(), bytes.NewReader(packed))
		for _, err := range []error{err, checkErr} {
			if fault.CodeOf(err) != api.CodeArchive || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %s: %v", want, fault.CodeOf(err), err)
			}
		}
		if info, err := os.Stat(dir + "/bin/openalice"); err == nil && info.Mode()&0o111 != 0 {
			t.Errorf("%s: the program was made executable", want)
		}
	}
	if _, _, err := unpack(t, release.WithPlatform("win32-x64").Archive()); fault.CodeOf(err) != api.CodePlatform {
		t.Errorf("a release for Windows: %v", err)
	}
}

func TestAReadersErrorIsNotTakenForDamage(t *testing.T) {
	whole, cut := good().Archive(), errors.New("the link is gone")
	for _, size := range []int{0, 5, len(whole) / 2, len(whole)} {
		if _, err := archive.Check(t.Context(), io.MultiReader(bytes.NewReader(whole[:size]), iotest.ErrReader(cut))); !errors.Is(err, cut) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

func FuzzWhatUnpacksIsWhole(f *testing.F) {
	f.Add("share/a", "share/b", "a")
	f.Add("a/b", "a", "../x")
	f.Fuzz(func(t *testing.T, file, link, target string) {
		if strings.ContainsRune(file+link+target, 0) || strings.HasSuffix("/"+file, "/") || strings.HasSuffix("/"+link, "/") {
			t.Skip("a tar cannot hold this")
		}
		dir, _, err := unpack(t, good().With(file, "text").WithEntry(mirror.Link(link, target)).Archive())
		if err != nil {
			return
		}
		manifest, err := archive.ReadManifest(dir)
		if damaged, _ := manifest.Damaged(t.Context(), dir); err != nil || len(damaged) > 0 {
			t.Fatalf("%v, %v", damaged, err)
		}
		dir, _ = filepath.EvalSymlinks(dir)
		if reached, err := filepath.EvalSymlinks(filepath.Join(dir, link)); err == nil && !strings.HasPrefix(reached, dir) {
			t.Fatalf("the link leads to %s", reached)
		}
	})
}

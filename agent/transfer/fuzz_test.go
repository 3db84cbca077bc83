package transfer

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
	"alicectl/testenv/need"
)

func orFatal(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func sumOf(content []byte) api.Checksum {
	return api.Checksum(fmt.Sprintf("%x", sha256.Sum256(content)))
}

// listed makes a manifest with true totals and checksums, which no fuzzer would
// find. A line is "directory/", "link>target" or "file=content".
func listed(listing string) (m *manifest, contents []string) {
	var entries []api.Entry
	for line := range strings.SplitSeq(listing, "\n") {
		if name, content, isFile := strings.Cut(line, "="); isFile {
			entries = append(entries, api.Entry{Path: name, Kind: api.KindFile, Size: int64(len(content)), SHA256: sumOf([]byte(content))})
			contents = append(contents, content)
		} else if name, target, isLink := strings.Cut(line, ">"); isLink {
			entries = append(entries, api.Entry{Path: name, Kind: api.KindSymlink, LinkTarget: target})
		} else {
			entries = append(entries, api.Entry{Path: strings.TrimSuffix(line, "/"), Kind: api.KindDirectory})
		}
	}
	return manifestOf(entries...), contents
}

// write lists a home as a backup of the first release does.
func (m *manifest) write(w io.Writer) error {
	err := writeLine(w, m.Contents)
	for i := 0; err == nil && i < len(m.entries); i++ {
		err = writeEntry(w, m.entries[i])
	}
	return err
}

func packer(f *testing.F) func([]byte) io.Reader {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(zstd.MinWindowSize))
	orFatal(f, err)
	return func(plain []byte) io.Reader { return bytes.NewReader(encoder.EncodeAll(plain, nil)) }
}

// FuzzStream checks that a home is either not published, or is what its
// manifest says with no link that leads out, and that nothing lands beside it.
func FuzzStream(f *testing.F) {
	const ending = "\"commit\"\n"
	f.Add("d/\nd/a=one\nd/up>..\nl>d/a\nb=", ending)
	f.Add("d/\nd/up>..\nout>d/up/..", ending)
	f.Add("../a=one", ending)
	f.Add("workspaces/\n"+registryFile+`={"version":1,"workspaces":[{"id":"a","dir":"/old/a"}]}`, ending)
	pack := packer(f)
	f.Fuzz(func(t *testing.T, listing, rest string) {
		if strings.Count(listing+rest, "..") > 3 {
			return // even a fault must not reach past the scratch directory
		}
		dir, err := filepath.EvalSymlinks(t.TempDir())
		orFatal(t, err)
		to := filepath.Join(dir, "there", "to")
		receiver := Receiver{Destination: api.Destination{Key: "new", Home: to}, Move: api.Move{TrustAll: true}}
		receiver.Registry, err = registry.Open(func(name string) string { return map[string]string{"HOME": dir + "/user"}[name] })
		orFatal(t, err)

		var stream bytes.Buffer
		m, contents := listed(listing)
		orFatal(t, writeStream(&stream, m, contents, nil))
		stream.WriteString(rest)
		result, err := receiver.Receive(t.Context(), struct {
			io.Reader
			io.Writer
		}{pack(stream.Bytes()), io.Discard}, "transfer-1")

		beside, _ := filepath.Glob(filepath.Join(dir, "there", "*"))
		for _, name := range beside {
			if err == nil && name != to || err != nil && name != stagingDir(to) {
				t.Fatalf("%s is there after %v", name, err)
			}
		}
		if err == nil {
			checkArrived(t, to, m, result.Renamed)
		}
	})
}

func checkArrived(t *testing.T, home string, m *manifest, renamed api.PathList) {
	for _, entry := range m.entries {
		if slices.ContainsFunc(renamed.Paths, func(one api.PathNote) bool { return strings.HasPrefix(entry.Path, one.Path) }) {
			continue
		}
		name := filepath.Join(home, entry.Path)
		if target, err := filepath.EvalSymlinks(name); err == nil && target != home && !strings.HasPrefix(target, home+"/") {
			t.Fatalf("%q leads to %s", entry.Path, target)
		}
		rewritten := strings.HasSuffix(entry.Path, ".json") || mayHoldPaths(entry.Path)
		if content, err := os.ReadFile(name); entry.Kind == api.KindFile && (err != nil || !rewritten && sumOf(content) != entry.SHA256) {
			t.Fatalf("%q holds %q, %v", entry.Path, content, err)
		}
	}
}

// FuzzBackup checks that an archive which verifies holds, for a plain tar
// reader, just the members and contents that it was made with.
func FuzzBackup(f *testing.F) {
	m, contents := listed("d/\nd/a=one\nl>d/a")
	var list, whole bytes.Buffer
	orFatal(f, m.write(&list))
	archive := tar.NewWriter(&whole)
	add := func(header *tar.Header, content string) {
		orFatal(f, archive.WriteHeader(header))
		_, err := io.WriteString(archive, content)
		orFatal(f, err)
	}
	add(&tar.Header{Name: archiveManifest, Size: int64(list.Len())}, list.String())
	add(&tar.Header{Typeflag: tar.TypeDir, Name: archiveHome}, "")
	for i, content := range []string{"", contents[0], ""} {
		add(tarHeader(m.entries[i]), content)
	}
	orFatal(f, archive.Close())
	pack := packer(f)
	_, err := Verify(f.Context(), pack(whole.Bytes()), nil)
	orFatal(f, err)

	streamed, contentsOfStreamed := streamedArchive(f, "d/\nd/a=one\nl>d/a")
	f.Add(streamed)
	f.Add(whole.Bytes())
	f.Add(whole.Bytes()[:whole.Len()/2])
	f.Fuzz(func(t *testing.T, plain []byte) {
		got, err := Verify(t.Context(), pack(plain), nil)
		switch {
		case err != nil && fault.CodeOf(err) != api.CodeBackup:
			t.Fatalf("%s: %v", fault.CodeOf(err), err)
		case err == nil && got.ManifestSHA256 == m.ManifestSHA256 && membersOf(t, plain) != membersOf(t, whole.Bytes()),
			err == nil && got.ManifestSHA256 == contentsOfStreamed.ManifestSHA256 && membersOf(t, plain) != membersOf(t, streamed):
			t.Fatalf("it verifies, and holds\n%s", membersOf(t, plain))
		}
	})
}

// membersOf describes all between the manifests.
func membersOf(t *testing.T, plain []byte) string {
	var members strings.Builder
	archive := tar.NewReader(bytes.NewReader(plain))
	_, err := archive.Next()
	orFatal(t, err)
	for header, err := archive.Next(); err == nil && header.Name != archiveManifest; header, err = archive.Next() {
		content, err := io.ReadAll(archive)
		fmt.Fprintf(&members, "%c %q %q %q %v\n", header.Typeflag, header.Name, header.Linkname, content, err)
	}
	return members.String()
}

// FuzzRemoteURL checks that a git remote loses its password and query, and keeps its host and path.
func FuzzRemoteURL(f *testing.F) {
	f.Add("ada", "s3/c@ret", "@scope/a.git", "token")
	f.Add("", "", "", "a@b")
	f.Fuzz(func(t *testing.T, user, password, path, token string) {
		want := url.URL{Scheme: "https", Host: "example.com:8443", Path: "/" + path}
		given := want
		given.RawQuery = url.Values{"key": {token}}.Encode()
		if user != "" {
			given.User = url.UserPassword(user, password)
		}
		if got := withoutCredentials(given.String()); got != want.String() {
			t.Fatalf("%s became %s", &given, got)
		}
	})
}

// FuzzGitConfig checks, with git as the judge, that the configuration which
// travels can be read, keeps the author, and holds no setting that names a program.
func FuzzGitConfig(f *testing.F) {
	f.Add("[core]\n\tbare\n\tsshCommand = run\n[remote \"a.b\\\"]\"]\n\turl = https://ada:secret@example.com/a\n[user]\n\tname = \" é\\n[alias]\\t#\"\n")
	f.Add("\ufeff[Branch.Main]\r\nremote = origin ; note\r\n[alias] x = !run\n[extensions]\nobjectFormat = sha1\n")
	need.Program(f, "git")
	source, file := Source{Environ: os.Environ()}, filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, content string) {
		read := func(content []byte) ([]setting, error) {
			if err := os.WriteFile(file, content, 0o600); err != nil {
				t.Fatal(err)
			}
			return source.readGitConfig(t.Context(), file)
		}
		given, err := read([]byte(content))
		if err != nil {
			return
		}
		portable := portableConfig(given)
		arrived, err := read(portable)
		if err != nil {
			t.Fatalf("%q became %q: %v", content, portable, err)
		}
		author := func(settings []setting) []setting {
			return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return s != setting{"user", "", "name", s.value} })
		}
		runs := func(s setting) bool { return s.section == "alias" || s.section == "core" && s.name == "sshcommand" }
		if !slices.Equal(author(arrived), author(given)) || slices.ContainsFunc(arrived, runs) {
			t.Fatalf("%q became %q", content, portable)
		}
	})
}

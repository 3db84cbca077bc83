package transfer

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

const emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func manifestOf(entries ...api.Entry) *manifest {
	m := &manifest{entries: entries}
	for _, entry := range entries {
		switch m.Bytes += entry.Size; entry.Kind {
		case api.KindDirectory:
			m.Directories++
		case api.KindSymlink:
			m.Symlinks++
		default:
			m.Files++
		}
	}
	m.SchemaVersion, m.ManifestSHA256 = schemaVersion, m.digest()
	return m
}

// writeStream plays a sender that follows no rule. contents are those of the files, in order.
func writeStream(w io.Writer, m *manifest, contents []string, secrets []secretFile) error {
	err := writeLine(w, description{Contents: m.Contents})
	for _, entry := range m.entries {
		err = errors.Join(err, writeLine(w, record{stepPut, lineOf(entry)}))
		if entry.Kind != api.KindFile {
			continue
		}
		if len(contents) > 0 && contents[0] != "" {
			var sum [sha256.Size]byte
			_, _ = hex.Decode(sum[:], []byte(entry.SHA256))
			err = errors.Join(err, writeBlock(w, 0, sum, []byte(contents[0])))
		}
		contents = contents[min(1, len(contents)):]
		err = errors.Join(err, writeBlock(w, 0, [sha256.Size]byte{}, nil))
	}
	return errors.Join(err, writeLine(w, record{Step: stepFinish}), writeLine(w, description{Contents: m.Contents, Secrets: secrets}))
}

// offer sends a home whose first file has that content, with credentials at that path unless it is "".
func (f *fixture) offer(m *manifest, content, secretPath string) error {
	var stream bytes.Buffer
	out, err := compress(&stream, zstd.SpeedFastest)
	f.must(err)
	var secrets []secretFile
	if secretPath != "" {
		secrets = []secretFile{{Path: secretPath, Document: []byte("[]")}}
	}
	f.must(writeStream(out, m, []string{content}, secrets))
	f.must(out.send(stepCommit))
	_, err = f.receiver.Receive(f.Context(), struct {
		io.Reader
		io.Writer
	}{&stream, io.Discard}, "transfer-1")
	return err
}

func TestTheReceiverRefuses(t *testing.T) {
	t.Parallel()
	empty := func(name string) api.Entry { return api.Entry{Path: name, Kind: api.KindFile, SHA256: emptySum} }
	dir := func(name string) api.Entry { return api.Entry{Path: name, Kind: api.KindDirectory} }
	link := func(name, target string) api.Entry {
		return api.Entry{Path: name, Kind: api.KindSymlink, LinkTarget: target}
	}
	tooMany := manifestOf()
	tooMany.Files = snapshot.MaxEntries + 1
	huge := manifestOf(api.Entry{Path: "a", Kind: api.KindFile, Size: snapshot.MaxBytes + 1})
	huge.Bytes = 0
	miscounted := manifestOf(empty("a"))
	miscounted.Bytes = 7
	for name, c := range map[string]struct {
		*manifest
		content, words string
	}{
		"a path that climbs":     {manifestOf(empty("../escaped")), "", "not a plain path"},
		"an absolute path":       {manifestOf(empty("/escaped")), "", "not a plain path"},
		"a NUL":                  {manifestOf(empty("a\x00")), "", "not a plain path"},
		"a long path":            {manifestOf(empty(strings.Repeat("x", snapshot.MaxPath+1))), "", "not a plain path"},
		"an absolute link":       {manifestOf(link("a", "/escaped")), "", "lead out"},
		"a link that climbs":     {manifestOf(dir("d"), link("d/a", "../../escaped")), "", "lead out"},
		"a chain of links":       {manifestOf(dir("d"), link("d/up", ".."), link("out", "d/up/..")), "", "lead out"},
		"a write through a link": {manifestOf(dir("d"), link("l", "d"), empty("l/a")), "", "not inside a directory"},
		"a duplicate":            {manifestOf(link("a", "b"), empty("a")), "", "listed twice"},
		"a FIFO":                 {manifestOf(api.Entry{Path: "a", Kind: "fifo"}), "", "not a plain file"},
		"a set-uid file":         {manifestOf(api.Entry{Path: "a", Kind: api.KindFile, Mode: 0o4755, SHA256: emptySum}), "", "mode"},
		"a huge file":            {huge, "", "limit"},
		"too many files":         {tooMany, "", "limit"},
		"false totals":           {miscounted, "", "totals"},
		"a key":                  {manifestOf(empty("sealing.key")), "", "must not carry"},
		"a receipt":              {manifestOf(empty(receiptName)), "", "is reserved"},
		"other content":          {manifestOf(api.Entry{Path: "a", Kind: api.KindFile, Size: 1, SHA256: emptySum}), "x", "checksum"},
		"more than its size":     {manifestOf(api.Entry{Path: "a", Kind: api.KindFile, SHA256: sumOf([]byte("x"))}), "x", "from byte 0"},
		"a secret out of place":  {manifestOf(), "", "not a file of credentials"},
		"secrets through a link": {manifestOf(dir("d"), link("data", "d")), "", "lead out"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.wantCode(f.offer(c.manifest, c.content, "../escaped"), api.CodeTransferStream, c.words)
			if file.MayExist(stagingDir(f.to) + "/escaped") {
				t.Fatal("a file escaped")
			}
		})
	}
}

func TestCredentialsLeaveURLs(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"https://ada:s3cret@example.com/a.git":  "https://example.com/a.git",
		"https://token@example.com/a.git?key=1": "https://example.com/a.git",
		"https://ada:s3/c@ret@example.com/a":    "https://example.com/a",
		"https://example.com/@scope/a":          "https://example.com/@scope/a",
		"https://example.com:8443/@scope/a":     "https://example.com:8443/@scope/a",
		"ssh://git:s3cret@example.com/a":        "ssh://git@example.com/a",
		"ssh://git@example.com:22/a":            "ssh://git@example.com:22/a",
		"git@example.com:a.git":                 "git@example.com:a.git",
	} {
		if got := withoutCredentials(url); got != want {
			t.Errorf("%s became %s, want %s", url, got, want)
		}
	}
}

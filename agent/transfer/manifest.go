package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
)

const (
	// schemaVersion is that of a transfer's stream and a receipt, and of a backup whose list of files comes first.
	schemaVersion = 1
	privateDir    = 0o700
	privateFile   = 0o600
	receiptName   = ".openalice-transfer-receipt.json"
)

// manifest lists a home, each directory before what is in it.
type manifest struct {
	api.Contents
	entries []api.Entry
}

func checksum(h hash.Hash) api.Checksum { return api.Checksum(hex.EncodeToString(h.Sum(nil))) }

// addToDigest leaves out the time of a directory, which a lock that comes and goes would change.
func addToDigest(h hash.Hash, e api.Entry) {
	if e.Kind == api.KindDirectory {
		e.Modified = 0
	}
	fmt.Fprintf(h, "%s\x00%s\x00%o\x00%d\x00%s\x00%d\x00%s\n", e.Path, e.Kind, e.Mode, e.Size, e.SHA256, e.Modified, e.LinkTarget)
}

func (m *manifest) digest() string {
	h := sha256.New()
	for _, e := range m.entries {
		addToDigest(h, e)
	}
	return string(checksum(h))
}

// entryLine is an entry in JSON, whose strings can hold only UTF-8. Any other name is repeated in base64.
type entryLine struct {
	api.Entry
	PathBytes   []byte `json:"pathBytes,omitempty"`
	TargetBytes []byte `json:"linkTargetBytes,omitempty"`
}

func lineOf(entry api.Entry) entryLine {
	line := entryLine{Entry: entry}
	if !utf8.ValidString(entry.Path) {
		line.PathBytes = []byte(entry.Path)
	}
	if !utf8.ValidString(entry.LinkTarget) {
		line.TargetBytes = []byte(entry.LinkTarget)
	}
	return line
}

func (line entryLine) entry() api.Entry {
	if line.PathBytes != nil {
		line.Path = string(line.PathBytes)
	}
	if line.TargetBytes != nil {
		line.LinkTarget = string(line.TargetBytes)
	}
	line.Transform = ""
	return line.Entry
}

func writeEntry(w io.Writer, entry api.Entry) error { return writeLine(w, lineOf(entry)) }

func readEntry(in lineReader) (api.Entry, error) {
	var line entryLine
	err := in.read(&line)
	return line.entry(), err
}

func readContents(in lineReader, newest int) (contents api.Contents, err error) {
	if err := in.read(&contents); err != nil {
		return contents, err
	}
	return contents, checkContents(contents, newest)
}

// checkContents refuses a format that is newer than that version.
func checkContents(contents api.Contents, newest int) error {
	if contents.SchemaVersion < 1 || contents.SchemaVersion > newest {
		return refused("its format is version %d, and this alicectl reads only up to %d", contents.SchemaVersion, newest).
			WithHint("use a newer alicectl")
	}
	for _, count := range []int{contents.Files, contents.Directories, contents.Symlinks, contents.Entries()} {
		if count < 0 || count > snapshot.MaxEntries {
			return refused("it claims %d entries, and the limit is %d", count, snapshot.MaxEntries)
		}
	}
	if inherited := contents.Inheritance; inherited != nil && inherited.Mode != "" {
		if mode, valid := api.ParseTradingMode(string(inherited.Mode)); !valid || mode != inherited.Mode {
			return refused("%.40q is not a trading mode", inherited.Mode)
		}
	}
	return nil
}

// readManifest reads the entries that follow contents. It returns only a manifest that is safe to act on.
func readManifest(in lineReader, contents api.Contents) (*manifest, error) {
	m := &manifest{Contents: contents}
	var check checker
	for range m.Entries() {
		entry, err := readEntry(in)
		if err != nil {
			return nil, err
		}
		if err := check.add(entry); err != nil {
			return nil, refused("%v", err)
		}
		if entry.Kind == api.KindFile && len(entry.SHA256) != 2*sha256.Size {
			return nil, refused("%q has no checksum", entry.Path)
		}
		m.entries = append(m.entries, entry)
	}
	if check.totals != m.Totals || m.digest() != m.ManifestSHA256 {
		return nil, refused("its list of files does not match its own totals and checksum")
	}
	return m, nil
}

func refused(format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeTransferStream, "the received data is invalid: "+format, args...)
}

// checker refuses the entries that are unsafe to make. What a disk merely cannot hold is for the placer.
type checker struct {
	// streamed is set for a transfer, and for an archive that was written in one pass. It may repeat a directory, and its links may leave the home.
	streamed bool
	totals   api.Totals
	text     int
	// known is keyed by a hash of the path, which takes far less memory.
	known map[pathKey]checked
}

type pathKey [16]byte

func keyOf(name string) pathKey {
	sum := sha256.Sum256([]byte(name))
	return pathKey(sum[:])
}

// checked is what must be taken from the totals if the entry is removed.
type checked struct {
	size          int64
	children      int32
	targetLength  uint16
	isDir, isLink bool
}

func (c *checker) add(e api.Entry) error {
	if c.known == nil {
		c.known = map[pathKey]checked{keyOf("."): {isDir: true}}
	}
	if err := checkPath(e.Path); err != nil {
		return err
	}
	if err := c.checkKind(e); err != nil {
		return err
	}
	key := keyOf(e.Path)
	switch earlier, taken := c.known[key]; {
	case taken && c.streamed && earlier.isDir && e.Kind == api.KindDirectory:
		return nil
	case taken:
		return fmt.Errorf("%q is listed twice", e.Path)
	case !c.known[keyOf(path.Dir(e.Path))].isDir:
		return fmt.Errorf("%q is not inside a directory of the home", e.Path)
	case e.Path == receiptName:
		return fmt.Errorf("the name %q is reserved for the transfer's receipt", e.Path)
	}
	c.known[key] = checked{e.Size, 0, uint16(len(e.LinkTarget)), e.Kind == api.KindDirectory, e.Kind == api.KindSymlink}
	c.count(e.Path, c.known[key], 1)
	c.totals.HoleBytes += e.Holes
	if c.totals.Entries() > snapshot.MaxEntries || c.text > snapshot.MaxText || c.totals.Bytes > snapshot.MaxBytes {
		return fmt.Errorf("the home is over the limit of %d entries, %d MiB of names or %d TiB",
			snapshot.MaxEntries, snapshot.MaxText>>20, snapshot.MaxBytes>>40)
	}
	return nil
}

func (c *checker) remove(name string) error {
	entry, found := c.known[keyOf(name)]
	if !found || entry.children > 0 || name == "." {
		return fmt.Errorf("%.200q is removed, and is either absent or not empty", name)
	}
	delete(c.known, keyOf(name))
	c.count(name, entry, -1)
	return nil
}

// count adds an entry with a sign of 1, and takes it away with -1.
func (c *checker) count(name string, entry checked, sign int) {
	key := keyOf(path.Dir(name))
	above := c.known[key]
	above.children += int32(sign)
	c.known[key] = above
	c.text += sign * (len(name) + int(entry.targetLength))
	switch {
	case entry.isDir:
		c.totals.Directories += sign
	case entry.isLink:
		c.totals.Symlinks += sign
	default:
		c.totals.Files += sign
		c.totals.Bytes += int64(sign) * entry.size
	}
}

func (c *checker) checkKind(e api.Entry) error {
	bare := e.Size == 0 && e.SHA256 == ""
	switch {
	case e.Size < 0 || e.Size > snapshot.MaxBytes || e.Holes < 0 || e.Holes > e.Size:
		return fmt.Errorf("%q has %d bytes, and the limit is %d TiB", e.Path, e.Size, snapshot.MaxBytes>>40)
	case e.Mode > uint32(fs.ModePerm):
		return fmt.Errorf("%q has the mode %o", e.Path, e.Mode)
	case e.Kind == api.KindSymlink && bare:
		return c.checkLink(e)
	case e.Kind == api.KindFile && named(e.Path, "data data/config"):
		return fmt.Errorf("%q is a file, where a home has a directory", e.Path)
	case e.LinkTarget == "" && (e.Kind == api.KindFile || (e.Kind == api.KindDirectory && bare)):
		return nil
	default:
		return fmt.Errorf("%q is not a plain file, a directory or a link", e.Path)
	}
}

// checkLink never lets the new home share its ledgers, accounts or settings with another.
func (c *checker) checkLink(e api.Entry) error {
	switch {
	case !isPathText(e.LinkTarget):
		return fmt.Errorf("the link %q has no usable target", e.Path)
	case c.streamed && snapshot.HoldsState(e.Path), !c.streamed && !snapshot.StaysInside(e.Path, e.LinkTarget):
		return fmt.Errorf("the link %q may lead out of the home", e.Path)
	default:
		return nil
	}
}

func isPathText(text string) bool {
	return text != "" && len(text) <= snapshot.MaxPath && !strings.Contains(text, "\x00")
}

func checkPath(name string) error {
	plain := isPathText(name)
	for part := range strings.SplitSeq(name, "/") {
		plain = plain && part != "" && part != "." && part != ".."
	}
	if !plain {
		return fmt.Errorf("%.200q is not a plain path inside the home", name)
	}
	return nil
}

// privateMode keeps of a mode only whether the file can be run.
func privateMode(mode uint32) fs.FileMode {
	if mode&0o111 != 0 {
		return privateDir
	}
	return privateFile
}

// sortedByPath has each directory before what is in it.
func sortedByPath(entries map[string]api.Entry) []api.Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b api.Entry) int { return strings.Compare(a.Path, b.Path) })
}

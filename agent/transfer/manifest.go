package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// The limits of a home that travels.
const (
	maxEntries   = 250_000
	maxFileSize  = 64 << 30
	maxTotalSize = 4 << 40
	maxName      = 255
	maxPath      = 1024
	// maxText bounds all paths and link targets together, and with them the receiver's memory.
	maxText = 64 << 20
)

const (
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

// digest leaves out the times of directories, which a lock that comes and goes would change.
func (m *manifest) digest() string {
	h := sha256.New()
	for _, e := range m.entries {
		if e.Kind == api.KindDirectory {
			e.Modified = 0
		}
		fmt.Fprintf(h, "%s\x00%s\x00%o\x00%d\x00%s\x00%d\x00%s\n", e.Path, e.Kind, e.Mode, e.Size, e.SHA256, e.Modified, e.LinkTarget)
	}
	return string(checksum(h))
}

// write puts the Contents on one line, and then each entry on its own.
func (m *manifest) write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	err := encoder.Encode(m.Contents)
	for i := 0; err == nil && i < len(m.entries); i++ {
		err = encoder.Encode(&m.entries[i])
	}
	return err
}

// readManifest returns only a manifest that is safe to act on.
func readManifest(in lineReader) (*manifest, error) {
	m := new(manifest)
	if err := in.read(&m.Contents); err != nil {
		return nil, err
	}
	if m.SchemaVersion != schemaVersion {
		return nil, refused("its format is version %d, and this alicectl reads only %d", m.SchemaVersion, schemaVersion).
			WithHint("use a newer alicectl")
	}
	for _, count := range []int{m.Files, m.Directories, m.Symlinks, m.Files + m.Directories + m.Symlinks} {
		if count < 0 || count > maxEntries {
			return nil, refused("it claims %d entries, and the limit is %d", count, maxEntries)
		}
	}
	var check checker
	for range m.Files + m.Directories + m.Symlinks {
		var entry api.Entry
		if err := in.read(&entry); err != nil {
			return nil, err
		}
		if err := check.add(entry); err != nil {
			return nil, refused("%v", err)
		}
		entry.Transform = ""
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

// checker holds the rules of a manifest. The source applies them too, so that it never packs what would be refused.
type checker struct {
	totals api.Totals
	text   int
	// seen has each path under the spelling that a disk which ignores case and composition would see.
	seen        map[string]string
	directories map[string]bool
}

func (c *checker) add(e api.Entry) error {
	if c.seen == nil {
		c.seen, c.directories = map[string]string{}, map[string]bool{".": true}
	}
	if err := checkPath(e.Path); err != nil {
		return err
	}
	folded := fold(e.Path)
	if other, taken := c.seen[folded]; taken {
		return fmt.Errorf("%q and %q would be one name on a disk that ignores case", other, e.Path)
	}
	if !c.directories[path.Dir(e.Path)] {
		return fmt.Errorf("%q is not inside a directory of the home", e.Path)
	}
	if folded == receiptName {
		return fmt.Errorf("the name %q is reserved for the transfer's receipt", e.Path)
	}
	if err := c.count(e); err != nil {
		return err
	}
	c.seen[folded] = e.Path
	c.text += len(e.Path) + len(e.LinkTarget)
	if len(c.seen) > maxEntries || c.text > maxText || c.totals.Bytes > maxTotalSize {
		return fmt.Errorf("the home is over the limit of %d entries, %d MiB of names or %d TiB", maxEntries, maxText>>20, maxTotalSize>>40)
	}
	return nil
}

func (c *checker) count(e api.Entry) error {
	bare := e.Size == 0 && e.SHA256 == ""
	switch {
	case e.Size < 0 || e.Size > maxFileSize:
		return fmt.Errorf("%q has %d bytes, and the limit is %d GiB", e.Path, e.Size, maxFileSize>>30)
	case e.Mode > uint32(fs.ModePerm):
		return fmt.Errorf("%q has the mode %o", e.Path, e.Mode)
	case e.Kind == api.KindFile && len(e.SHA256) == 2*sha256.Size:
		c.totals.Files++
		c.totals.Bytes += e.Size
	case e.Kind == api.KindDirectory && bare:
		c.totals.Directories++
		c.directories[e.Path] = true
	case e.Kind == api.KindSymlink && bare && staysInside(e.Path, e.LinkTarget):
		c.totals.Symlinks++
	case e.Kind == api.KindSymlink:
		return fmt.Errorf("the link %q may lead out of the home", e.Path)
	default:
		return fmt.Errorf("%q is not a plain file, a directory or a link", e.Path)
	}
	return nil
}

func plainText(text string) bool {
	return text != "" && len(text) <= maxPath && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func checkPath(name string) error {
	if !plainText(name) || strings.Contains(name, `\`) {
		return fmt.Errorf("the name %.200q is over %d bytes, is not UTF-8, or has a backslash or a control character", name, maxPath)
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || len(part) > maxName {
			return fmt.Errorf("%q is not a plain path inside the home", name)
		}
	}
	return nil
}

// staysInside allows ".." only at the start of a target, where it climbs real
// directories. After a name it could climb from wherever another link had led.
func staysInside(link, target string) bool {
	if !plainText(target) || path.IsAbs(target) {
		return false
	}
	room := strings.Count(link, "/")
	for part := range strings.SplitSeq(target, "/") {
		switch part {
		case "", ".":
		case "..":
			room--
			if room < 0 {
				return false
			}
		default:
			room = 0
		}
	}
	return true
}

// privateMode keeps of a mode only whether the file can be run.
func privateMode(mode uint32) fs.FileMode {
	if mode&0o111 != 0 {
		return privateDir
	}
	return privateFile
}

// fold spells alike the names that differ only in case or in Unicode composition.
func fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFD.String(name))) }

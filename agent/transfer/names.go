package transfer

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
)

const (
	// maxSubstitutes bounds the names that are tried for one entry.
	maxSubstitutes = 10_000
	// maxStem and maxExtension leave room for a number within the 143 bytes that the narrowest disks take.
	maxStem      = 110
	maxExtension = 20
)

// placer gives an entry another name if the disk cannot hold its own. It asks the disk, since disks differ in many ways.
type placer struct {
	// renamed has the last part of each new name, by the entry's path in the source.
	renamed map[string]string
}

// onDisk is the path that an entry has, or would have, in the new home.
func (p *placer) onDisk(name string) string {
	if len(p.renamed) == 0 || name == "." {
		return name
	}
	base, found := p.renamed[name]
	if !found {
		base = path.Base(name)
	}
	return path.Join(p.onDisk(path.Dir(name)), base)
}

// place calls create, which must fail if its path exists, until the disk takes a name.
func (p *placer) place(name string, create func(onDisk string) error) error {
	err := create(p.onDisk(name))
	if !isNameRefused(err) {
		return err
	}
	for n := 1; n == 1 || (errors.Is(err, unix.EEXIST) && n <= maxSubstitutes); n++ {
		base := substitute(path.Base(name), n)
		if err = create(path.Join(p.onDisk(path.Dir(name)), base)); err != nil {
			continue
		}
		if p.renamed == nil {
			p.renamed = map[string]string{}
		}
		p.renamed[name] = base
	}
	return err
}

// isNameRefused knows a name that is taken by one of another case or composition, is too long, or has bytes that the disk forbids.
func isNameRefused(err error) bool {
	return errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENAMETOOLONG) || errors.Is(err, unix.EILSEQ) || errors.Is(err, unix.EINVAL)
}

func (p *placer) forget(name string) { delete(p.renamed, name) }

func (p *placer) report() (list api.PathList) {
	for _, name := range slices.Sorted(maps.Keys(p.renamed)) {
		list.Add(name, p.onDisk(name))
	}
	return list
}

// substitute is the nth name that any disk would take in place of base, such as BCpC~1.csv.
func substitute(base string, n int) string {
	extension := path.Ext(base)
	if len(extension) > maxExtension || extension == base || extension == "." {
		extension = ""
	}
	return fmt.Sprintf("%s~%d%s", escapeName(strings.TrimSuffix(base, extension), maxStem), n, escapeName(extension, maxExtension))
}

// escapeName spells as %XX the bytes that some disk refuses, and keeps at most limit bytes.
func escapeName(name string, limit int) string {
	var escaped string
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		part := name[:size]
		if r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(`\:*?"<>|`, r) {
			part = ""
			for _, b := range []byte(name[:size]) {
				part += fmt.Sprintf("%%%02X", b)
			}
		}
		if len(escaped)+len(part) > limit {
			break
		}
		escaped, name = escaped+part, name[size:]
	}
	return escaped
}

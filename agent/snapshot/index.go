package snapshot

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
)

// A Mirror's index is an indexHead, a record of each node followed by its name, and a CRC-32 of all that.
// The root comes first, and each directory just before its children. A name is bytes, and need not be UTF-8.

// indexVersion changes with the layout or the meaning of a record. An index of another version is not read.
const indexVersion = 2

var errBadIndex = errors.New("the index is damaged, or is of another kind of mirror")

type indexHead struct {
	Version uint32
	Options MirrorOptions
}

type indexRecord struct {
	Type        fs.FileMode
	Recheck     bool
	Stamp       Stamp
	Size, Holes int64
	Children    uint32
	NameLength  uint16
}

func writeIndex(w io.Writer, options MirrorOptions, root *node) error {
	sum := crc32.NewIEEE()
	out := bufio.NewWriter(io.MultiWriter(w, sum))
	if err := binary.Write(out, binary.LittleEndian, indexHead{indexVersion, options}); err != nil {
		return err
	}
	if err := writeNode(out, "", root); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

func writeNode(out *bufio.Writer, name string, n *node) error {
	record := indexRecord{n.Type, n.Recheck, n.Stamp, n.Size, n.Holes, uint32(len(n.Children)), uint16(len(name))}
	if err := binary.Write(out, binary.LittleEndian, &record); err != nil {
		return err
	}
	if _, err := out.WriteString(name); err != nil {
		return err
	}
	for name, child := range n.Children {
		if err := writeNode(out, name, child); err != nil {
			return err
		}
	}
	return nil
}

// readIndex returns only a tree that is whole, and whose paths stay inside it: a Restore goes by them.
func readIndex(r io.Reader, options MirrorOptions) (*node, error) {
	sum, buffered := crc32.NewIEEE(), bufio.NewReader(r)
	in := io.TeeReader(buffered, sum)
	var head indexHead
	if binary.Read(in, binary.LittleEndian, &head) != nil || head != (indexHead{indexVersion, options}) {
		return nil, errBadIndex
	}
	_, root, err := readNode(in, MaxPath+1)
	if err != nil {
		return nil, err
	}
	var saved uint32
	if binary.Read(buffered, binary.LittleEndian, &saved) != nil || saved != sum.Sum32() {
		return nil, errBadIndex
	}
	return root, nil
}

// readNode reads a node and all below it. room is what is left of the longest path, and so bounds the depth.
func readNode(in io.Reader, room int) (string, *node, error) {
	var record indexRecord
	if err := binary.Read(in, binary.LittleEndian, &record); err != nil {
		return "", nil, err
	}
	name := make([]byte, record.NameLength)
	if _, err := io.ReadFull(in, name); err != nil {
		return "", nil, err
	}
	if len(name) > room {
		return "", nil, errBadIndex
	}
	n := &node{Type: record.Type, Recheck: record.Recheck, Stamp: record.Stamp, Size: record.Size, Holes: record.Holes}
	if record.Children > 0 {
		n.Children = map[string]*node{}
	}
	for range record.Children {
		base, child, err := readNode(in, room-len(name)-1)
		if err != nil {
			return "", nil, err
		}
		if oneOf(base, "", ".", "..") || strings.Contains(base, "/") {
			return "", nil, errBadIndex
		}
		n.Children[base] = child
	}
	return string(name), n, nil
}

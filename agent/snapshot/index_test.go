package snapshot

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func holding(name string, child *node) *node {
	return &node{Type: fs.ModeDir, Children: map[string]*node{name: child}}
}

func sampleTree() *node {
	root := holding("caf\xe9", holding("line\nbreak", &node{Recheck: true, Stamp: Stamp{1 << 63, 2, 3, -4, 5}, Size: 1 << 40, Holes: 7}))
	root.Children["link"] = &node{Type: fs.ModeSymlink, Size: 4}
	root.Children["empty"] = &node{Type: fs.ModeDir}
	return root
}

func indexOf(tb testing.TB, root *node) []byte {
	tb.Helper()
	var index bytes.Buffer
	if err := writeIndex(&index, MirrorOptions{}, root); err != nil {
		tb.Fatal(err)
	}
	return index.Bytes()
}

func TestAnIndexIsReadOnlyAsItWasWritten(t *testing.T) {
	index := indexOf(t, sampleTree())
	if got, err := readIndex(bytes.NewReader(index), MirrorOptions{}); err != nil || !reflect.DeepEqual(got, sampleTree()) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := readIndex(bytes.NewReader(index), MirrorOptions{Share: true}); err == nil {
		t.Error("it was read for other options")
	}
	for at := range index {
		altered := slices.Clone(index)
		altered[at] ^= 0x10
		for _, damaged := range [][]byte{index[:at], altered} {
			if _, err := readIndex(bytes.NewReader(damaged), MirrorOptions{}); err == nil {
				t.Fatalf("it was read with damage at byte %d of %d", at, len(damaged))
			}
		}
	}
}

func TestAnIndexHoldsTheLongestPathAndNoneThatLeavesTheTree(t *testing.T) {
	for path, valid := range map[string]bool{
		strings.Repeat("a|", MaxPath/2-1) + "bc":  true,
		strings.Repeat("a|", MaxPath/2-1) + "bcd": false,
		"..": false, "a|.": false, "a|": false, "a/b": false,
	} {
		root := &node{}
		for _, name := range slices.Backward(strings.Split(path, "|")) {
			root = holding(name, root)
		}
		if _, err := readIndex(bytes.NewReader(indexOf(t, root)), MirrorOptions{}); (err == nil) != valid {
			t.Errorf("%.20q, of %d bytes: %v", path, len(path), err)
		}
	}
}

// FuzzIndex checks that an index with a true checksum is refused, or has only paths inside the tree and survives being saved.
func FuzzIndex(f *testing.F) {
	for _, root := range []*node{sampleTree(), holding("..", &node{}), {}} {
		index := indexOf(f, root)
		f.Add(index[:len(index)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		index := binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
		root, err := readIndex(bytes.NewReader(index), MirrorOptions{})
		if err != nil {
			return
		}
		var visit func(dir string, n *node)
		visit = func(dir string, n *node) {
			for name, child := range n.Children {
				path := filepath.Join(dir, name)
				if filepath.Dir(path) != dir || path == dir || !filepath.IsLocal(path) || len(path) > MaxPath {
					t.Fatalf("%q has the entry %q", dir, name)
				}
				visit(path, child)
			}
		}
		visit(".", root)
		if again, err := readIndex(bytes.NewReader(indexOf(t, root)), MirrorOptions{}); err != nil || !reflect.DeepEqual(again, root) {
			t.Fatalf("%+v became %+v, %v", root, again, err)
		}
	})
}

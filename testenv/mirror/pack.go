package mirror

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/gzip"

	"alicectl/agent/api/archive"
)

const tarBlock = 512

// Entry is one entry of a tar. Its header is written as it is, so a test can make one that is wrong.
type Entry struct {
	tar.Header
	content *content
}

// content is what entries share.
type content struct {
	checksum func() string
	// compressed is a gzip member, with the padding that a tar needs.
	compressed func() []byte
}

// File is a regular file.
func File(name string, mode fs.FileMode, data []byte) Entry {
	return Entry{
		Header: tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), Size: int64(len(data))},
		content: &content{
			checksum:   sync.OnceValue(func() string { return Checksum(data) }),
			compressed: sync.OnceValue(func() []byte { return compress(data, make([]byte, -len(data)&(tarBlock-1))) }),
		},
	}
}

// Link is a symbolic link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// row is the entry in a release.json.
func (e Entry) row() archive.File {
	if e.Typeflag == tar.TypeSymlink {
		return archive.File{
			Path: e.Name, Type: archive.TypeSymlink, Target: e.Linkname, Bytes: int64(len(e.Linkname)), SHA256: Checksum([]byte(e.Linkname)),
		}
	}
	return archive.File{Path: e.Name, Type: archive.TypeFile, Bytes: e.Size, Mode: fs.FileMode(e.Mode), SHA256: e.content.checksum()}
}

// Checksum is a SHA-256 in hex.
func Checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Pack makes a tar.gz. Each header and each file is a gzip member of its own, which lets archives share compressed files.
func Pack(entries []Entry) []byte {
	var packed []byte
	for _, entry := range entries {
		var header bytes.Buffer
		if err := tar.NewWriter(&header).WriteHeader(&entry.Header); err != nil {
			panic(err) // the test has asked for what a tar cannot say
		}
		packed = append(packed, compress(header.Bytes())...)
		if entry.content != nil {
			packed = append(packed, entry.content.compressed()...)
		}
	}
	return append(packed, compress(make([]byte, 2*tarBlock))...)
}

func compress(parts ...[]byte) []byte {
	var out bytes.Buffer
	// Neither the level nor a write to memory can fail.
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	for _, part := range parts {
		_, _ = writer.Write(part)
	}
	_ = writer.Close()
	return out.Bytes()
}

package transfer

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"os"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
)

const (
	tarBlock = 512
	// maxPlainSize is the most that a plain tar header can say.
	maxPlainSize = 1<<33 - 1
	sparseMajor  = "GNU.sparse.major"
)

// dataBlocks is a writer that passes on only the blocks that are not all zeros. Each write must begin a block.
type dataBlocks struct {
	offset int64
	use    func(block []byte, offset int64) (int, error)
}

func (d *dataBlocks) Write(p []byte) (int, error) {
	var zeros [snapshot.BlockSize]byte
	for block := range slices.Chunk(p, snapshot.BlockSize) {
		if !bytes.Equal(block, zeros[:len(block)]) {
			if _, err := d.use(block, d.offset); err != nil {
				return 0, err
			}
		}
		d.offset += int64(len(block))
	}
	return len(p), nil
}

// sparseHash gives h each block of data after its offset. In a backup that is the checksum
// of a sparse file, since hashing its holes could take hours.
func sparseHash(h hash.Hash) *dataBlocks {
	return &dataBlocks{use: func(block []byte, offset int64) (int, error) {
		h.Write(binary.BigEndian.AppendUint64(nil, uint64(offset)))
		return h.Write(block)
	}}
}

// fill has write fill a file to its size. In a sparse file, zeros become holes.
func fill(f *os.File, size int64, sparse bool, write func(io.Writer) error) error {
	if !sparse {
		return write(f)
	}
	if err := write(&dataBlocks{use: f.WriteAt}); err != nil {
		return err
	}
	return f.Truncate(size)
}

// putSparse writes a member in GNU's sparse format 1.0, which package tar can read and cannot write.
func (a *archiveWriter) putSparse(ctx context.Context, header *tar.Header, content *snapshot.Content) (api.Checksum, error) {
	if err := a.archive.Flush(); err != nil {
		return "", err
	}
	head, stored, err := sparseHead(header, content.Extents)
	if err != nil {
		return "", err
	}
	if _, err := a.out.Write(head); err != nil {
		return "", err
	}
	h := sha256.New()
	blocks := sparseHash(h)
	for _, extent := range content.Extents {
		blocks.offset = extent.Offset
		if err := copyExactly(ctx, io.MultiWriter(a.out, blocks), content, extent.Length, a.buffer, a.progress.Add); err != nil {
			return "", err
		}
	}
	_, err = a.out.Write(padding(stored))
	return checksum(h), err
}

func padding(size int64) []byte { return make([]byte, -size&(tarBlock-1)) }

// sparseHead is all that comes before the data: extended records, a header, and the map. stored is the size of the map and the data.
func sparseHead(header *tar.Header, extents []snapshot.Extent) (head []byte, stored int64, err error) {
	layout := fmt.Appendf(nil, "%d\n", len(extents)+1)
	for _, extent := range extents {
		layout = fmt.Appendf(layout, "%d\n%d\n", extent.Offset, extent.Length)
		stored += extent.Length
	}
	layout = fmt.Appendf(layout, "%d\n0\n", header.Size) // GNU tar makes a last hole only for this
	layout = append(layout, padding(int64(len(layout)))...)
	stored += int64(len(layout))

	sign, nanos := "", header.ModTime.UnixNano()
	if nanos < 0 {
		sign, nanos = "-", -nanos
	}
	records := paxRecord(sparseMajor, "1") + paxRecord("GNU.sparse.minor", "0") + paxRecord("GNU.sparse.name", header.Name) +
		paxRecord("GNU.sparse.realsize", strconv.FormatInt(header.Size, 10)) +
		paxRecord("mtime", fmt.Sprintf("%s%d.%09d", sign, nanos/1e9, nanos%1e9))
	plainSize := stored
	if stored > maxPlainSize {
		records, plainSize = records+paxRecord("size", strconv.FormatInt(stored, 10)), 0
	}
	first, err := plainHeader(tar.TypeXHeader, int64(len(records)), privateFile)
	if err != nil {
		return nil, 0, err
	}
	second, err := plainHeader(tar.TypeReg, plainSize, header.Mode)
	return slices.Concat(first, []byte(records), padding(int64(len(records))), second, layout), stored, err
}

// paxRecord begins with its own length.
func paxRecord(key, value string) string {
	rest := " " + key + "=" + value + "\n"
	length := len(rest) + len(strconv.Itoa(len(rest)))
	return strconv.Itoa(len(rest)+len(strconv.Itoa(length))) + rest
}

// plainHeader is one block of any type. Package tar refuses to write that of extended records, so the type is put in afterwards.
func plainHeader(kind byte, size, mode int64) ([]byte, error) {
	const sumAt, sumEnd, kindAt = 148, 156, 156
	var written bytes.Buffer
	header := &tar.Header{Name: "GNUSparseFile.0/sparse", Size: size, Mode: mode, Format: tar.FormatUSTAR}
	if err := tar.NewWriter(&written).WriteHeader(header); err != nil {
		return nil, err
	}
	block := written.Bytes()
	block[kindAt] = kind
	copy(block[sumAt:sumEnd], "        ")
	sum := 0
	for _, b := range block {
		sum += int(b)
	}
	copy(block[sumAt:sumEnd], fmt.Sprintf("%06o\x00 ", sum))
	return block, nil
}

package transfer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
)

const (
	// maxHeldBlocks keeps the line of one file within maxLine. The rest of a larger file is sent again.
	maxHeldBlocks = maxLine / 2 / sha256.Size
	// A file that is sparseRatio times as long as the room that it takes is quicker to send again than to hash.
	sparseRatio = 64
)

// offerLeftovers tells the sender what an earlier attempt has left.
func (s *incoming) offerLeftovers(ctx context.Context) error {
	files, err := s.listLeftovers(ctx)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		s.Watch.Stage("checking what has arrived before")
	}
	if err := inParallel(ctx, len(files), func(ctx context.Context, i int, buffer []byte) (err error) {
		files[i].Sums, err = s.hashBlocks(ctx, string(files[i].Path), buffer)
		return err
	}); err != nil {
		return err
	}
	out := bufio.NewWriterSize(s.peer, api.StripeSize)
	for _, held := range append(files, heldFile{End: true}) {
		if err := writeLine(out, held); err != nil {
			return err
		}
	}
	return out.Flush()
}

// listLeftovers removes all but directories and plain files, so that no write can pass through a link.
func (s *incoming) listLeftovers(ctx context.Context) (files []heldFile, err error) {
	s.left = map[string]bool{}
	// Package fs walks only names in UTF-8.
	err = filepath.WalkDir(s.root.Name(), func(fullPath string, there fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(fullPath, s.root.Name()+"/")
		switch {
		case err != nil || !below:
			return err
		case there.Type().IsRegular():
			files = append(files, heldFile{Path: []byte(name)})
		case !there.IsDir():
			return s.root.Remove(name)
		}
		s.left[name] = there.IsDir()
		return context.Cause(ctx)
	})
	return files, err
}

func (s *incoming) hashBlocks(ctx context.Context, name string, buffer []byte) (sums blockSums, err error) {
	f, err := s.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &stat); err != nil || stat.Size > blockSize+sparseRatio*stat.Blocks*512 {
		return nil, err
	}
	for len(sums) < maxHeldBlocks*sha256.Size && ctx.Err() == nil {
		n, err := io.ReadFull(f, buffer[:blockSize])
		if n > 0 {
			sum := sha256.Sum256(buffer[:n])
			sums = append(sums, sum[:]...)
		}
		if endedEarly(err) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return sums, context.Cause(ctx)
}

// dropLeftovers follows the first pass, which has claimed all that the source still has.
func (s *incoming) dropLeftovers() error {
	for name := range s.left {
		if err := s.root.RemoveAll(name); err != nil && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	s.left = nil
	return nil
}

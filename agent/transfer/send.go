package transfer

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
)

// Send gives a Receiver what it lacks. Once the Receiver holds a verified copy, and the
// source is seen to be unchanged, it calls handOver; only if that succeeds may
// the copy be published. Closing peer is what interrupts a blocked Send.
func (p *Pack) Send(ctx context.Context, peer io.ReadWriter, handOver func() error) (err error) {
	defer func() { err = explainEnd(err) }()
	in := newLineReader(peer)
	out, err := compress(peer, zstd.SpeedFastest)
	if err != nil {
		return err
	}
	if err := p.manifest.write(out); err != nil {
		return err
	}
	if err := out.push(); err != nil {
		return err
	}
	wants, err := p.readWants(in)
	if err != nil {
		return err
	}
	buffer := make([]byte, bufferSize)
	for _, wanted := range wants {
		if err := p.sendFile(ctx, out, wanted, buffer); err != nil {
			return err
		}
	}
	for _, next := range []func() error{
		func() error { return out.send(p.secrets) },
		func() error { return p.confirm(ctx) }, // while the receiver syncs
		func() error { return in.await(stepReady) },
		handOver,
		func() error { return out.send(stepCommit) },
	} {
		if err := next(); err != nil {
			return err
		}
	}
	return in.await(stepDone)
}

func (p *Pack) readWants(in lineReader) (wants []want, err error) {
	entries := p.manifest.entries
	for last := -1; ; {
		var w want
		if err := in.read(&w); err != nil || w.End {
			return wants, err
		}
		if w.Index <= last || w.Index >= len(entries) || entries[w.Index].Kind != api.KindFile || w.Have < 0 ||
			w.Have > entries[w.Index].Size || len(w.Prefix) > 2*sha256.Size {
			return nil, refused("the destination asked for a file or range that is not in the manifest")
		}
		wants, last = append(wants, w), w.Index
	}
}

func (p *Pack) sendFile(ctx context.Context, out io.Writer, wanted want, buffer []byte) error {
	entry := p.manifest.entries[wanted.Index]
	return p.sources[wanted.Index].read(entry.Path, func(file io.ReadSeeker) error {
		from := wanted.Have
		if from > 0 {
			h := sha256.New()
			if err := copyExactly(ctx, h, file, from, buffer, nil); err != nil {
				return err
			}
			if checksum(h) != wanted.Prefix {
				from = 0
			}
			if _, err := file.Seek(from, io.SeekStart); err != nil {
				return err
			}
		}
		if err := writeLine(out, part{From: from}); err != nil {
			return err
		}
		return copyExactly(ctx, out, file, entry.Size-from, buffer, nil)
	})
}

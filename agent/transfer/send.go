package transfer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
)

const (
	// A running home is passed over again, at most maxLivePasses times, until a pass is over within quickPass.
	maxLivePasses = 3
	quickPass     = 2 * time.Second
	// maxStall is how long a source that has been stopped waits for a destination that neither reads nor answers.
	maxStall = 2 * time.Minute
	// maxHeldBytes bounds what is remembered of an earlier attempt. Files past that are sent again.
	maxHeldBytes = 256 << 20
)

// Sender is the source's side of a transfer. Closing its peer is what interrupts a call that is blocked.
type Sender struct {
	pack   *Pack
	peer   *stallGuard
	in     lineReader
	stream *streamWriter
	copy   *snapshot.Copy
	// arrived says that the destination has published this transfer before, and takes no files.
	arrived bool
}

// Open begins a transfer to a Receiver, and learns what that has from an earlier attempt.
func (p *Pack) Open(peer io.ReadWriteCloser) (_ *Sender, err error) {
	defer func() { err = explainEnd(err) }()
	s := &Sender{pack: p, peer: &stallGuard{ReadWriteCloser: peer}}
	s.in = newLineReader(s.peer)
	s.stream = &streamWriter{buffer: make([]byte, blockSize), left: map[string]blockSums{}, sent: map[string]blockSums{}}
	s.copy = snapshot.NewCopy(s.stream)
	if s.stream.out, err = compress(s.peer, zstd.SpeedFastest); err != nil {
		return nil, err
	}
	if err := s.stream.out.send(description{Contents: p.HomeScan.Contents, Settings: p.source.Settings}); err != nil {
		return nil, err
	}
	return s, s.readHeld()
}

func (s *Sender) readHeld() error {
	var remembered int
	for range snapshot.MaxEntries + 1 {
		var file heldFile
		if err := s.in.read(&file); err != nil || file.End {
			s.arrived = file.Arrived
			return err
		}
		if remembered += len(file.Path) + len(file.Sums); remembered <= maxHeldBytes {
			s.stream.left[string(file.Path)] = file.Sums
		}
	}
	return refused("the destination lists over %d files", snapshot.MaxEntries)
}

// CopyRunning sends a home that is in use, until little is left to send. When it returns,
// the destination has all of that on its disk, and has found nothing in the way of the rest.
func (s *Sender) CopyRunning(ctx context.Context) (err error) {
	defer func() { err = explainEnd(err) }()
	for i := 0; i < maxLivePasses && !s.arrived; i++ {
		began := time.Now()
		if _, err := s.pass(ctx); err != nil {
			return err
		}
		if err := s.stream.out.send(record{Step: stepCheck}); err != nil {
			return err
		}
		if err := s.in.await(stepChecked); err != nil || time.Since(began) < quickPass {
			return err
		}
	}
	return nil
}

// pass sends what has changed, and describes the home as the destination now has it.
func (s *Sender) pass(ctx context.Context) (*walker, error) {
	w, began := s.pack.newWalker(), time.Now()
	result, err := s.copy.Pass(ctx, w.snapshotSource())
	if err == nil {
		err = s.stream.endPass()
	}
	if err != nil {
		return nil, err
	}
	w.finishTransferScan(result, began)
	return w, api.Blocked(w.HomeScan.Blockers)
}

// Finish sends what is left of a home that is held stopped. Once the Receiver has a verified copy, and the
// source is seen to be unchanged, it calls handOver; only if that succeeds may the copy be published.
func (s *Sender) Finish(ctx context.Context, inherited api.Inheritance, handOver func(api.HomeScan) error) (err error) {
	defer func() { err = explainEnd(err) }()
	s.peer.limit = maxStall
	s.pack.source.Inheritance = inherited
	scan := s.pack.HomeScan
	if !s.arrived {
		if scan, err = s.sendRest(ctx); err != nil {
			return err
		}
	}
	if err := s.in.await(stepReady); err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := handOver(scan); err != nil {
		return err
	}
	if err := s.stream.out.send(stepCommit); err != nil {
		return err
	}
	return s.in.await(stepDone)
}

func (s *Sender) sendRest(ctx context.Context) (api.HomeScan, error) {
	began := time.Now()
	w, err := s.pass(ctx)
	if err != nil {
		return api.HomeScan{}, err
	}
	if err := writeLine(s.stream.out, record{Step: stepFinish}); err != nil {
		return w.HomeScan, err
	}
	if err := s.stream.out.send(description{w.HomeScan.Contents, w.source.Settings, w.secrets}); err != nil {
		return w.HomeScan, err
	}
	return w.HomeScan, s.pack.confirm(ctx, w.fingerprint, began) // while the receiver syncs
}

// streamWriter is a transfer's stream as a snapshot.Target. Of a file that the destination has, it sends only the blocks that differ.
type streamWriter struct {
	out    compressor
	buffer []byte
	// left are the files of an earlier attempt, until the first pass is over. sent are the large files of this one.
	left, sent map[string]blockSums
	// removed is a file in sent whose removal has not been passed on, since a new version of it may follow at once.
	removed string
}

// Remove implements snapshot.Target.
func (w *streamWriter) Remove(_ context.Context, name string) error {
	if err := w.flushRemoval(); err != nil {
		return err
	}
	w.removed = name
	if _, isLarge := w.sent[name]; isLarge {
		return nil
	}
	return w.flushRemoval()
}

func (w *streamWriter) flushRemoval() error {
	name := w.removed
	if name == "" {
		return nil
	}
	w.removed = ""
	delete(w.sent, name)
	return writeLine(w.out, record{stepRemove, lineOf(api.Entry{Path: name})})
}

func (w *streamWriter) endPass() error {
	w.left = nil
	return w.flushRemoval()
}

// Put implements snapshot.Target.
func (w *streamWriter) Put(_ context.Context, item snapshot.Item, content *snapshot.Content) error {
	isPlainFile := item.Kind == api.KindFile && item.Holes == 0
	held, isHeld := w.left[item.Path]
	delete(w.left, item.Path)
	if isPlainFile && w.removed == item.Path {
		held, isHeld, w.removed = w.sent[item.Path], true, ""
		delete(w.sent, item.Path)
	}
	if err := w.flushRemoval(); err != nil {
		return err
	}
	head := record{stepPatch, lineOf(item.Entry)}
	if !isHeld || !isPlainFile {
		head.Step, held = stepPut, nil
	}
	if err := writeLine(w.out, head); err != nil || item.Kind != api.KindFile {
		return err
	}
	sums, err := w.sendBlocks(content, held)
	if isPlainFile && item.Size > blockSize {
		w.sent[item.Path] = sums
	}
	return err
}

func (w *streamWriter) sendBlocks(content *snapshot.Content, held blockSums) (sums blockSums, err error) {
	for _, extent := range content.Extents {
		for done := int64(0); done < extent.Length; done += blockSize {
			data := w.buffer[:min(blockSize, extent.Length-done)]
			if _, err := io.ReadFull(content, data); err != nil {
				return nil, err
			}
			sum := sha256.Sum256(data)
			isThere := len(held) > len(sums) && bytes.HasPrefix(held[len(sums):], sum[:])
			sums = append(sums, sum[:]...)
			if isThere {
				continue
			}
			if err := writeBlock(w.out, extent.Offset+done, sum, data); err != nil {
				return nil, err
			}
		}
	}
	return sums, writeBlock(w.out, 0, [sha256.Size]byte{}, nil)
}

// stallGuard closes a connection on which one read or write takes longer than limit, unless that is 0.
type stallGuard struct {
	io.ReadWriteCloser
	limit time.Duration
}

func (g *stallGuard) Read(p []byte) (int, error) { return g.guard(g.ReadWriteCloser.Read, p) }

func (g *stallGuard) Write(p []byte) (int, error) { return g.guard(g.ReadWriteCloser.Write, p) }

func (g *stallGuard) guard(call func([]byte) (int, error), p []byte) (int, error) {
	if g.limit > 0 {
		defer time.AfterFunc(g.limit, func() { g.Close() }).Stop()
	}
	return call(p)
}

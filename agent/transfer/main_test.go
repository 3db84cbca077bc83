package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry"
)

// bench is a source home and a machine for it to go to.
type bench struct {
	*testing.T
	dir, from, to string
	source        Source
	receiver      Receiver
}

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	b := &bench{T: t}
	var err error
	b.dir, err = filepath.EvalSymlinks(t.TempDir())
	b.must(err)
	b.from, b.to = b.dir+"/from", b.dir+"/there/to"
	environ := proc.Environ{"HOME=" + b.dir + "/user", "PATH=" + os.Getenv("PATH")}
	b.source = Source{Project: api.SourceProject{Key: "old", Home: b.from}, Home: home.At(b.from, environ.Get), Environ: environ, Checksums: new(Checksums)}
	b.receiver.Destination = api.Destination{Key: "new", Home: b.to}
	b.receiver.Registry, err = registry.Open(environ.Get)
	b.must(err)
	b.write("data/note", "hello")
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(name, content string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(filepath.Join(b.from, name)), 0o700))
	b.must(os.WriteFile(filepath.Join(b.from, name), []byte(content), 0o600))
}

func (b *bench) arrived(name string) string {
	b.Helper()
	content, err := os.ReadFile(filepath.Join(b.to, name))
	b.must(err)
	return string(content)
}

func (b *bench) pack() *Pack {
	b.Helper()
	pack, err := b.source.Scan(b.Context())
	b.must(err)
	return pack
}

func (b *bench) wantCode(err error, code fault.Code, words string) {
	b.Helper()
	if fault.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		b.Fatalf("want %s with %q, got %s: %v", code, words, fault.CodeOf(err), err)
	}
	if exists(b.to) {
		b.Fatalf("%s exists after %v", b.to, err)
	}
}

// wire counts what the sender writes, and cuts the connection after limit bytes unless that is negative.
type wire struct {
	net.Conn
	sent, limit int
}

func (w *wire) Write(p []byte) (int, error) {
	if w.limit >= 0 && w.sent+len(p) > w.limit {
		n, _ := w.Conn.Write(p[:w.limit-w.sent])
		w.sent += n
		w.Close()
		return n, io.ErrClosedPipe
	}
	w.sent += len(p)
	return w.Conn.Write(p)
}

type attempt struct {
	api.TransferResult
	sent                int
	handedOver          bool
	sendErr, receiveErr error
}

func (b *bench) send(pack *Pack, limit int, handOver error) (a attempt) {
	ours, theirs := net.Pipe()
	link := &wire{Conn: ours, limit: limit}
	var sender sync.WaitGroup
	sender.Go(func() {
		defer ours.Close()
		a.sendErr = pack.Send(context.Background(), link, func() error { a.handedOver = true; return handOver })
	})
	a.TransferResult, a.receiveErr = b.receiver.Receive(b.Context(), theirs, "transfer-"+pack.HomeScan.Digest)
	theirs.Close()
	sender.Wait()
	a.sent = link.sent
	return a
}

func (b *bench) transfer() attempt {
	b.Helper()
	pack := b.pack()
	b.must(api.Blocked(pack.HomeScan.Blockers))
	a := b.send(pack, -1, nil)
	b.must(a.receiveErr)
	b.must(a.sendErr)
	return a
}

// describe lists a tree with all that must survive the way.
func (b *bench) describe(root string) string {
	b.Helper()
	var lines strings.Builder
	b.must(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root || entry.Name() == receiptName {
			return err
		}
		info, err := entry.Info()
		b.must(err)
		target, _ := os.Readlink(name)
		fmt.Fprintf(&lines, "%s %s %d %s", name[len(root):], entry.Type(), info.ModTime().UnixNano(), target)
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(name)
			b.must(err)
			fmt.Fprintf(&lines, " %t %x", info.Mode()&0o100 != 0, sha256.Sum256(content))
		}
		lines.WriteString("\n")
		return nil
	}))
	return lines.String()
}

func (b *bench) wantSame() {
	b.Helper()
	if from, to := b.describe(b.from), b.describe(b.to); from != to {
		b.Fatalf("the source is\n%s\nand the copy is\n%s", from, to)
	}
	if exists(stagingDir(b.to)) {
		b.Fatal("the staging directory is left")
	}
}

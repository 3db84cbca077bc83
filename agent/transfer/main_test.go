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
	"alicectl/registry/file"
)

// fixture is a source home and a machine for it to go to.
type fixture struct {
	*testing.T
	dir, from, to string
	source        Source
	receiver      Receiver
	// atStop, if set, makes the source a running one. It is called with the bytes sent so far, before the last pass.
	atStop      func(sent int)
	beforeWrite func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t}
	var err error
	f.dir, err = filepath.EvalSymlinks(t.TempDir())
	f.must(err)
	f.from, f.to = f.dir+"/from", f.dir+"/there/to"
	environ := proc.Environ{"HOME=" + f.dir + "/user", "PATH=" + os.Getenv("PATH")}
	f.source = Source{
		Project: api.SourceProject{Key: "old", Home: f.from}, Home: home.At(f.from, environ.Get), Environ: environ,
	}
	f.receiver.Destination = api.Destination{Key: "new", Home: f.to}
	f.receiver.StateDir = f.dir + "/state"
	f.receiver.Move.TrustAll, f.receiver.Environ = true, environ
	f.receiver.Registry, err = registry.Open(environ.Get)
	f.must(err)
	f.write("data/note", "hello")
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(filepath.Join(f.from, name)), 0o700))
	f.must(os.WriteFile(filepath.Join(f.from, name), []byte(content), 0o600))
}

func (f *fixture) arrived(name string) string {
	f.Helper()
	content, err := os.ReadFile(filepath.Join(f.to, name))
	f.must(err)
	return string(content)
}

func (f *fixture) pack() *Pack {
	f.Helper()
	pack, err := f.source.Scan(f.Context())
	f.must(err)
	return pack
}

func (f *fixture) wantCode(err error, code fault.Code, words string) {
	f.Helper()
	if fault.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		f.Fatalf("want %s with %q, got %s: %v", code, words, fault.CodeOf(err), err)
	}
	if file.MayExist(f.to) {
		f.Fatalf("%s exists after %v", f.to, err)
	}
}

// wire counts what the sender writes, and cuts the connection after limit bytes unless that is negative.
type wire struct {
	net.Conn
	sent, limit int
	// beforeWrite, if set, is called before each write.
	beforeWrite func()
}

func (w *wire) Write(p []byte) (int, error) {
	if w.beforeWrite != nil {
		w.beforeWrite()
	}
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

func (f *fixture) send(pack *Pack, limit int, handOver error) (a attempt) {
	ours, theirs := net.Pipe()
	link := &wire{Conn: ours, limit: limit, beforeWrite: f.beforeWrite}
	var sender sync.WaitGroup
	sender.Go(func() {
		defer ours.Close()
		var s *Sender
		if s, a.sendErr = pack.Open(link); a.sendErr == nil && f.atStop != nil {
			a.sendErr = s.CopyRunning(context.Background())
			f.atStop(link.sent)
		}
		if a.sendErr == nil {
			a.sendErr = s.Finish(context.Background(), f.source.Inheritance, func(api.HomeScan) error {
				a.handedOver = true
				return handOver
			})
		}
	})
	a.TransferResult, a.receiveErr = f.receiver.Receive(f.Context(), theirs, "transfer-"+pack.HomeScan.Digest)
	theirs.Close()
	sender.Wait()
	a.sent = link.sent
	return a
}

func (f *fixture) transfer() attempt {
	f.Helper()
	pack := f.pack()
	f.must(api.Blocked(pack.HomeScan.Blockers))
	a := f.send(pack, -1, nil)
	f.must(a.receiveErr)
	f.must(a.sendErr)
	return a
}

// describe lists a tree with all that must survive the way.
func (f *fixture) describe(root string) string {
	f.Helper()
	var lines strings.Builder
	f.must(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root || entry.Name() == receiptName {
			return err
		}
		info, err := entry.Info()
		f.must(err)
		target, _ := os.Readlink(name)
		fmt.Fprintf(&lines, "%s %s %d %s", name[len(root):], entry.Type(), info.ModTime().UnixNano(), target)
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(name)
			f.must(err)
			fmt.Fprintf(&lines, " %t %x", info.Mode()&0o100 != 0, sha256.Sum256(content))
		}
		lines.WriteString("\n")
		return nil
	}))
	return lines.String()
}

func (f *fixture) wantSame() {
	f.Helper()
	if from, to := f.describe(f.from), f.describe(f.to); from != to {
		f.Fatalf("the source is\n%s\nand the copy is\n%s", from, to)
	}
	if file.MayExist(stagingDir(f.to)) {
		f.Fatal("the staging directory is left")
	}
}

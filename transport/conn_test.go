package transport_test

import (
	"crypto/rand"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func TestExec(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		// More on stderr than the window that it shares with stdout.
		process, err := newFixture(t, kind, box.HostBlock("box")).open(t).
			Exec(t.Context(), transport.Script("head -c 3000000 /dev/zero >&2", "echo last words >&2", "cat", "pwd", "exit 3"))
		must(t, err)
		defer process.Close()
		_, err = io.WriteString(process, "input\n")
		must(t, err)
		must(t, process.CloseWrite())
		output, err := io.ReadAll(process)
		must(t, err)
		status, err := process.Wait(t.Context())
		must(t, err)
		if stderr := process.Stderr(); string(output) != "input\n"+box.Home+"\n" ||
			status != 3 || !strings.HasSuffix(stderr, "last words\n") || len(stderr) > 8<<10 {
			t.Errorf("got %q, status %d and %d bytes of stderr", output, status, len(stderr))
		}
	})
}

func TestUpload(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		content := strings.Repeat(rand.Text(), 100_000)
		for name, options := range map[string]sshd.Options{
			"only sftp":   {Startup: `case $SSH_ORIGINAL_COMMAND in *sftp-server*) ;; *) exit 1;; esac`},
			"no sftp":     {NoSFTP: true},
			"noisy shell": {Startup: "echo hi", OpenSSH: true},
		} {
			t.Run(name, func(t *testing.T) {
				box := sshd.Start(t, options)
				conn := newFixture(t, kind, box.HostBlock("box")).open(t)
				path := filepath.Join(box.Home, ` it's "a" $(file) \n ü `)
				must(t, conn.Upload(t.Context(), path, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))))
				if got := read(path); got != content {
					t.Errorf("%d bytes of %d arrived", len(got), len(content))
				}
			})
		}
	})
}

// watchedZeros is a file of zeros that reports each read.
type watchedZeros func()

func (report watchedZeros) ReadAt(data []byte, _ int64) (int, error) {
	report()
	clear(data)
	return len(data), nil
}

// With every reply lost, what still gets sent is what would be in flight on a long link.
func TestBulkDataDoesNotWaitForReplies(t *testing.T) {
	t.Parallel()
	const window = 2 << 20
	box := sshd.Start(t, sshd.Options{OpenSSH: true})
	proxy := shape.Start(t, box.Address(), 0)
	conn := newFixture(t, transport.Native, box.HostBlock("box", box.Via(proxy.Port)...)).open(t)
	port := servePort(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	var streams []api.Duplex
	for range 4 {
		stream, err := conn.Dial(t.Context(), port)
		must(t, err)
		streams = append(streams, stream)
	}

	var senders sync.WaitGroup
	defer senders.Wait()
	defer conn.Close()
	senders.Go(func() {
		_ = conn.Upload(t.Context(), box.Home+"/file", io.NewSectionReader(watchedZeros(proxy.DropReplies), 0, 4*window))
	})
	eventually(t, "an upload to fill its window", func() bool { return proxy.Sent() > window*3/4 })
	for _, stream := range streams {
		senders.Go(func() { _, _ = stream.Write(make([]byte, 2*window)) })
	}
	eventually(t, "four more channels to fill a window each", func() bool { return proxy.Sent() > 4*window })
}

func TestUploadSaysWhyItFailed(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		conn, content := newFixture(t, kind, box.HostBlock("box")).open(t), io.NewSectionReader(strings.NewReader("x"), 0, 1)
		if err := conn.Upload(t.Context(), box.Home+"/absent/file", content); err == nil ||
			!strings.Contains(err.Error(), "absent/file") {
			t.Errorf("got %v", err)
		}
		if err := conn.Upload(t.Context(), "relative", content); fault.CodeOf(err) != fault.CodeUsage {
			t.Errorf("got %v", err)
		}
	})
}

func TestNoRoomForASession(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{Config: []string{"MaxSessions 0"}})
		wantError(t, newFixture(t, kind, box.HostBlock("box")).failure(t, nil), fault.CodeSSHUnavailable, "MaxSessions")
	})
}

func TestExcerptIsOneShortPrintableLine(t *testing.T) {
	t.Parallel()
	if got := transport.Excerpt(" one\r\n\x1b[2Jtwo\n"); got != `one; \x1b[2Jtwo` {
		t.Errorf("got %q", got)
	}
	if got := transport.Excerpt(strings.Repeat("é", 9000) + "end"); len([]rune(got)) != 400 || !strings.HasSuffix(got, "éend") {
		t.Errorf("got %q", got)
	}
}

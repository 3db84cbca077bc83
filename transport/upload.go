package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"alicectl/agent/api/fault"
)

// sessions is what an upload needs of either transport.
type sessions interface {
	Exec(ctx context.Context, command string) (*Process, error)
	subsystem(ctx context.Context, name string) (*Process, error)
	Route() Route
}

const (
	// catScript fails in English, from which the caller chooses a hint.
	catScript = `export LC_ALL=C; IFS= read -r path && exec cat >"$path"`
	// heartbeatScript prints a line each second until the cat that follows it has ended.
	heartbeatScript = `(while kill -0 $$ 2>/dev/null; do echo; sleep 1; done &)`
)

// upload falls back to cat after any failure of SFTP, which may be absent, confined to another root, or broken by a shell
// that prints. If the disk is at fault, cat also names the cause, while SFTP says only "failure".
func upload(ctx context.Context, conn sessions, timing Timing, path string, content *io.SectionReader) error {
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "\n\x00") {
		return fault.Errorf(fault.CodeUsage, "%q is not an absolute path on one line", path)
	}
	ctx, clock := withDeadline(ctx, timing.Stall, func(limit time.Duration) error {
		return fault.Errorf(fault.CodeTimedOut, "the upload made no progress for %v", limit)
	})
	defer clock.stop()
	fromStart := func() io.Reader {
		return progressReader{io.NewSectionReader(content, 0, content.Size()), func() { clock.allow(timing.Stall) }}
	}
	heard, script := func() {}, Script(catScript)
	if route := conn.Route(); route.Borrowed { // we cannot set its keepalives, so watch for the machine's output instead
		var silence *deadline
		ctx, silence = withDeadline(ctx, timing.Silence, func(limit time.Duration) error {
			return lost(route.Endpoint, fmt.Sprintf("no answer for %v", limit))
		})
		defer silence.stop()
		heard, script = func() { silence.allow(timing.Silence) }, Script(heartbeatScript, catScript)
	}
	// The last writes are all in flight at once, so on a slow link only their answers show progress.
	err := uploadBySFTP(ctx, conn, path, fromStart(), func() { heard(); clock.allow(timing.Stall) })
	if err != nil && ctx.Err() == nil {
		err = uploadByCat(ctx, conn, script, path, fromStart(), heard)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func uploadBySFTP(ctx context.Context, conn sessions, path string, content io.Reader, heard func()) error {
	server, err := conn.subsystem(ctx, "sftp")
	if err != nil {
		return err
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	client, err := sftp.NewClientPipe(progressReader{server, heard}, server)
	if err != nil {
		return err
	}
	defer client.Close()
	file, err := client.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	// Without writes in flight together, each 32 KiB would cost a round trip.
	_, err = file.ReadFromWithConcurrency(content, 0)
	return errors.Join(err, file.Close())
}

func uploadByCat(ctx context.Context, conn sessions, script, path string, content io.Reader, heard func()) error {
	cat, err := conn.Exec(ctx, script)
	if err != nil {
		return err
	}
	var (
		feeder  sync.WaitGroup
		feedErr error
	)
	feeder.Go(func() {
		_, feedErr = io.Copy(cat, io.MultiReader(strings.NewReader(path+"\n"), content))
		_ = cat.CloseWrite() // a failure shows in the status
	})
	stop := context.AfterFunc(ctx, func() { cat.Close() })
	_, _ = io.Copy(io.Discard, progressReader{cat, heard}) // the shell's noise; a failure shows in Wait
	status, err := cat.Wait(ctx)
	stop()
	cat.Close()
	feeder.Wait()
	if err == nil && status != 0 {
		return errors.New(cmp.Or(Excerpt(cat.Stderr()), fmt.Sprintf("cat ended with status %d", status)))
	}
	return cmp.Or(err, feedErr)
}

// progressReader reports each read.
type progressReader struct {
	io.Reader
	progressed func()
}

func (r progressReader) Read(data []byte) (int, error) {
	r.progressed()
	return r.Reader.Read(data)
}

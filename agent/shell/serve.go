package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api/shellwire"
	"alicectl/agent/proc"
)

// maxLateOutput bounds what is read from a terminal after the command has exited, since a job that it left may write on.
const maxLateOutput = 1 << 20

// Serve returns when the command has ended and its output is sent, or when the origin hangs up or ctx ends.
// The command then gets SIGHUP, and is not waited for.
func (c *Command) Serve(ctx context.Context, stream io.ReadWriteCloser) {
	conn := shellwire.New(stream, c.params)
	ctx, hangUp := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer c.closeFiles()
	defer conn.Close()

	input := newInputQueue()
	workers.Go(func() {
		defer hangUp()
		c.receive(conn, input)
	})
	workers.Go(func() { c.feed(ctx, conn, input) })
	workers.Go(func() {
		defer hangUp()
		c.sendOutputAndStatus(ctx, conn)
	})
	<-ctx.Done()
	c.signal(syscall.SIGHUP)
	c.signal(syscall.SIGCONT)
}

// signal signals the command's process group, unless the command has exited and its pid may be another's.
func (c *Command) signal(signal syscall.Signal) {
	select {
	case <-c.exited:
	default:
		_ = syscall.Kill(-c.cmd.Process.Pid, signal) // it may have just exited
	}
}

// receive never waits for the command, so that it sees a signal or a hang-up at once.
func (c *Command) receive(conn *shellwire.Conn, input *inputQueue) {
	for {
		kind, content, err := conn.Receive()
		if err != nil {
			return
		}
		switch kind {
		case shellwire.Input:
			input.add(content, false)
		case shellwire.EndOfInput:
			input.add(nil, true)
		case shellwire.Resize:
			withDescriptor(c.output, func(fd int) {
				_ = shellwire.SetSize(fd, shellwire.DecodeSize(content)) // a pipe has no size
			})
		case shellwire.Signal:
			c.signal(unix.SignalNum(string(content)))
		}
	}
}

// feed writes the input to the command. Once that takes no more, the origin is left to fill its window and wait.
func (c *Command) feed(ctx context.Context, conn *shellwire.Conn, input *inputQueue) {
	for ctx.Err() == nil {
		data, isLast := input.take(ctx)
		if _, err := c.input.Write(data); err != nil || conn.Used(len(data)) != nil {
			return
		}
		if isLast {
			c.endInput()
			return
		}
	}
}

func (c *Command) endInput() {
	if c.params.Terminal == nil {
		c.input.Close()
		return
	}
	// A terminal has no end but this key, of which the first may only finish a line.
	const ctrlD = 4
	key, given := c.params.Terminal.Keys["eof"]
	if !given {
		key = ctrlD
	}
	_, _ = c.input.Write([]byte{key, key}) // the command may have exited
}

// sendOutputAndStatus waits for the end of pipes, but on a terminal only for the command, as sshd does.
func (c *Command) sendOutputAndStatus(ctx context.Context, conn *shellwire.Conn) {
	var senders sync.WaitGroup
	senders.Go(func() { sendOutput(conn, shellwire.Output, c.output) })
	if c.errors != nil {
		senders.Go(func() { sendOutput(conn, shellwire.Errors, c.errors) })
	}
	select {
	case <-c.exited:
	case <-ctx.Done():
	}
	if c.params.Terminal != nil {
		_ = c.output.SetReadDeadline(time.Now()) // it fails only for a file that is closed, or nil
		_ = c.errors.SetReadDeadline(time.Now())
	}
	senders.Wait()
	if ctx.Err() == nil {
		_ = conn.Send(shellwire.Exit, []byte{byte(proc.ExitStatus(c.cmd.ProcessState))}) // the origin may have gone
	}
}

// sendOutput sends what from yields until its end, or until its deadline and then whatever was written before that.
func sendOutput(conn *shellwire.Conn, kind shellwire.Kind, from *os.File) {
	buffer := make([]byte, shellwire.MaxData)
	var err error
	for err == nil {
		var n int
		if n, err = from.Read(buffer); n > 0 {
			err = conn.SendData(kind, buffer[:n])
		}
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	for total := 0; total < maxLateOutput; {
		var n int
		withDescriptor(from, func(fd int) { n, _ = unix.Read(fd, buffer) }) // it does not block, and any error is the end
		if n <= 0 || conn.SendData(kind, buffer[:n]) != nil {
			return
		}
		total += n
	}
}

// withDescriptor does nothing for a file that is closed. Unlike File.Fd, it leaves the file non-blocking.
func withDescriptor(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// inputQueue holds the input that the command has not read. The window bounds it.
type inputQueue struct {
	mu    sync.Mutex
	data  []byte
	ended bool
	ready chan struct{}
}

func newInputQueue() *inputQueue { return &inputQueue{ready: make(chan struct{}, 1)} }

func (q *inputQueue) add(data []byte, isLast bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.data, q.ended = append(q.data, data...), q.ended || isLast
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// take waits for input, or for the end of ctx.
func (q *inputQueue) take(ctx context.Context) (data []byte, isLast bool) {
	select {
	case <-q.ready:
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	data, q.data = q.data, nil
	return data, q.ended
}

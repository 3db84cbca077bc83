package transport

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/crypto/ssh"
)

// maxSessionRetries covers the moment that sshd takes to free the slot of a session that has just ended.
const maxSessionRetries = 4

// pipeBuffer holds several of SSH's packets, so that goroutines take turns less often.
const pipeBuffer = 128 << 10

// statusSignalled stands for a command that a signal ended.
const statusSignalled = 128

func (c *nativeConn) Exec(ctx context.Context, command string) (*Process, error) {
	// No reply is awaited: input can go as soon as the server has room for it.
	return c.session(ctx, "exec", command, false)
}

func (c *nativeConn) subsystem(ctx context.Context, name string) (*Process, error) {
	return c.session(ctx, "subsystem", name, true)
}

func (c *nativeConn) session(ctx context.Context, request, argument string, wantReply bool) (*Process, error) {
	ctx, clock := withDeadline(ctx, c.dialer.timing.Connect, func(limit time.Duration) error { return timedOut(c.route.Endpoint, limit) })
	defer clock.stop()
	start := func(session channel) error {
		for _, entry := range c.env {
			name, value, _ := strings.Cut(entry, "=")
			if _, err := session.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value})); err != nil {
				return err
			}
		}
		accepted, err := session.SendRequest(request, wantReply, ssh.Marshal(struct{ Argument string }{argument}))
		if err == nil && wantReply && !accepted {
			return errors.New("the server has no " + request + " " + argument)
		}
		return err
	}
	session, err := backoff.RetryWithData(func() (channel, error) {
		session, err := c.open(ctx, "session", nil, start)
		if refusal, found := errors.AsType[*ssh.OpenChannelError](err); found {
			return session, noSession(c.route.Endpoint, refusal.Message)
		}
		return session, backoff.Permanent(err)
	}, backoff.WithMaxRetries(c.dialer.retryBackOff(ctx), maxSessionRetries))
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}

	process := c.pipeChannel(session)
	process.ended = make(chan struct{})
	c.goroutines.run(func() {
		defer close(process.ended)
		// An unread stderr would use up the window that stdout shares.
		var stderr sync.WaitGroup
		defer stderr.Wait()
		stderr.Go(func() { _, _ = io.Copy(&process.stderr, session.Stderr()) })
		process.status, process.err = c.awaitExit(session)
	})
	return process, nil
}

func (c *nativeConn) awaitExit(session channel) (int, error) {
	status := -1
	for request := range session.requests {
		var exit struct{ Status uint32 }
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil:
			status = int(exit.Status)
		case request.Type == "exit-signal":
			status = statusSignalled
		}
		_ = request.Reply(false, nil) // sshd's keepalives want an answer; a failure shows below
	}
	// A status can overtake output, so it counts only if the connection outlived the session.
	if failure := c.failure(); failure != nil {
		return status, failure
	}
	if status < 0 {
		return status, lost(c.route.Endpoint, "the session ended with no exit status")
	}
	return status, nil
}

// pipeChannel puts pipes in front of a channel. The channel's own Close leaves reads
// and writes blocked until the server answers, which it may never do.
func (c *nativeConn) pipeChannel(channel ssh.Channel) *Process {
	input, stdin := io.Pipe()
	stdout, output := io.Pipe()
	c.goroutines.run(func() {
		_, err := io.CopyBuffer(output, channel, make([]byte, pipeBuffer))
		output.CloseWithError(err)
	})
	closed := make(chan struct{})
	c.goroutines.run(func() {
		_, err := io.CopyBuffer(channel, input, make([]byte, pipeBuffer))
		input.CloseWithError(errors.Join(err, channel.CloseWrite(), io.ErrClosedPipe))
	})
	c.goroutines.run(func() {
		select {
		case <-closed:
			channel.Close()
		case <-c.done:
			input.Close()
			output.CloseWithError(c.failure())
		}
	})
	return &Process{stdin: stdin, stdout: stdout, closed: closed}
}

package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// nativeConn is a connection on which we speak SSH ourselves.
type nativeConn struct {
	dialer     *Dialer
	route      Route
	env        []string
	raw        *rawConn
	client     *ssh.Client
	done       chan struct{}
	goroutines goroutineGroup
}

func newNativeConn(dialer *Dialer, path path, raw *rawConn, client *ssh.Client) *nativeConn {
	c := &nativeConn{dialer: dialer, route: path.route(Native), env: path.last().Env, raw: raw, client: client, done: make(chan struct{})}
	c.goroutines.run(func() {
		raw.fail(fmt.Sprint(client.Wait()))
		raw.Close()
		close(c.done)
	})
	silence := dialer.timing.Silence
	if configured := path.last().AliveTimeout; configured > 0 {
		silence = min(silence, configured)
	}
	c.goroutines.run(func() { c.keepAlive(silence) })
	return c
}

func (c *nativeConn) Route() Route          { return c.route }
func (c *nativeConn) Done() <-chan struct{} { return c.done }

func (c *nativeConn) Close() error {
	c.hangUp("it was closed")
	c.goroutines.wait()
	return nil
}

func (c *nativeConn) hangUp(why string) {
	c.raw.fail(why)
	c.raw.Close()
}

// failure is nil for as long as the connection lasts.
func (c *nativeConn) failure() error {
	if why := c.raw.failure.Load(); why != nil {
		return lost(c.route.Endpoint, *why)
	}
	return nil
}

// keepAlive counts ticks rather than time, so that our own suspension is not taken for the server's silence.
func (c *nativeConn) keepAlive(silence time.Duration) {
	const ticks = 6
	ticker := time.NewTicker(silence / ticks)
	defer ticker.Stop()
	for quiet := 0; quiet < ticks-1; {
		select {
		case <-c.done:
			return
		case <-ticker.C:
		}
		if c.raw.heard.Swap(false) {
			quiet = 0
			continue
		}
		quiet++
		if quiet == 1 {
			c.goroutines.run(func() { _, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) }) // any answer will do
		}
	}
	c.hangUp(fmt.Sprintf("no answer for %v", silence))
}

// channel is an SSH channel with the requests that the server sends on it.
type channel struct {
	ssh.Channel
	requests <-chan *ssh.Request
}

// open opens and prepares a channel. It obeys ctx, which the library does not.
func (c *nativeConn) open(ctx context.Context, kind string, payload []byte, prepare func(channel) error) (channel, error) {
	type outcome struct {
		channel
		err error
	}
	outcomes := make(chan outcome)
	c.goroutines.run(func() {
		var o outcome
		if o.Channel, o.requests, o.err = c.client.OpenChannel(kind, payload); o.err == nil {
			o.err = prepare(o.channel)
		}
		select {
		case outcomes <- o:
			if o.err == nil {
				return
			}
		case <-ctx.Done():
		}
		if o.Channel != nil {
			o.Close()
			ssh.DiscardRequests(o.requests)
		}
	})
	select {
	case o := <-outcomes:
		if failure := c.failure(); o.err != nil && failure != nil {
			return channel{}, failure
		}
		return o.channel, o.err
	case <-ctx.Done():
		return channel{}, context.Cause(ctx)
	}
}

func (c *nativeConn) forward(ctx context.Context, host string, port int) (ssh.Channel, error) {
	opened, err := c.open(ctx, "direct-tcpip", ssh.Marshal(struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}{host, uint32(port), "127.0.0.1", 65535}), func(channel) error { return nil })
	if err != nil {
		return nil, err
	}
	c.goroutines.run(func() { ssh.DiscardRequests(opened.requests) })
	return opened.Channel, nil
}

func (c *nativeConn) Dial(ctx context.Context, port int) (api.Duplex, error) {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.timing.Connect)
	defer cancel()
	opened, err := c.forward(ctx, "127.0.0.1", port)
	if refusal, found := errors.AsType[*ssh.OpenChannelError](err); found {
		if refusal.Reason != ssh.ConnectionFailed {
			return nil, ErrNoForwarding
		}
		return nil, fault.AsError(fmt.Errorf("port %d on %s: %w", port, c.route.Host, syscall.ECONNREFUSED))
	} else if err != nil {
		return nil, err
	}
	return forwarded{opened, c}, nil
}

// forwarded is a connection to a port. It tells a lost link from the end of its data, which the library does not.
type forwarded struct {
	ssh.Channel
	conn *nativeConn
}

func (f forwarded) Read(data []byte) (int, error) {
	n, err := f.Channel.Read(data)
	if err != nil {
		if failure := f.conn.failure(); failure != nil {
			return n, failure
		}
	}
	return n, err
}

// Close does not wait, since on a frozen link even that would block.
func (f forwarded) Close() error {
	f.conn.goroutines.run(func() { f.Channel.Close() })
	return nil
}

func (c *nativeConn) Upload(ctx context.Context, path string, content *io.SectionReader) error {
	return upload(ctx, c, c.dialer.timing, path, content)
}

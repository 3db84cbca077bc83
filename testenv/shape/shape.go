// Package shape is a TCP proxy that stands in for a bad network: it adds
// delay, and can limit, freeze or cut what runs through it. It adds no loss and no
// slow start, so speeds measured through it are ceilings.
package shape

import (
	"context"
	"net"
	"sync"
	"time"
)

// TB is the part of testing.TB that is needed here.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Proxy passes connections from a loopback port to one address.
type Proxy struct {
	Port int

	target    string
	roundTrip time.Duration
	listener  net.Listener
	workers   sync.WaitGroup
	// buffers spare the cores, which the programs being measured share.
	buffers sync.Pool

	mutex sync.Mutex
	// era ends with each Cut, and takes the connections made during it along.
	era    context.Context
	endEra context.CancelFunc
	// thawed is closed unless the link is frozen.
	thawed   chan struct{}
	accepted int
	sent     int64
	received int64
	// bitsPerSecond limits each direction of each connection, or is zero.
	bitsPerSecond int
	// cutAt is the value of sent at which to cut, or zero.
	cutAt int64
	// deaf drops what the target sends.
	deaf bool
	// stranded is the number of the last connection that carries nothing any more.
	stranded int
	// unplugged closes each new connection.
	unplugged bool
}

// Start runs a proxy to target, a host:port, until the test ends.
func Start(tb TB, target string, roundTrip time.Duration) *Proxy {
	tb.Helper()
	proxy, err := New(target, roundTrip)
	if err != nil {
		tb.Fatalf("starting a shaping proxy: %v", err)
	}
	tb.Cleanup(proxy.Close)
	return proxy
}

// New runs a proxy until Close. A new connection pays one round trip, as TCP's handshake would.
func New(target string, roundTrip time.Duration) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		Port: listener.Addr().(*net.TCPAddr).Port, target: target, roundTrip: roundTrip, listener: listener,
		thawed: make(chan struct{}),
	}
	close(p.thawed)
	p.era, p.endEra = context.WithCancel(context.Background())
	p.workers.Go(p.accept)
	return p, nil
}

// Close cuts every connection and takes no more.
func (p *Proxy) Close() {
	p.listener.Close()
	p.mutex.Lock()
	p.endEra()
	p.mutex.Unlock()
	p.workers.Wait()
}

// Freeze holds back everything, on old and new connections, and closes nothing.
func (p *Proxy) Freeze() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	select {
	case <-p.thawed:
		p.thawed = make(chan struct{})
	default:
	}
}

// Thaw delivers what Freeze held back, and carries on.
func (p *Proxy) Thaw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	select {
	case <-p.thawed:
	default:
		close(p.thawed)
	}
}

// DropReplies loses all that the target sends until the next Cut, while requests still reach it.
func (p *Proxy) DropReplies() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.deaf = true
}

// Strand has the present connections lose all that they carry, as after a change of network. New ones work.
func (p *Proxy) Strand() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stranded = p.accepted
}

// Cut closes the present connections, losing what is in flight. New ones are still taken.
func (p *Proxy) Cut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.cut()
}

// Unplug is Cut, and also closes each new connection until Plug.
func (p *Proxy) Unplug() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unplugged = true
	p.cut()
}

// Plug undoes Unplug.
func (p *Proxy) Plug() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unplugged = false
}

func (p *Proxy) cut() {
	if p.era.Err() == nil { // otherwise the proxy is closed
		p.endEra()
		p.era, p.endEra = context.WithCancel(context.Background())
	}
	p.cutAt, p.deaf = 0, false
}

// CutAfter cuts once, when clients have sent that many more bytes.
func (p *Proxy) CutAfter(bytes int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.cutAt = p.sent + max(1, bytes)
}

// Accepted counts the connections so far.
func (p *Proxy) Accepted() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.accepted
}

// Sent counts the bytes that clients have sent.
func (p *Proxy) Sent() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.sent
}

// Received counts the bytes that the target has sent.
func (p *Proxy) Received() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.received
}

// Limit sets the bandwidth of each direction of each connection. Zero is no limit.
func (p *Proxy) Limit(bitsPerSecond int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.bitsPerSecond = bitsPerSecond
}

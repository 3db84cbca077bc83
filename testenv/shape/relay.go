package shape

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	chunkSize = 64 << 10
	// chunksInFlight is far above what any window of SSH's puts on the wire.
	chunksInFlight = 4096
)

// chunk is bytes on their way, or with err set, the end of them.
type chunk struct {
	buffer *[chunkSize]byte
	size   int
	err    error
	due    time.Time
}

// way is one direction of one connection.
type way struct {
	connection int
	fromClient bool
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mutex.Lock()
		p.accepted++
		era, number, unplugged := p.era, p.accepted, p.unplugged
		p.mutex.Unlock()
		if unplugged {
			client.Close()
			continue
		}
		p.workers.Go(func() { p.relay(era, client.(*net.TCPConn), number) })
	}
}

func (p *Proxy) relay(ctx context.Context, client *net.TCPConn, number int) {
	defer client.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The client could speak after one round trip, and the target would hear of it half of one later.
	toTarget := make(chan chunk, chunksInFlight)
	established := time.Now().Add(p.roundTrip)
	p.workers.Go(func() { p.receive(ctx, client, toTarget, established, way{number, true}) })
	if !p.await(ctx, established.Add(p.roundTrip/2)) {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	target := conn.(*net.TCPConn)
	defer target.Close()
	defer context.AfterFunc(ctx, func() { client.Close(); target.Close() })()
	toClient := make(chan chunk, chunksInFlight)
	p.workers.Go(func() { p.receive(ctx, target, toClient, established, way{number, false}) })

	var directions sync.WaitGroup
	for to, chunks := range map[*net.TCPConn]chan chunk{target: toTarget, client: toClient} {
		directions.Go(func() {
			if !p.deliver(ctx, to, chunks) {
				cancel()
			}
		})
	}
	directions.Wait()
}

func (p *Proxy) receive(ctx context.Context, from net.Conn, chunks chan<- chunk, notBefore time.Time, along way) {
	for {
		buffer, recycled := p.buffers.Get().(*[chunkSize]byte)
		if !recycled {
			buffer = new([chunkSize]byte)
		}
		n, err := from.Read(buffer[:])
		if !p.passes(n, along) && err == nil {
			continue
		}
		// These bytes leave when the earlier ones have, and take their own time to.
		notBefore = time.Now().Add(max(0, time.Until(notBefore)) + p.timeToSend(n))
		due := notBefore.Add(p.roundTrip / 2)
		select {
		case chunks <- chunk{buffer: buffer, size: n, err: err, due: due}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (p *Proxy) timeToSend(bytes int) time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bitsPerSecond == 0 {
		return 0
	}
	return time.Duration(8*bytes) * time.Second / time.Duration(p.bitsPerSecond)
}

// passes counts bytes, and reports whether they go on.
func (p *Proxy) passes(n int, along way) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if along.connection <= p.stranded {
		return false
	}
	if !along.fromClient {
		p.received += int64(n)
		return !p.deaf
	}
	p.sent += int64(n)
	if p.cutAt > 0 && p.sent >= p.cutAt {
		p.cut()
	}
	return true
}

// deliver reports whether its direction came to an orderly end.
func (p *Proxy) deliver(ctx context.Context, to *net.TCPConn, chunks <-chan chunk) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case next := <-chunks:
			if !p.await(ctx, next.due) {
				return false
			}
			if _, err := to.Write(next.buffer[:next.size]); err != nil {
				return false
			}
			p.buffers.Put(next.buffer)
			if next.err != nil {
				return errors.Is(next.err, io.EOF) && to.CloseWrite() == nil
			}
		}
	}
}

// await waits for a time to come and the link to be thawed, and reports whether it is still uncut.
func (p *Proxy) await(ctx context.Context, due time.Time) bool {
	if wait := time.Until(due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	p.mutex.Lock()
	thawed := p.thawed
	p.mutex.Unlock()
	select {
	case <-thawed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

package tunnel

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

const (
	// idleLimit is below the five seconds after which OpenAlice closes an idle
	// connection. A request that crossed that close would fail, since none is sent twice.
	idleLimit = 4 * time.Second
	// idleConnections is well above the six that a browser uses.
	idleConnections = 64
	// maxResponseHeader bounds what a Runtime may send before a body.
	maxResponseHeader = 256 << 10
)

// path leads over one login to one instance. Neither ever changes: a redial or
// a restart needs a new path, and so a new check of who is there.
type path struct {
	session  Session
	target   origin.Target
	instance api.Instance
	limit    time.Duration
	// plain connects by SSH's forwarding where it can, and compressed by way of the agent.
	plain, compressed *http.Transport
	// near is set once the link is known to be too short for compression to pay.
	near atomic.Bool
	// life is the forward's. Its end closes every connection.
	life context.Context
	// key admits requests to a built-in Runtime. It is set before the path is shared.
	key string

	// turn is held while the agent is asked to confirm. It guards confirmErr.
	turn       chan struct{}
	asked      atomic.Int64
	confirmErr error
}

func newPath(life context.Context, session Session, target origin.Target, status api.Status, limit time.Duration) *path {
	p := &path{session: session, target: target, instance: api.InstanceOf(status), limit: limit, life: life, turn: make(chan struct{}, 1)}
	p.plain, p.compressed = newTransport(p.dial), newTransport(p.dialCompressed)
	return p
}

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: dial, Proxy: refuseReplay, DisableCompression: true,
		IdleConnTimeout: idleLimit, MaxIdleConnsPerHost: idleConnections, MaxResponseHeaderBytes: maxResponseHeader,
	}
}

func (p *path) closeIdleConnections() {
	p.plain.CloseIdleConnections()
	p.compressed.CloseIdleConnections()
}

// base is the Runtime's address on its own machine.
func (p *path) base() string { return api.LoopbackURL(p.instance.Port) }

func (p *path) authority() string { return "127.0.0.1:" + strconv.Itoa(p.instance.Port) }

// dial writes nothing on a connection until the agent has confirmed where it leads.
// Projects take the first free port, so another can have this one a moment
// after it was last checked, with no break in the link to give that away.
func (p *path) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	began := time.Now()
	duplex, err := p.session.Dial(ctx, p.instance.Port)
	if err != nil {
		return nil, p.cannotConnect(err)
	}
	p.noteDial(time.Since(began))
	if err := p.confirm(ctx); err != nil {
		duplex.Close()
		return nil, noConnection{err}
	}
	return p.newConn(duplex), nil
}

func (p *path) newConn(duplex api.Duplex) *conn {
	return &conn{Duplex: duplex, stopWatching: context.AfterFunc(p.life, func() { duplex.Close() })}
}

// noConnection is the failure of a dial.
type noConnection struct{ error }

func (n noConnection) Unwrap() error { return n.error }

// confirm checks that a connection which has just been made reached the instance. The instance held the
// port before, so it is enough that it still does afterwards. Connections that are made together share one question.
func (p *path) confirm(ctx context.Context) error {
	before := p.asked.Load()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.asked.Load() == before {
		p.asked.Add(1)
		result, err := askStatus(p.life, p.session, p.target, p.limit)
		p.confirmErr = err
		if err == nil && !p.instance.HoldsPort(result.Status) {
			p.confirmErr = fault.Errorf(api.CodeIdentity, "the agent cannot confirm that %s still has port %d: it is %s",
				p.target.Pair(), p.instance.Port, describe(result.Status))
		}
	}
	return p.confirmErr
}

// askStatus leaves half of limit for the way there and back.
func askStatus(ctx context.Context, session Session, target origin.Target, limit time.Duration) (api.StatusResult, error) {
	late := fault.Errorf(fault.CodeTimedOut, "%s did not answer within %s", target.Machine.Name(), limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	return session.Status(ctx, target.Selection, limit/2)
}

// RoundTrip sends a request with the Runtime's key, if it has one.
func (p *path) RoundTrip(request *http.Request) (*http.Response, error) {
	if p.key != "" {
		request = request.Clone(request.Context())
		request.Header.Set(api.BuiltinKeyHeader, p.key)
	}
	if isPartOfPage(request) && !p.near.Load() {
		return p.compressed.RoundTrip(request)
	}
	return p.plain.RoundTrip(request)
}

// sentKey holds, in a request's context, whether any of it has been written.
type sentKey struct{}

// sendOnce passes a request to the Runtime, whatever host its URL names.
func (p *path) sendOnce(request *http.Request) (*http.Response, error) {
	sent := new(atomic.Bool)
	var used *conn
	trace := &httptrace.ClientTrace{
		GotConn:      func(info httptrace.GotConnInfo) { used, _ = info.Conn.(*conn) },
		WroteHeaders: func() { sent.Store(true) },
	}
	ctx := httptrace.WithClientTrace(context.WithValue(request.Context(), sentKey{}, sent), trace)
	request = request.WithContext(ctx)
	request.URL = new(*request.URL)
	request.URL.Scheme, request.URL.Host = "http", p.authority()
	response, err := p.RoundTrip(request)
	if err != nil && used != nil && used.refusal != nil && used.refusal() != nil {
		return nil, p.cannotConnect(used.refusal())
	}
	if err != nil && sent.Load() { // the cause is not wrapped, so that nothing takes it for a failed dial
		err = fault.Errorf(CodeNotRepeated, "%s did not answer a request that was sent to it: %s", p.target.Pair(), err.Error()).
			WithHint("the request was not sent again; check whether it took effect before you repeat it")
	}
	return response, err
}

// refuseReplay names no proxy. net/http sends again a request that it thinks
// harmless if a used connection breaks, and this is the one hook that it calls before each attempt.
func refuseReplay(request *http.Request) (*url.URL, error) {
	if sent, guarded := request.Context().Value(sentKey{}).(*atomic.Bool); guarded && sent.Load() {
		return nil, errors.New("the connection was closed")
	}
	return nil, nil
}

// conn is a forwarded connection as net/http wants it, which sets no deadline on a client's.
type conn struct {
	api.Duplex
	stopWatching func() bool
	// refusal is set for a compressed connection. It returns an error if the agent passed nothing on.
	refusal func() *fault.Error
}

func (c *conn) Close() error {
	c.stopWatching()
	return c.Duplex.Close()
}

func (*conn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*conn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*conn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*conn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/probe/tempdir"
)

const (
	// idleLimit bounds one connection.
	idleLimit = 5 * time.Second
	// liveCheckTimeout bounds the check of whether an existing socket still has a Guardian behind it.
	liveCheckTimeout = 250 * time.Millisecond
)

// Guardian is what a Server serves.
type Guardian interface {
	Status(ctx context.Context) api.Status
	// Stop begins the shutdown and returns at once.
	Stop()
}

// Server answers on a control socket.
type Server struct {
	endpoint string
	socket   fs.FileInfo
	listener *net.UnixListener
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// Serve listens at endpoint until Close. The caller must hold the Guardian's
// lock, which is what makes it safe to replace a dead socket.
func Serve(ctx context.Context, endpoint string, guardian Guardian) (*Server, error) {
	if err := prepareEndpoint(ctx, endpoint); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: endpoint, Net: "unix"})
	if err != nil {
		return nil, err
	}
	s := &Server{endpoint: endpoint, listener: listener}
	if err = os.Chmod(endpoint, 0o600); err == nil {
		s.socket, err = os.Lstat(endpoint)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	listener.SetUnlinkOnClose(false)
	// The socket keeps answering "stopping" after the Guardian's own context has ended.
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() {
		if isInTempDir(endpoint) {
			defer tempdir.Keep(endpoint)()
		}
		s.accept(ctx, guardian)
	})
	return s, nil
}

func prepareEndpoint(ctx context.Context, endpoint string) error {
	if err := os.MkdirAll(filepath.Dir(endpoint), 0o700); err != nil {
		return err
	}
	return RemoveDead(ctx, endpoint)
}

// RemoveDead removes the socket of a Guardian that was killed, and refuses one that
// is live. The caller must see to it that no Guardian can take the home meanwhile.
func RemoveDead(ctx context.Context, endpoint string) error {
	if err := checkDir(endpoint); err != nil {
		return err
	}
	if mayBeLive(ctx, endpoint) {
		return fault.Errorf(fault.CodeOwned, "another Guardian listens at %s", endpoint)
	}
	if err := os.Remove(endpoint); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// mayBeLive gives the connection no deadline: the kernel answers at once, and a slow machine must not pass for a Guardian.
func mayBeLive(ctx context.Context, endpoint string) bool {
	conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "unix", endpoint)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return false
	}
	if err == nil {
		conn.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, liveCheckTimeout)
	defer cancel()
	_, err = ask(ctx, endpoint, MethodStatus)
	return !errors.Is(err, ErrNobody)
}

// Close stops listening, and removes the socket unless another has taken its name.
func (s *Server) Close() error {
	var err error
	if now, _ := os.Lstat(s.endpoint); os.SameFile(now, s.socket) {
		err = os.Remove(s.endpoint)
	}
	s.stop()
	err = errors.Join(err, s.listener.Close())
	s.workers.Wait()
	return err
}

func (s *Server) accept(ctx context.Context, guardian Guardian) {
	for ctx.Err() == nil {
		conn, err := s.listener.Accept()
		if err != nil {
			_ = probe.Pause(ctx, liveCheckTimeout) // out of descriptors, or closed, which ends the loop
			continue
		}
		s.workers.Go(func() { answer(ctx, conn, guardian) })
	}
}

func answer(ctx context.Context, conn net.Conn, guardian Guardian) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(idleLimit))
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	line, err := bufio.NewReader(io.LimitReader(conn, maxRequest+1)).ReadBytes('\n')
	if err != nil && len(line) <= maxRequest {
		return
	}
	got, reply := parseRequest(line)
	switch {
	case reply.Error.Code != "":
	case got.Method == MethodStatus:
		reply.Result, err = json.Marshal(guardian.Status(ctx))
		reply.OK = err == nil
	case got.Method == MethodStop:
		reply.OK, reply.Result = true, json.RawMessage(`{"accepted":true,"state":"stopping"}`)
		defer guardian.Stop()
	default:
		reply.Error = refusal{codeUnknownMethod, "this Guardian has no such method"}
	}
	_ = json.NewEncoder(conn).Encode(reply) // a client that has left needs no answer
}

// parseRequest returns the start of the reply, which holds an error if the request is not one.
func parseRequest(line []byte) (request, response) {
	var got request
	reply := response{Protocol: Protocol}
	if len(line) > maxRequest {
		reply.Error = refusal{codeTooLarge, "a request may have 64 KiB at most"}
		return got, reply
	}
	if !decodeObject(line, &got) && !json.Valid(line) {
		reply.Error = refusal{codeInvalidJSON, "a request is one line of JSON"}
		return got, reply
	}
	if got.ID != "" {
		reply.ID = &got.ID
	}
	if got.Protocol != Protocol {
		reply.Error = refusal{codeProtocol, "this Guardian speaks protocol 1"}
	} else if got.ID == "" {
		reply.Error = refusal{codeInvalidRequest, "a request needs an id"}
	}
	return got, reply
}

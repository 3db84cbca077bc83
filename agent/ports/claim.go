package ports

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
)

// errClaimed means that some other Runtime, perhaps of another account, has claimed a port.
var errClaimed = errors.New("claimed by another Runtime")

// claim binds the UDP port of a TCP port's number. Nothing is ever read from it.
func claim(ctx context.Context, port int) (*os.File, error) {
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", "127.0.0.1:"+strconv.Itoa(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errClaimed
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*net.UDPConn).File()
}

func isClaimed(ctx context.Context, port int) bool {
	socket, err := claim(ctx, port)
	if err == nil {
		socket.Close()
	}
	return errors.Is(err, errClaimed)
}

// claims are held sockets, by port.
type claims map[int]*os.File

func (c claims) release() {
	for port, socket := range c {
		socket.Close()
		delete(c, port)
	}
}

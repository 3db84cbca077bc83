package transfer

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/tempdir"
)

const (
	lanesPrefix = "alicectl-lanes-"
	// laneTimeout is how long the origin has to join its lanes.
	laneTimeout = 2 * time.Minute
)

// Piped runs use on the connection that the origin makes by joining lanes to a
// private socket. Each lane may come through another agent, and so another SSH
// channel, while all the work stays in this process. The end of ctx closes the connection.
func Piped(ctx context.Context, watch api.Watcher, use func(*api.Striped) error) error {
	lanes, err := acceptLanes(ctx, watch)
	if err != nil {
		return err
	}
	pipe := api.Stripe(lanes)
	defer pipe.Close()
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	return use(pipe)
}

// acceptLanes reads two bytes from each lane: its index, and how many there are.
func acceptLanes(ctx context.Context, watch api.Watcher) ([]api.Duplex, error) {
	listener, err := listenForLanes()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(filepath.Dir(listener.Addr().String())) }() // at worst an empty directory is left
	defer listener.Close()
	ctx, cancel := context.WithTimeout(ctx, laneTimeout)
	context.AfterFunc(ctx, func() { listener.Close() })
	watch.Send(api.Event{Kind: api.EventTransfer, Transfer: &api.TransferEvent{Socket: listener.Addr().String()}})

	joins := make(chan joinedLane)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	readers.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			// Each header is read on its own goroutine, since a lane that the origin has abandoned never sends one.
			readers.Go(func() { readLaneHeader(ctx, conn, joins) })
		}
	})
	var placed [api.MaxLanes]api.Duplex
	for {
		select {
		case <-ctx.Done():
			api.Stripe(slices.DeleteFunc(placed[:], func(lane api.Duplex) bool { return lane == nil })).Close()
			return nil, fault.Errorf(api.CodeTransferCut, "alicectl did not open the transfer's data connections in time")
		case lane := <-joins:
			placed[lane.index] = lane.conn
			if !slices.Contains(placed[:lane.count], nil) {
				return placed[:lane.count], nil
			}
		}
	}
}

// listenForLanes tries other places if the temporary directory's disk is full or read-only, which is when a backup matters most.
func listenForLanes() (*net.UnixListener, error) {
	listener, failure := listenIn(tempdir.Parent(os.TempDir()))
	if !fault.IsDiskFault(failure) {
		return listener, failure
	}
	for _, parent := range []string{"/dev/shm", fmt.Sprint("/run/user/", os.Getuid()), "/tmp", "/var/tmp"} {
		if listener, err := listenIn(parent); err == nil {
			return listener, nil
		}
	}
	return nil, failure
}

// listenIn makes a socket in a private directory of its own.
func listenIn(parent string) (*net.UnixListener, error) {
	clearAbandonedLanes(parent)
	dir, err := os.MkdirTemp(parent, lanesPrefix)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, "s"), Net: "unix"})
	if err != nil {
		_ = os.Remove(dir) // at worst an empty directory is left
	}
	return listener, err
}

// clearAbandonedLanes removes the sockets of agents that were killed while they waited, which none does for longer than laneTimeout.
func clearAbandonedLanes(parent string) {
	dirs, _ := filepath.Glob(filepath.Join(parent, lanesPrefix+"*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && time.Since(info.ModTime()) > 2*laneTimeout {
			_, _ = os.Remove(filepath.Join(dir, "s")), os.Remove(dir) // another user's stays
		}
	}
}

type joinedLane struct {
	conn         *net.UnixConn
	index, count byte
}

// readLaneHeader hands on a lane that says where it belongs, and closes any other.
func readLaneHeader(ctx context.Context, conn *net.UnixConn, joins chan<- joinedLane) {
	var head [2]byte
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	_, err := io.ReadFull(conn, head[:])
	if stop() && err == nil && head[0] < head[1] && head[1] <= api.MaxLanes {
		select {
		case joins <- joinedLane{conn, head[0], head[1]}:
			return
		case <-ctx.Done():
		}
	}
	conn.Close()
}

// JoinLane connects to the socket of a request that is Piped, and to no other.
func JoinLane(ctx context.Context, params api.LaneParams) (api.Duplex, error) {
	if !strings.HasPrefix(filepath.Base(filepath.Dir(params.Socket)), lanesPrefix) {
		return nil, fault.Errorf(fault.CodeUsage, "%s is not the socket of a transfer", params.Socket)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", params.Socket)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

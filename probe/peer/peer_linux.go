package peer

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

const (
	// loopbackIndex is the same in every network namespace.
	loopbackIndex = 1
	// noCookie is INET_DIAG_NOCOOKIE.
	noCookie = ^uint32(0)
)

// socketID is struct inet_diag_sockid. Ports and addresses are in network order.
type socketID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                [2]uint32
}

// diagRequest is struct inet_diag_req_v2, with its netlink header.
type diagRequest struct {
	Header                          unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	ID                              socketID
}

// diagAnswer is struct inet_diag_msg, with its netlink header.
type diagAnswer struct {
	Header                         unix.NlMsghdr
	Family, State, Timer, Retries  uint8
	ID                             socketID
	Expires, ReadQueue, WriteQueue uint32
	UID, Inode                     uint32
}

// socketOwner looks one socket up with sock_diag(7), which costs the same however many there are.
func socketOwner(local, remote netip.AddrPort) (int, error) {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: ^uint32(0)}
	if local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.ID = socketID{Interface: loopbackIndex, Cookie: [2]uint32{noCookie, noCookie}}
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], remote.Port())
	copy(request.ID.Local[:], local.Addr().AsSlice())
	copy(request.ID.Remote[:], remote.Addr().AsSlice())

	reply, err := askKernel(request)
	if err != nil {
		return 0, fmt.Errorf("sock_diag: %w", err)
	}
	var answer diagAnswer
	_, err = binary.Decode(reply, binary.NativeEndian, &answer)
	switch {
	case err != nil, answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
		return 0, errNoSocket
	case answer.ID.RemotePort != request.ID.RemotePort:
		// For want of a connection, the kernel answers with a listener on that port.
		return 0, errNoSocket
	case answer.Inode == 0:
		// A socket that its process has closed is reported as root's.
		return 0, errNoSocket
	}
	return int(answer.UID), nil
}

// askKernel never waits: the kernel has queued its reply by the time the request is sent.
func askKernel(request diagRequest) ([]byte, error) {
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	reply := make([]byte, 1024)
	n, err := unix.Read(fd, reply)
	if err != nil {
		return nil, err
	}
	return reply[:n], nil
}

package peer

import (
	"encoding/binary"
	"net/netip"
	"syscall"
)

// macOS lists its TCP sockets as records that begin with their length and kind,
// and are padded to 8 bytes. The offsets are those of XNU's structs, which are packed to 4.
// This file is built everywhere, so that it is tested everywhere.
const (
	recordHeader = 8

	kindConnection = 0x10 // struct xinpcb_n
	remotePortAt   = 16
	localPortAt    = 18
	versionAt      = 44
	remoteAt       = 48
	localAt        = 64
	connectionSize = 80
	versionIPv4    = 0x1

	kindSocket = 0x01 // struct xsocket_n, which follows its connection
	protocolAt = 36
	uidAt      = 64
	socketSize = 68
)

// ownerInTable finds a socket in net.inet.tcp.pcblist_n.
func ownerInTable(table []byte, local, remote netip.AddrPort) (int, error) {
	matched := false
	for first := true; len(table) >= recordHeader; first = false {
		length := int(binary.LittleEndian.Uint32(table))
		kind := binary.LittleEndian.Uint32(table[4:])
		if length < recordHeader || length > len(table) {
			break
		}
		record := table[:length]
		table = table[min((length+7)&^7, len(table)):]
		if first {
			continue // struct xinpgen has a count where the others have their kind
		}
		// A connection that has lost its socket has a record of zeros, which would read as root's.
		isSocket := kind == kindSocket && length >= socketSize
		if matched && isSocket && binary.LittleEndian.Uint32(record[protocolAt:]) == syscall.IPPROTO_TCP {
			return int(binary.LittleEndian.Uint32(record[uidAt:])), nil
		}
		matched = kind == kindConnection && length >= connectionSize &&
			endpointIn(record, localAt, localPortAt) == local && endpointIn(record, remoteAt, remotePortAt) == remote
	}
	return 0, errNoSocket
}

func endpointIn(record []byte, addressAt, portAt int) netip.AddrPort {
	address := netip.AddrFrom16([16]byte(record[addressAt:]))
	if record[versionAt]&versionIPv4 != 0 {
		address = netip.AddrFrom4([4]byte(record[addressAt+12:]))
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(record[portAt:]))
}

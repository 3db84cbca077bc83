package peer

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
)

// entry lays out one socket field by field, as XNU declares them, so that it does not share the parser's offsets.
func entry(t *testing.T, local, remote string, protocol, uid uint32) []byte {
	t.Helper()
	from, to := netip.MustParseAddrPort(local), netip.MustParseAddrPort(remote)
	var records struct {
		Connection struct {
			Length, Kind          uint32
			_                     uint64
			RemotePort, LocalPort [2]byte
			_, _                  uint64
			_, _                  uint32
			Version, _, _, _      uint8
			Remote, Local         [16]byte
			_                     [24]byte
		}
		Socket struct {
			Length, Kind     uint32
			_                uint64
			_, _             uint16
			_                uint32
			_, _             uint16
			_                uint64
			Protocol, _      uint32
			_, _, _, _, _, _ uint16
			_, _, UID, _, _  uint32
		}
		_ uint32
	}
	c, s := &records.Connection, &records.Socket
	c.Length, c.Kind, c.Version = uint32(binary.Size(c)), 0x10, 2
	if from.Addr().Is4() {
		c.Version = 1
	}
	binary.BigEndian.PutUint16(c.LocalPort[:], from.Port())
	binary.BigEndian.PutUint16(c.RemotePort[:], to.Port())
	copy(c.Local[16-from.Addr().BitLen()/8:], from.Addr().AsSlice())
	copy(c.Remote[16-to.Addr().BitLen()/8:], to.Addr().AsSlice())
	s.Length, s.Kind, s.Protocol, s.UID = uint32(binary.Size(s)), 0x01, protocol, uid
	encoded, err := binary.Append(nil, binary.LittleEndian, records)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestTheMacTableNamesTheOwnerOfOneEnd(t *testing.T) {
	header := make([]byte, 24)
	header[0], header[4] = 24, 16
	table := slices.Concat(header,
		entry(t, "127.0.0.1:80", "127.0.0.1:5000", 6, 501),
		entry(t, "127.0.0.1:5001", "127.0.0.1:80", 0, 0),
		entry(t, "[::1]:5000", "[::1]:80", 6, 503),
		entry(t, "127.0.0.1:5000", "127.0.0.1:80", 6, 502),
		header)
	const unknown = -1
	for _, c := range []struct {
		local, remote string
		want          int
	}{
		{"127.0.0.1:5000", "127.0.0.1:80", 502},
		{"[::1]:5000", "[::1]:80", 503},
		{"127.0.0.1:5001", "127.0.0.1:80", unknown},
		{"127.0.0.2:5000", "127.0.0.1:80", unknown},
	} {
		// A table that is cut short anywhere gives the right answer or none.
		for size := range len(table) + 1 {
			got, err := ownerInTable(table[:size], netip.MustParseAddrPort(c.local), netip.MustParseAddrPort(c.remote))
			if err != nil {
				got = unknown
			}
			if got != c.want && (got != unknown || size == len(table)) {
				t.Fatalf("in %d bytes, %s is owned by %d, want %d", size, c.local, got, c.want)
			}
		}
	}
}

package peer

import (
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// tableReads allows for a table that grows between being measured and being read.
const tableReads = 5

// socketOwner reads the table that netstat shows, which needs no privilege.
func socketOwner(local, remote netip.AddrPort) (int, error) {
	for attempt := 1; ; attempt++ {
		table, err := unix.SysctlRaw("net.inet.tcp.pcblist_n")
		if err == nil {
			return ownerInTable(table, local, remote)
		}
		if !errors.Is(err, unix.ENOMEM) || attempt == tableReads {
			return 0, fmt.Errorf("reading the TCP table: %w", err)
		}
	}
}

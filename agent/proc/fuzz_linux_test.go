package proc

import (
	"fmt"
	"slices"
	"testing"
)

// FuzzSocketTable checks that a port's listener is found whatever lines come
// before it, and that neither a connection nor another port's listener is taken for it.
func FuzzSocketTable(f *testing.F) {
	f.Add("  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode", uint16(47331), uint16(80))
	f.Add("0: 0100007F:0050 00000000:0000 0A", uint16(80), uint16(0x5000))
	f.Fuzz(func(t *testing.T, before string, port, other uint16) {
		const row = "\n   0: 0100007F:%04X 0100007F:%04X %s 00000000:00000000 00:00000000 00000000  1000        0 %d 1"
		table := before + fmt.Sprintf(row, port, other, "01", 1) + fmt.Sprintf(row, port, 0, "0A", 2) +
			fmt.Sprintf(row, other, port, "0A", 3)
		want := append(listeningSockets(before, int(port)), "socket:[2]")
		if other == port {
			want = append(want, "socket:[3]")
		}
		if got := listeningSockets(table, int(port)); !slices.Equal(got, want) {
			t.Fatalf("port %d has %q, not %q, in\n%s", port, got, want, table)
		}
	})
}

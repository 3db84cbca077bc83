package link_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

const benchRoundTrip = 50 * time.Millisecond

// BenchmarkDownload reads from a port, by each way of reaching one.
func BenchmarkDownload(b *testing.B) {
	const size = 32 << 20
	for _, roundTrip := range []time.Duration{0, benchRoundTrip} {
		for _, c := range []struct {
			name         string
			noForwarding bool
			streams      int
		}{{"forwarded", false, 1}, {"four-forwarded", false, 4}, {"through-agent", true, 1}} {
			b.Run(fmt.Sprint(roundTrip, "/", c.name), func(b *testing.B) {
				machine := sshd.Start(b, sshd.Options{OpenSSH: true, NoForwarding: c.noForwarding})
				port := machine.Port
				if roundTrip > 0 {
					port = shape.Start(b, machine.Address(), roundTrip).Port
				}
				s := newSeat(b, transport.Native, machine, transport.Timing{}, machine.Via(port)...)
				opened, data := s.open(b), make([]byte, size)
				must(b, opened.Ready(b.Context()))
				port = portOf(listen(b, func(conn net.Conn) { _, _ = conn.Write(data) }))
				b.SetBytes(int64(c.streams) * size)
				for b.Loop() {
					var downloads errgroup.Group
					for range c.streams {
						downloads.Go(func() error {
							conn, err := opened.Dial(b.Context(), port)
							if err != nil {
								return err
							}
							defer conn.Close()
							_, err = io.CopyN(io.Discard, conn, size)
							return err
						})
					}
					must(b, downloads.Wait())
				}
			})
		}
	}
}

package link_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/origin/link"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

const (
	benchRoundTrip = 50 * time.Millisecond
	benchAgentSize = 10_000_000
)

// againstSSH takes turns between visit and `ssh box true` on the same link, and reports their ratio.
func againstSSH(b *testing.B, kind string, prepare func(*seat)) {
	s, proxy := shapedSeat(b, kind, sshd.Options{OpenSSH: true}, benchRoundTrip, transport.Timing{})
	config, program := filepath.Join(b.TempDir(), "config"), need.Program(b, "ssh")
	write(b, config, s.machine.HostBlock("box", s.machine.Via(proxy.Port)...))
	executable := filepath.Join(b.TempDir(), "alicectl")
	write(b, executable, agentScript(b, benchAgentSize))
	s.options.Builds = link.NewBuilds(executable)
	s.visit(b)
	prepare(s)

	var reference time.Duration
	for b.Loop() {
		s.options.Builds = link.NewBuilds(executable) // each command hashes afresh
		s.visit(b)

		b.StopTimer()
		prepare(s)
		start := time.Now()
		must(b, exec.CommandContext(b.Context(), program, "-F", config, "box", "true").Run())
		reference += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(reference), "x-ssh-true")
	b.ReportMetric(float64(b.Elapsed())/float64(benchRoundTrip)/float64(b.N), "x-round-trip")
}

// BenchmarkColdRequest is a whole command on a machine that has the agent: resolve, log in, ask, close.
func BenchmarkColdRequest(b *testing.B) {
	for _, kind := range []string{transport.Native, transport.System} {
		b.Run(kind, func(b *testing.B) { againstSSH(b, kind, func(*seat) {}) })
	}
}

// BenchmarkFirstContact is the same with the upload of a 10 MB agent.
func BenchmarkFirstContact(b *testing.B) {
	for _, kind := range []string{transport.Native, transport.System} {
		b.Run(kind, func(b *testing.B) {
			againstSSH(b, kind, func(s *seat) { must(b, os.RemoveAll(s.agentDir())) })
		})
	}
}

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

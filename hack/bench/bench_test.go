package bench

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"alicectl/testenv/seat"
)

// newSeat uses the programs in bin, which are built as users get them.
func newSeat(b *testing.B) *seat.Seat {
	b.Helper()
	bin, err := filepath.Abs("../../bin")
	if err == nil {
		_, err = os.Stat(filepath.Join(bin, "alice-agent"))
	}
	if err != nil {
		b.Fatalf("run make build first: %v", err)
	}
	return seat.New(b, seat.Programs(bin))
}

// series is the runs of one command.
type series struct {
	times []time.Duration
	// peakMiB is the most memory that a run had resident.
	peakMiB float64
}

// run times one run of a program, which must succeed.
func (r *series) run(b *testing.B, s *seat.Seat, program string, args ...string) {
	b.Helper()
	cmd := s.Command(program, args...)
	began := time.Now()
	out, err := cmd.CombinedOutput()
	r.times = append(r.times, time.Since(began))
	if err != nil {
		b.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	resident := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		resident /= 1024
	}
	r.peakMiB = max(r.peakMiB, resident)
}

// ms is the median.
func (r *series) ms() float64 {
	sorted := slices.Sorted(slices.Values(r.times))
	return float64(sorted[len(sorted)/2]) / float64(time.Millisecond)
}

// compare reports a series beside its peer, in place of the time of a whole round.
func compare(b *testing.B, ours, peer *series) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.ms(), "ms")
	b.ReportMetric(peer.ms(), "peer-ms")
	b.ReportMetric(ours.ms()/peer.ms(), "x-peer")
}

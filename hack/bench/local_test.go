package bench

import (
	"os"
	"testing"
)

func BenchmarkStatusAgainstVersion(b *testing.B) {
	s := newSeat(b)
	s.Must("up")
	var status, version series
	for b.Loop() {
		status.run(b, s, "alicectl", "status", "--json")
		version.run(b, s, "alicectl", "version")
	}
	compare(b, &status, &version)
	b.ReportMetric(status.peakMiB, "MiB")
}

func BenchmarkBuiltinUpAndDown(b *testing.B) {
	s := newSeat(b)
	var up, down series
	for b.Loop() {
		up.run(b, s, "alicectl", "up")
		down.run(b, s, "alicectl", "down")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(up.ms(), "up-ms")
	b.ReportMetric(down.ms(), "down-ms")
}

func BenchmarkAgentSize(b *testing.B) {
	info, err := os.Stat(newSeat(b).Programs.Path("alice-agent"))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(info.Size())/1e6, "MB")
}

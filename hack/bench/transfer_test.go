package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/seat"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// The shape of a home in real use: 96% of its files are under 64 KiB.
const (
	treeFiles = 10_702
	treeBytes = 212 << 20
)

// writeTree makes that many files of treeBytes in all. Half of each file is noise, and half is words.
func writeTree(s *seat.Seat, dir string, files int) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	vocabulary := strings.Fields("the price of NVDA rose fell after earnings order filled limit market position risk review 2026 0.25 1,024")
	var prose []byte
	for len(prose) < 4<<20 {
		prose = append(append(prose, vocabulary[random.IntN(len(vocabulary))]...), ' ')
	}
	const largeFiles = treeFiles * 4 / 100
	small, large := treeBytes/4/(files-largeFiles), treeBytes*3/4/largeFiles
	for i := range files {
		size := 1 + random.IntN(2*small)
		if i%(files/largeFiles) == 0 {
			size = large/2 + random.IntN(large)
		}
		content := make([]byte, size)
		_, _ = source.Read(content[:size/2])
		copy(content[size/2:], prose[random.IntN(len(prose)-size):])
		s.Write(fmt.Sprintf("%s/data/research/%02d/%03d/note-%d.md", dir, i/2000, i/40, i), string(content))
	}
}

// watchAgents samples the memory of the remote agents together, until it is asked for the peak. It knows only Linux.
func watchAgents(s *seat.Seat) (peakMiB func() float64) {
	var peak float64
	var sampler sync.WaitGroup
	stop := make(chan struct{})
	sampler.Go(func() {
		for runtime.GOOS == "linux" {
			var total float64
			for _, p := range s.Processes() {
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
				if _, rest, found := strings.Cut(string(status), "VmHWM:"); found && strings.Contains(strings.Join(p.Args(), " "), "--internal-role") {
					kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
					total += kib / 1024
				}
			}
			peak = max(peak, total)
			select {
			case <-stop:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	return func() float64 { close(stop); sampler.Wait(); return peak }
}

func benchmarkTransfer(b *testing.B, roundTrip time.Duration, files int) {
	need.Program(b, "rsync")
	need.Program(b, "ssh")
	s := newSeat(b)
	box := s.Machine(sshd.Options{OpenSSH: true})
	host := box.Alias
	if roundTrip > 0 {
		host = "far"
		s.AddHost(box.HostBlock(host, box.Via(shape.Start(b, box.Address(), roundTrip).Port)...))
	}
	s.Must("machine", "add", host, "--label", host, "--yes")
	writeTree(s, s.Home+"/.openalice", files)
	var ours, rsync series
	var agentsMiB float64
	for round := 0; b.Loop(); round++ {
		key := fmt.Sprint("copy", round)
		syscall.Sync() //nolint:errcheck,nolintlint // neither should pay for what the other left unwritten
		peak := watchAgents(s)
		ours.run(b, s, "alicectl", "project", "transfer", "--yes", "--from", "default", "--to-machine", host, "--to-project", key, "--to-home", box.Home+"/"+key)
		agentsMiB = max(agentsMiB, peak())
		rsync.run(b, s, "rsync", "-az", "-e", "ssh -F "+s.SSHConfig, ".openalice/", host+":"+box.Home+"/rsync-"+key)
	}
	compare(b, &ours, &rsync)
	b.ReportMetric(ours.peakMiB, "origin-MiB")
	b.ReportMetric(agentsMiB, "agents-MiB")
}

func BenchmarkTransferAgainstRsync(b *testing.B) {
	b.Run("50ms", func(b *testing.B) { benchmarkTransfer(b, roundTrip, treeFiles) })
	b.Run("0ms", func(b *testing.B) { benchmarkTransfer(b, 0, treeFiles) })
	b.Run("TenTimesTheFiles", func(b *testing.B) { benchmarkTransfer(b, 0, 10*treeFiles) })
}

package bench

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/testenv/puppet"
	"alicectl/testenv/seat"
)

// BenchmarkRelayBulkAgainstSSH reports times, so x-peer is below 1 where the relay is ahead.
func BenchmarkRelayBulkAgainstSSH(b *testing.B) {
	const size = 64 << 20
	for _, c := range []struct {
		name string
		route
	}{
		{"0ms/forwarded", route{}},
		{"0ms/agent", route{throughAgent: true}},
		{"50ms/forwarded", route{shaped: true, roundTrip: roundTrip}},
		{"50ms/agent", route{shaped: true, roundTrip: roundTrip, throughAgent: true}},
	} {
		for _, direction := range []string{"down", "up"} {
			b.Run(c.name+"/"+direction, func(b *testing.B) {
				r := newRelayed(b, c.route, serveBytes())
				peer, path, body := r.sshForward(c.route), "/"+strconv.Itoa(size), ""
				if direction == "up" {
					path, body = "/0", strings.Repeat("x", size)
				}
				var ours, theirs series
				for b.Loop() {
					r.fetch(&ours, r.address, path, body)
					r.fetch(&theirs, peer, path, body)
				}
				compare(b, &ours, &theirs)
				b.ReportMetric(size/1e3/ours.ms(), "MB/s")
			})
		}
	}
}

func BenchmarkRelayRequestAgainstSSH(b *testing.B) {
	r := newRelayed(b, route{}, serveBytes())
	peer := r.sshForward(route{})
	var ours, theirs, direct series
	for b.Loop() {
		r.fetch(&ours, r.address, "/1000", "")
		r.fetch(&theirs, peer, "/1000", "")
		r.fetch(&direct, api.LoopbackURL(r.runtime.Port), "/1000", "")
	}
	compare(b, &ours, &theirs)
	b.ReportMetric(ours.ms()-direct.ms(), "added-ms")
}

// BenchmarkRelayRecovery times from the end of an outage until the relay is serving, with no request to hurry it.
func BenchmarkRelayRecovery(b *testing.B) {
	const outage = 5 * time.Second
	for name, breakLink := range map[string]func(*relayed){
		"frozen": func(r *relayed) { r.link.Freeze(); time.Sleep(outage); r.link.Thaw() },
		"cut": func(r *relayed) {
			for began := time.Now(); time.Since(began) < outage; time.Sleep(10 * time.Millisecond) {
				r.link.Cut()
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRelayed(b, route{shaped: true, roundTrip: roundTrip}, serveBytes())
			var recoveries series
			for b.Loop() {
				breakLink(r)
				began := time.Now()
				r.Until("the forward is open", func() bool { return seat.Field(r.status(), "forwardOpen") == "true" })
				r.fetch(new(series), r.address, "/1", "")
				recoveries.times = append(recoveries.times, time.Since(began))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(recoveries.ms(), "ms")
			b.ReportMetric(float64(slices.Max(recoveries.times).Milliseconds()), "worst-ms")
		})
	}
}

// BenchmarkRelay500ConnectionsAgainstSSH answers none of them until all have reached the Runtime.
func BenchmarkRelay500ConnectionsAgainstSSH(b *testing.B) {
	const connections = 500
	var arrived atomic.Int64
	var release atomic.Pointer[chan struct{}]
	for name, way := range map[string]route{"forwarded": {}, "agent": {throughAgent: true}} {
		b.Run(name, func(b *testing.B) {
			r := newRelayed(b, way, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
				all := *release.Load()
				if arrived.Add(1)%connections == 0 {
					close(all)
				}
				select {
				case <-all:
				case <-request.Context().Done():
				}
			}))
			r.client.Timeout = time.Minute
			crowd := func(into *series, address string) {
				release.Store(new(make(chan struct{})))
				began := time.Now()
				var requests errgroup.Group
				for range connections {
					requests.Go(func() error { return r.try(address, "/", "") })
				}
				if err := requests.Wait(); err != nil {
					b.Fatal(err)
				}
				into.times = append(into.times, time.Since(began))
			}
			peer := r.sshForward(way)
			var ours, theirs series
			for b.Loop() {
				crowd(&ours, r.address)
				crowd(&theirs, peer)
			}
			compare(b, &ours, &theirs)
		})
	}
}

// BenchmarkRelay200SwitchesAndCuts compares the relay after them with one that has had two of each.
func BenchmarkRelay200SwitchesAndCuts(b *testing.B) {
	churn := func(rounds int) (descriptors, goroutines int) {
		r := newRelayed(b, route{shaped: true}, serveBytes())
		puppet.Start(b, r.Seat, puppet.Options{Home: r.Home + "/.openalice", Handler: serveBytes()})
		for range rounds {
			r.fetch(new(series), r.control, "/relay/v1/connect", `{"machine":"local","project":"default"}`)
			r.fetch(new(series), r.control, "/relay/v1/connect", `{"machine":"far","project":"default"}`)
			r.fetch(new(series), r.address, "/100000", "")
			r.link.Cut()
			r.Until("it serves again", func() bool { return r.try(r.address, "/100000", "") == nil })
		}
		r.fetch(new(series), r.control, "/relay/v1/disconnect", "{}")
		r.client.CloseIdleConnections()
		time.Sleep(time.Second)
		open, err := os.ReadDir(r.proc("fd"))
		if err != nil {
			b.Skip("this needs /proc")
		}
		_ = r.job.Process.Signal(syscall.SIGQUIT) // which lists every goroutine
		for stack := range strings.SplitSeq(r.job.Finish().Stderr, "\n\n") {
			if strings.Contains(stack, "\ncreated by ") && !strings.Contains(stack, "\ncreated by runtime.") {
				goroutines++
			}
		}
		return len(open), goroutines
	}
	for b.Loop() {
		descriptorsBefore, goroutinesBefore := churn(2)
		descriptors, goroutines := churn(200)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(goroutines), "goroutines")
		b.ReportMetric(float64(goroutines-goroutinesBefore), "more-goroutines")
		b.ReportMetric(float64(descriptors-descriptorsBefore), "more-descriptors")
	}
}

func BenchmarkRelayIdle(b *testing.B) {
	r := newRelayed(b, route{}, serveBytes())
	if _, err := os.Stat(r.proc("stat")); err != nil {
		b.Skip("this needs /proc")
	}
	// stat counts processor time in hundredths of a second, and memory in pages.
	field := func(index int) float64 {
		value, _ := strconv.ParseFloat(strings.Fields(r.Read(r.proc("stat")))[index], 64)
		return value
	}
	before := field(13) + field(14)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((field(13)+field(14)-before)/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(field(23)*float64(os.Getpagesize())/(1<<20), "MiB")
}

func (r *relayed) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", r.job.Process.Pid, name)
}

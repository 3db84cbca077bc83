package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/seat"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

const roundTrip = 50 * time.Millisecond

// farBox is a registered machine, far, behind a link with that round trip.
func farBox(b *testing.B, s *seat.Seat) *sshd.Machine {
	b.Helper()
	need.Program(b, "ssh")
	box := s.Machine(sshd.Options{OpenSSH: true})
	s.AddHost(box.HostBlock("far", box.Via(shape.Start(b, box.Address(), roundTrip).Port)...))
	s.Must("machine", "add", "far", "--label", "far", "--yes")
	return box
}

func BenchmarkColdRemoteStatusAgainstSSH(b *testing.B) {
	s := newSeat(b)
	farBox(b, s)
	var status, ssh series
	for b.Loop() {
		status.run(b, s, "alicectl", "--machine", "far", "status", "--json")
		ssh.run(b, s, "ssh", "-F", s.SSHConfig, "far", "true")
	}
	compare(b, &status, &ssh)
}

func BenchmarkFirstContactAgainstSSH(b *testing.B) {
	s := newSeat(b)
	box := farBox(b, s)
	var status, ssh series
	for b.Loop() {
		if err := os.RemoveAll(box.Home + "/.local"); err != nil {
			b.Fatal(err)
		}
		status.run(b, s, "alicectl", "--machine", "far", "status", "--json")
		ssh.run(b, s, "ssh", "-F", s.SSHConfig, "far", "true")
	}
	compare(b, &status, &ssh)
}

// fleet registers that many machines, a port each, in front of one sshd, and returns their links.
func fleet(b *testing.B, s *seat.Seat, size int) []*shape.Proxy {
	b.Helper()
	need.Program(b, "ssh")
	box := s.Machine(sshd.Options{OpenSSH: true, Config: []string{"MaxStartups 1000"}})
	s.Must("machine", "add", "box", "--label", "box", "--yes")
	var links []*shape.Proxy
	var entries, hosts []string
	for i := range size {
		link, alias := shape.Start(b, box.Address(), roundTrip), fmt.Sprintf("m%03d", i)
		s.AddHost(box.HostBlock(alias, box.Via(link.Port)...))
		links, hosts = append(links, link), append(hosts, alias)
		entries = append(entries, fmt.Sprintf(`%[1]q:{"displayName":%[1]q,"sshTarget":%[1]q}`, alias))
	}
	s.Write(s.Home+"/.config/openalice/machines.json", `{"schemaVersion":1,"machines":{`+strings.Join(entries, ",")+`}}`)
	s.Write(s.Home+"/hosts", strings.Join(hosts, "\n"))
	return links
}

func wantOnline(b *testing.B, s *seat.Seat, want int) {
	b.Helper()
	if listed := s.Must("machine", "inspect", "--json"); strings.Count(listed.Stdout, `"connection":"online"`) != want {
		b.Fatalf("want %d machines online: %+v", want, listed)
	}
}

func BenchmarkInspect100AgainstXargs(b *testing.B) {
	s := newSeat(b)
	fleet(b, s, 100)
	wantOnline(b, s, 100)
	var inspect, xargs series
	for b.Loop() {
		inspect.run(b, s, "alicectl", "machine", "inspect", "--json")
		xargs.run(b, s, "sh", "-c", `xargs -P32 -I HOST ssh -F "$ALICECTL_SSH_CONFIG" HOST true <hosts`)
	}
	compare(b, &inspect, &xargs)
	b.ReportMetric(inspect.peakMiB, "MiB")
}

func BenchmarkInspect100WithTenDead(b *testing.B) {
	s := newSeat(b)
	for i, link := range fleet(b, s, 100) {
		if i%10 == 0 {
			link.Freeze()
		}
	}
	wantOnline(b, s, 90)
	var inspect series
	for b.Loop() {
		inspect.run(b, s, "alicectl", "machine", "inspect", "--json")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(inspect.ms(), "ms")
}

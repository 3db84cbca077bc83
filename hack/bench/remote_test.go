package bench

import (
	"fmt"
	"os"
	"strings"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const roundTrip = 50 * time.Millisecond

// farBox is a registered machine, far, with its projects, behind a link with that round trip.
func (t trial) farBox(s *testuser.User) (*sshd.Machine, *shape.Proxy) {
	t.Helper()
	need.Program(t, "ssh")
	box := s.Machine(sshd.Options{OpenSSH: true})
	s.Must("machine", "add", box.Alias, "--label", "near", "--yes")
	t.createProjects(s, "--machine", "near")
	link := shape.Start(t, box.Address(), roundTrip)
	s.AddHost(box.HostBlock("far", box.Via(link.Port)...))
	s.Must("machine", "add", "far", "--label", "far", "--yes")
	return box, link
}

func remoteStatus(t trial) {
	s := t.newSeat()
	box, _ := t.farBox(s)
	var first, cold, ssh, quickSSH series
	for range 9 {
		if err := os.RemoveAll(box.Home + "/.local/share/alicectl"); err != nil {
			t.Fatal(err)
		}
		t.run(&first, s, "alicectl", "--machine", "far", "status", "--json")
		t.run(&cold, s, "alicectl", "--machine", "far", "status", "--json")
		t.run(&ssh, s, "ssh", "-F", s.SSHConfig, "far", "true")
		t.run(&quickSSH, s, "ssh", "-F", s.SSHConfig, "-o", "KexAlgorithms=curve25519-sha256", "far", "true")
	}
	t.versus(t.sized("remote `status`, %d projects, 50 ms", usualProjects), &cold, "`ssh true`", &ssh, new(1.1))
	t.versus(t.sized("remote `status`, %d projects, 50 ms", usualProjects), &cold, "the same with curve25519", &quickSSH, nil)
	t.versus(t.sized("the same at first contact, %d projects", usualProjects), &first, "`ssh true`", &ssh, new(3.0))
}

func keptStatus(t trial) {
	s := t.newSeat()
	t.farBox(s)
	s.Must("--keep", "10m", "--machine", "far", "up")
	// The socket is named only here, or alicectl would use this master too.
	through := []string{"-F", s.SSHConfig, "-S", s.Dir + "/master", "far"}
	s.StartCommand(s.Command("ssh", append([]string{"-M", "-N"}, through...)...))
	s.Until("the master is up", func() bool { return s.Command("ssh", append([]string{"-O", "check"}, through...)...).Run() == nil })
	var kept, ssh series
	for range 41 {
		t.run(&kept, s, "alicectl", "--machine", "far", "status", "--json")
		t.run(&ssh, s, "ssh", append(through, "true")...)
	}
	what := t.sized("`status` on a kept link, %d projects, 50 ms", usualProjects)
	t.versus(what, &kept, "a round trip", &series{roundTrip}, new(1.5))
	t.versus(what, &kept, "`ssh true` by a ControlMaster", &ssh, new(1.0))
}

// frozenLink has no larger size.
func frozenLink(t trial) {
	if !t.isUsual() {
		return
	}
	s := t.newSeat()
	_, link := t.farBox(s)
	job := s.Start("--machine", "far", "run")
	job.Await("http://")
	var noticed series
	link.Freeze()
	noticed.time(func() { job.Await("was lost") })
	t.within("noticing a frozen link", noticed.median(), 15_000)
}

// register replaces the seat's machines with one for each SSH alias.
func register(s *testuser.User, aliases []string) {
	var entries []string
	for _, alias := range aliases {
		entries = append(entries, fmt.Sprintf(`%[1]q:{"displayName":%[1]q,"sshTarget":%[1]q}`, alias))
	}
	s.Write(s.Home+"/.config/openalice/machines.json", `{"schemaVersion":1,"machines":{`+strings.Join(entries, ",")+`}}`)
}

// fleet registers that many machines, a port each, in front of one sshd, and returns their links.
func (t trial) fleet(s *testuser.User, size int) []*shape.Proxy {
	t.Helper()
	need.Program(t, "ssh")
	box := s.Machine(sshd.Options{OpenSSH: true, Config: []string{"MaxStartups 1000"}})
	s.Must("machine", "add", "box", "--label", "box", "--yes")
	var links []*shape.Proxy
	var hosts, blocks []string
	for i := range size {
		link, alias := shape.Start(t, box.Address(), roundTrip), fmt.Sprintf("m%04d", i)
		links, hosts, blocks = append(links, link), append(hosts, alias), append(blocks, fmt.Sprintf("Host %s\n  Port %d\n", alias, link.Port))
	}
	s.AddHost(strings.Join(blocks, "") + box.HostBlock("m*", box.Via(links[0].Port)...))
	register(s, hosts)
	s.Write(s.Home+"/hosts", strings.Join(hosts, "\n"))
	return links
}

func fleetInspection(t trial) {
	// deadline is what one machine has: 10 s, and the 2 s that a status may wait.
	const usualSize, deadline = 100, 12 * time.Second
	s := t.newSeat()
	links := t.fleet(s, usualSize*t.scale)
	inspect := func(into *series, online int) figure {
		memory := t.weigh(into, s, "sh", "-c", "exec alicectl machine inspect --json >inspected")
		if found := strings.Count(s.Read(s.Home+"/inspected"), `"connection":"online"`); found != online {
			t.Fatalf("%d machines were online, want %d", found, online)
		}
		return memory
	}
	var healthy, xargs, ailing series
	var memory figure
	for range t.rounds(3, 1) {
		memory = mib(max(memory.value, inspect(&healthy, len(links)).value))
		t.run(&xargs, s, "sh", "-c", `xargs -P32 -I HOST ssh -F "$ALICECTL_SSH_CONFIG" HOST true <hosts`)
	}
	what := t.sized("`machine inspect`, %d machines, 50 ms", usualSize)
	t.versus(what, &healthy, "`xargs -P32 ssh true`", &xargs, new(0.7))
	t.within(what+": memory", memory, 100)

	for i := 0; i < len(links); i += 10 {
		links[i].Freeze()
	}
	inspect(&ailing, len(links)*9/10)
	added := figure{ailing.median().value - healthy.median().value, "ms"}
	t.note(row{what: t.sized("time added by %d dead among them", usualSize/10), ours: added, peer: "one deadline", theirs: milliseconds(deadline), most: new(1.0)})
}

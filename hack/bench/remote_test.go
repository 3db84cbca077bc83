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

// distantServer is a registered machine, far, with its projects, behind a link with that round trip.
func (t trial) distantServer(u *testuser.User) (*sshd.Server, *shape.Proxy) {
	t.Helper()
	need.Program(t, "ssh")
	box := u.Machine(sshd.Options{OpenSSH: true})
	u.Must("machine", "add", box.Alias, "--label", "near", "--yes")
	t.createProjects(u, "--machine", "near")
	link := shape.Start(t, box.Address(), roundTrip)
	u.AddHost(box.HostBlock("far", box.Via(link.Port)...))
	u.Must("machine", "add", "far", "--label", "far", "--yes")
	return box, link
}

func remoteStatus(t trial) {
	u := t.newUser()
	box, _ := t.distantServer(u)
	var first, cold, ssh, quickSSH series
	for range 9 {
		if err := os.RemoveAll(box.Home + "/.local/share/alicectl"); err != nil {
			t.Fatal(err)
		}
		t.run(&first, u, "alicectl", "--machine", "far", "status", "--project", "p0", "--json")
		t.run(&cold, u, "alicectl", "--machine", "far", "status", "--project", "p0", "--json")
		t.run(&ssh, u, "ssh", "-F", u.SSHConfig, "far", "true")
		t.run(&quickSSH, u, "ssh", "-F", u.SSHConfig, "-o", "KexAlgorithms=curve25519-sha256", "far", "true")
	}
	t.versus(t.sized("remote `status`, %d projects, 50 ms", usualProjects), &cold, "`ssh true`", &ssh, new(1.1))
	t.versus(t.sized("remote `status`, %d projects, 50 ms", usualProjects), &cold, "the same with curve25519", &quickSSH, nil)
	t.versus(t.sized("the same at first contact, %d projects", usualProjects), &first, "`ssh true`", &ssh, new(3.0))
}

func keptStatus(t trial) {
	u := t.newUser()
	t.distantServer(u)
	u.Must("--keep", "10m", "--machine", "far", "up")
	// The socket is named only here, or alicectl would use this master too.
	through := []string{"-F", u.SSHConfig, "-S", u.Dir + "/master", "far"}
	u.StartCommand(u.Command("ssh", append([]string{"-M", "-N"}, through...)...))
	u.Until("the master is up", func() bool { return u.Command("ssh", append([]string{"-O", "check"}, through...)...).Run() == nil })
	var kept, ssh series
	for range 41 {
		t.run(&kept, u, "alicectl", "--machine", "far", "status", "--json")
		t.run(&ssh, u, "ssh", append(through, "true")...)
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
	u := t.newUser()
	_, link := t.distantServer(u)
	job := u.Start("--machine", "far", "run")
	job.Await("http://")
	var noticed series
	link.Freeze()
	noticed.time(func() { job.Await("was lost") })
	t.within("noticing a frozen link", noticed.median(), 15_000)
}

// fleet registers that many machines, a port each, in front of one sshd, and returns their links.
func (t trial) fleet(u *testuser.User, size int) []*shape.Proxy {
	t.Helper()
	need.Program(t, "ssh")
	server := startFleetServer(u, sshd.Options{OpenSSH: true, Config: []string{"MaxStartups 1000"}})
	var links []*shape.Proxy
	var hosts, blocks []string
	for i := range size {
		link, alias := shape.Start(t, server.Address(), roundTrip), fmt.Sprintf("m%04d", i)
		links = append(links, link)
		hosts = append(hosts, alias)
		blocks = append(blocks, server.addMachine(t, alias, link.Port))
	}
	server.register(u, hosts, blocks)
	u.Write(u.Home+"/hosts", strings.Join(hosts, "\n"))
	return links
}

func fleetInspection(t trial) {
	// deadline is what one machine has: 10 s, and the 2 s that a status may wait.
	const usualSize, deadline = 100, 12 * time.Second
	u := t.newUser()
	links := t.fleet(u, usualSize*t.scale)
	inspect := func(into *series, online int) figure {
		memory := t.peakMemory(into, u, "sh", "-c", "exec alicectl machine inspect --json >inspected")
		if found := strings.Count(u.Read(u.Home+"/inspected"), `"connection":"online"`); found != online {
			t.Fatalf("%d machines were online, want %d", found, online)
		}
		return memory
	}
	var healthy, xargs, withDead series
	var memory figure
	for range t.rounds(3, 1) {
		memory = mib(max(memory.value, inspect(&healthy, len(links)).value))
		t.run(&xargs, u, "sh", "-c", `xargs -P32 -I HOST ssh -F "$ALICECTL_SSH_CONFIG" HOST true <hosts`)
	}
	what := t.sized("`machine inspect`, %d machines, 50 ms", usualSize)
	t.versus(what, &healthy, "`xargs -P32 ssh true`", &xargs, new(0.7))
	t.within(what+": memory", memory, 100)

	if !t.isUsual() { // two runs of a minute differ by more than a deadline
		return
	}
	for i := 0; i < len(links); i += 10 {
		links[i].Freeze()
	}
	inspect(&withDead, len(links)*9/10)
	added := figure{withDead.median().value - healthy.median().value, "ms"}
	t.note(row{
		what: t.sized("time added by %d dead among them", usualSize/10), ours: added, peer: "one deadline",
		theirs: milliseconds(deadline), most: new(1.0),
	})
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/testenv/faketb"
	"alicectl/testenv/isolation"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// The two origins. Both use every machine, and the first has projects of its own too.
const (
	firstOrigin  = "ada"
	secondOrigin = "bob"
)

func origins() []string { return []string{firstOrigin, secondOrigin} }

const (
	maxMachines = 16
	roundTrip   = 2 * time.Millisecond
	// channelVariable names, in the environment of all that a login starts, the channel that it came by.
	channelVariable = "ALICECTL_SOAK_DOOR"
)

// channel is one set of logins to every machine, with its own server and link. What is meant to
// outlast a command has a channel of its own, so that it cannot hide an agent that is left over.
type channel string

const (
	commandChannel channel = "command"
	keptChannel    channel = "kept"
	relayChannel   channel = "relay"
)

func channels() []channel { return []channel{commandChannel, keptChannel, relayChannel} }

// endpoint is a channel of one machine.
type endpoint struct {
	site    string
	channel channel
}

// route is how an endpoint is reached.
type route struct {
	server *sshd.Server
	link   *shape.Proxy
}

// world is the origins and the machines. Each is a site: an account's home, with a Supervisor root in it.
type world struct {
	*testuser.User
	host    *faketb.TB
	remotes []string
	routes  map[endpoint]route
	// hasDisks says that each site is a disk of its own, which can be made to fail.
	hasDisks bool
}

func newWorld(host *faketb.TB, programs string, machines int, disks bool) *world {
	programs, err := filepath.Abs(programs)
	host.Must(err)
	w := &world{User: testuser.New(host, testuser.Programs(programs)), host: host, routes: map[endpoint]route{}, hasDisks: disks}
	for i := range machines {
		w.remotes = append(w.remotes, fmt.Sprint("box", i+1))
	}
	for _, site := range w.sites() {
		host.Must(os.Mkdir(w.dir(site), 0o700))
		if disks {
			host.Must(w.disk(site).Mount())
			host.Cleanup(func() { host.Must(w.disk(site).Unmount()) })
		}
	}
	for _, channel := range channels() {
		var config string
		for i, name := range w.remotes {
			// One machine has OpenSSH's server, whose logins take several times as long.
			server := w.Machine(sshd.Options{
				Alias: name, Home: w.dir(name), Embedded: i > 0, Env: []string{channelVariable + "=" + string(channel)},
			})
			link := shape.Start(host, server.Address(), roundTrip)
			w.routes[endpoint{name, channel}] = route{server, link}
			config += server.HostBlock(name, server.Via(link.Port)...)
		}
		w.Write(w.sshConfig(channel), config)
	}
	for _, origin := range origins() {
		for _, name := range w.remotes {
			if out, err := w.command(origin, commandChannel, "machine", "add", name, "--label", name, "--yes").CombinedOutput(); err != nil {
				host.Fatalf("adding %s: %v\n%s", name, err, out)
			}
		}
	}
	return w
}

func (w *world) sites() []string { return append([]string{secondOrigin}, w.projectSites()...) }

func (w *world) projectSites() []string { return append([]string{firstOrigin}, w.remotes...) }

func (w *world) dir(site string) string { return filepath.Join(w.Dir, site) }

// disk leaves room for the agent, and for the 64 MiB that a transfer wants free.
func (w *world) disk(site string) isolation.Disk {
	return isolation.Disk{Dir: w.dir(site), Limits: "size=128m,nr_inodes=32k"}
}

func (w *world) supervisorFile(site, name string) string {
	return filepath.Join(w.dir(site), ".config", "openalice", name)
}

func (w *world) journalFile(site string) string {
	return w.supervisorFile(site, "alicectl/journal.jsonl")
}

func (w *world) homesDir(site string) string { return filepath.Join(w.dir(site), "homes") }

func (w *world) home(p project) string { return filepath.Join(w.homesDir(p.site), p.key) }

func (w *world) sshConfig(d channel) string { return filepath.Join(w.Dir, string(d)+".ssh_config") }

// command is alicectl as an origin runs it.
func (w *world) command(origin string, d channel, args ...string) *exec.Cmd {
	cmd := w.Command("alicectl", args...)
	cmd.Env = w.Env.With("HOME", w.dir(origin)).With("USER", origin).With("ALICECTL_SSH_CONFIG", w.sshConfig(d)).With("ALICECTL_KEEP", "0")
	if d == keptChannel {
		cmd.Env = append(cmd.Env, "ALICECTL_KEEP=1h")
	}
	return cmd
}

// project is a key on a site. Its home is named after the key, and no key is used twice.
type project struct{ site, key string }

func (p project) String() string { return p.site + "/" + p.key }

// machine is the site as an origin names it.
func (p project) machine() string {
	if p.site == firstOrigin {
		return api.LocalMachine
	}
	return p.site
}

func (p project) pair() string { return p.machine() + "/" + p.key }

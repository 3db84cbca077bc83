package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// The shape of a home in real use: 96% of its files are under 64 KiB.
const (
	treeFiles = 10_702
	treeBytes = 212 << 20
)

// writeTree makes that many files, and bytes in proportion. Half of each file is noise, and half is words.
func writeTree(u *testuser.User, dir string, files int) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	vocabulary := strings.Fields("the price of NVDA rose fell after earnings order filled limit market position risk review 2026 0.25 1,024")
	var prose []byte
	for len(prose) < 4<<20 {
		prose = append(append(prose, vocabulary[random.IntN(len(vocabulary))]...), ' ')
	}
	const largeFiles = treeFiles * 4 / 100
	small, large := treeBytes/4/(treeFiles-largeFiles), treeBytes*3/4/largeFiles
	for i := range files {
		size := 1 + random.IntN(2*small)
		if i%(treeFiles/largeFiles) == 0 {
			size = large/2 + random.IntN(large)
		}
		content := make([]byte, size)
		_, _ = source.Read(content[:size/2])
		copy(content[size/2:], prose[random.IntN(len(prose)-size):])
		u.Write(fmt.Sprintf("%s/data/research/%02d/%03d/note-%d.md", dir, i/2000, i/40, i), string(content))
	}
}

// watchAgents samples the memory of the remote agents together, until it is asked for the peak.
func watchAgents(u *testuser.User) (peakMiB func() float64) {
	var peak float64
	var sampler sync.WaitGroup
	stop := make(chan struct{})
	sampler.Go(func() {
		for {
			var total float64
			for _, p := range u.Processes() {
				if slices.Contains(p.Args(), api.RoleFlag) {
					kib, _ := numberIn(procFile(p.PID, "status"), "VmHWM:") // it may have just ended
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

func transferFar(t trial)  { t.transfer(roundTrip, 0.8) }
func transferNear(t trial) { t.transfer(0, 2) }

func (t trial) transfer(roundTrip time.Duration, most float64) {
	need.Program(t, "rsync")
	need.Program(t, "ssh")
	u := t.newUser()
	box := u.Machine(sshd.Options{OpenSSH: true})
	host := box.Alias
	if roundTrip > 0 {
		host = "far"
		u.AddHost(box.HostBlock(host, box.Via(shape.Start(t, box.Address(), roundTrip).Port)...))
	}
	u.Must("machine", "add", host, "--label", host, "--yes")
	writeTree(u, u.Home+"/.openalice", treeFiles*t.scale)
	transferTo := func(key string) []string {
		return []string{
			"project", "transfer", "--yes", "--from", "default", "--to-machine", host, "--to-project", key, "--to-home", box.Home + "/" + key,
		}
	}
	// Memory has a run of its own, since sampling it takes processor time that rsync would not be charged.
	peak := watchAgents(u)
	origin := t.peakMemory(new(series), u, "alicectl", transferTo("sampled")...).value
	agents := peak()
	var ours, rsync series
	for round := range t.rounds(5, 1) {
		key := fmt.Sprint("copy", round)
		unix.Sync() //nolint:errcheck,nolintlint // neither should pay for what the other left unwritten
		t.run(&ours, u, "alicectl", transferTo(key)...)
		t.run(&rsync, u, "rsync", "-az", "-e", "ssh -F "+u.SSHConfig, ".openalice/", host+":"+box.Home+"/rsync-"+key)
	}
	if agents == 0 {
		t.Fatal("no agent was seen")
	}
	what := func(scale int) string {
		return fmt.Sprintf("transfer of %d files, %d ms", treeFiles*scale, roundTrip.Milliseconds())
	}
	t.atAnySize().versus(what(t.scale), &ours, "`rsync -az`", &rsync, &most)
	t.within(what(t.scale)+": memory here", mib(origin), 150)
	t.within(what(t.scale)+": memory there", mib(agents), 150)
	t.growth(what(t.scale), what(1), 10)
}

// moveDowntime is from the last answer of the old Runtime to the first of the new, beside the same for a restart.
// The project moves back and forth, so that each round but the first also replaces its retired ancestor.
func moveDowntime(t trial) {
	need.Program(t, "ssh")
	u := t.newUser()
	box := u.Machine(sshd.Options{OpenSSH: true})
	u.AddHost(box.HostBlock("far", box.Via(shape.Start(t, box.Address(), roundTrip).Port)...))
	u.Must("machine", "add", "far", "--label", "far", "--yes")
	u.Trader(1)
	writeTree(u, u.Home+"/.openalice", treeFiles*t.scale)
	type place struct{ machine, key, home, port string }
	from, to := place{"local", "default", u.Home + "/.openalice", u.FreePort()}, place{"far", "lab", box.Home + "/lab", u.FreePort()}
	u.Must("config", "set", "port", from.port)
	u.Must("--machine", "far", "config", "set", "--defaults", "port", to.port)
	u.Must("up")
	var moves, restarts series
	for range t.rounds(4, 2) {
		unix.Sync() //nolint:errcheck,nolintlint // the move should not pay for the writing of the tree
		t.outage(&restarts, from.port, from.port, func() { u.Must("restart", "--machine", from.machine, "--project", from.key) })
		t.outage(&moves, from.port, to.port, func() {
			u.Must("project", "transfer", "--yes", "--stop-source", "--start", "--from", from.machine+"/"+from.key,
				"--to-machine", to.machine, "--to-project", to.key, "--to-home", to.home)
		})
		from, to = to, from
	}
	what := fmt.Sprintf("downtime of a move of %d files, %d ms", treeFiles*t.scale, roundTrip.Milliseconds())
	most := 3000.0
	if !t.isUsual() {
		most = 10_000
	}
	t.atAnySize().within(what+", beyond a restart's", figure{moves.median().value - restarts.median().value, "ms"}, most)
}

// outage times how long neither port answers, while change runs.
func (t trial) outage(into *series, before, after string, change func()) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answers := func(port string) bool { return probe.Alice(ctx, "http://127.0.0.1:"+port) == nil }
	var watcher sync.WaitGroup
	watcher.Go(func() {
		const interval = 10 * time.Millisecond
		for answers(before) && probe.Pause(ctx, interval) == nil {
			continue
		}
		into.time(func() {
			for !answers(after) && probe.Pause(ctx, interval) == nil {
				continue
			}
		})
	})
	change()
	defer time.AfterFunc(10*time.Second, cancel).Stop() // a change that has stopped nothing would be waited for in vain
	watcher.Wait()
	if ctx.Err() != nil {
		t.Fatal("no outage was seen to end")
	}
}

package bench

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/testuser"
)

const sshForward = "`ssh -L`"

func (r route) String() string {
	if r.throughAgent {
		return "through the agent"
	}
	return "forwarded"
}

func relayBulk(t trial) {
	const usualMiB = 32
	size := usualMiB * t.scale << 20
	for _, way := range []route{
		{}, {throughAgent: true}, {shaped: true, roundTrip: roundTrip},
		{shaped: true, roundTrip: roundTrip, throughAgent: true},
	} {
		rounds, most := t.rounds(21, 3), 1.0
		if way.shaped {
			rounds, most = t.rounds(3, 1), 1.1
		}
		t.part(fmt.Sprint(way.roundTrip, " ", way), func(t trial) {
			r := t.newRelayed(way, serveBytes())
			peer := r.sshForward(way)
			for _, move := range []struct {
				direction, path, body string
				asPage                bool
			}{
				{direction: "down", path: "/" + strconv.Itoa(size)},
				{direction: "down to a page", path: "/" + strconv.Itoa(size), asPage: true},
				{direction: "up", path: "/0", body: strings.Repeat("x", size)},
			} {
				r.asPage = move.asPage
				var ours, theirs series
				for range rounds {
					r.fetch(&ours, r.address, move.path, move.body)
					r.fetch(&theirs, peer, move.path, move.body)
				}
				t.versus(fmt.Sprintf("relay, %d MiB %s, %s, %d ms", size>>20, move.direction, way, way.roundTrip.Milliseconds()),
					&ours, sshForward, &theirs, &most)
			}
		})
	}
}

func relayRequest(t trial) {
	r := t.newRelayed(route{}, serveBytes())
	peer, path := r.sshForward(route{}), t.sized("/%d", 1000)
	var ours, theirs, direct series
	for range 2000 {
		r.fetch(&ours, r.address, path, "")
		r.fetch(&theirs, peer, path, "")
		r.fetch(&direct, api.LoopbackURL(r.webPort), path, "")
	}
	what := t.sized("relay, a request for %d kB", 1)
	t.versus(what, &ours, sshForward, &theirs, nil)
	t.within(what+": time added", figure{ours.median().value - direct.median().value, "ms"}, 1)
}

// relayRecovery times from the end of an outage until the relay is serving, with no request to hurry it.
func relayRecovery(t trial) {
	const usualSeconds = 3
	outage := time.Duration(usualSeconds*t.scale) * time.Second
	r := t.newRelayed(route{shaped: true, roundTrip: roundTrip}, serveBytes())
	freeze := func() { r.link.Freeze(); time.Sleep(outage); r.link.Thaw() }
	cut := func() {
		for began := time.Now(); time.Since(began) < outage; time.Sleep(10 * time.Millisecond) {
			r.link.Cut()
		}
	}
	var recoveries series
	for range t.rounds(3, 1) {
		for _, breakLink := range []func(){freeze, cut} {
			breakLink()
			recoveries.time(func() {
				r.Until("the forward is open", func() bool { return testuser.Field(r.status(), "forwardOpen") == "true" })
				r.fetch(new(series), r.address, "/1", "")
			})
		}
	}
	t.within(t.sized("relay, serving again after %d s frozen or cut: worst", usualSeconds), recoveries.percentile(100), 3000)
}

// relayCrowd answers no request until all have reached the Runtime.
func relayCrowd(t trial) {
	connections := min(500*t.scale, 1000) // the relay refuses more than 1,024
	for _, way := range []route{{}, {throughAgent: true}} {
		t.part(way.String(), func(t trial) {
			var arrived atomic.Int64
			var release atomic.Pointer[chan struct{}]
			r := t.newRelayed(way, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
				all := *release.Load()
				if arrived.Add(1)%int64(connections) == 0 {
					close(all)
				}
				select {
				case <-all:
				case <-request.Context().Done():
				}
			}))
			r.client.Timeout = time.Minute
			crowd := func(into *series, address string) (err error) {
				release.Store(new(make(chan struct{})))
				arrived.Store(0)
				into.time(func() {
					var requests errgroup.Group
					for range connections {
						requests.Go(func() error { return r.try(address, "/", "") })
					}
					err = requests.Wait()
				})
				return err
			}
			peer := r.sshForward(way)
			what := fmt.Sprintf("relay, %d connections at once, %s", connections, way)
			var ours, theirs series
			for range t.rounds(3, 1) {
				err := crowd(&ours, r.address)
				if err == nil {
					err = crowd(&theirs, peer)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			t.versus(what, &ours, sshForward, &theirs, nil)
		})
	}
}

// relayChurn compares the relay after many switches and cuts with one that has had two of each. Both are still connected.
func relayChurn(t trial) {
	const usualRounds = 200
	churn := func(rounds int) (descriptors, goroutines int) {
		r := t.newRelayed(route{shaped: true}, serveBytes())
		fakeruntime.Start(t, r.User, fakeruntime.Options{Home: r.Home + "/.openalice", Handler: serveBytes()})
		for range rounds {
			r.fetch(new(series), r.control, "/relay/v1/connect", `{"machine":"local","project":"default"}`)
			r.fetch(new(series), r.control, "/relay/v1/connect", `{"machine":"far","project":"default"}`)
			r.fetch(new(series), r.address, "/100000", "")
			r.link.Cut()
			r.Until("it serves again", func() bool { return r.try(r.address, "/100000", "") == nil })
		}
		r.client.CloseIdleConnections()
		time.Sleep(time.Second)
		open, err := os.ReadDir(procFile(r.job.Process.Pid, "fd"))
		if err != nil {
			t.Fatal(err)
		}
		_ = r.job.Process.Signal(syscall.SIGQUIT) // which lists every goroutine
		for stack := range strings.SplitSeq(r.job.Finish().Stderr, "\n\n") {
			if strings.Contains(stack, "\ncreated by ") && !strings.Contains(stack, "\ncreated by runtime.") {
				goroutines++
			}
		}
		if goroutines == 0 {
			t.Fatal("the relay did not list its goroutines")
		}
		return len(open), goroutines
	}
	descriptorsBefore, goroutinesBefore := churn(2)
	descriptors, goroutines := churn(usualRounds * t.scale)
	what := t.sized("relay, %d switches and cuts", usualRounds)
	t.within(what+": more goroutines", figure{value: float64(goroutines - goroutinesBefore)}, 0)
	t.within(what+": more descriptors", figure{value: float64(descriptors - descriptorsBefore)}, 0)
}

// relayIdle has no larger size.
func relayIdle(t trial) {
	if !t.isUsual() {
		return
	}
	pid := t.newRelayed(route{}, serveBytes()).job.Process.Pid
	t.within("relay, idle: share of a core", t.load(pid, func() { time.Sleep(idleTime) }), 1)
	t.within("relay, idle: memory", t.peak(pid), 30)
}

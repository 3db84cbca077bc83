package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// relayed is a Runtime on a machine behind OpenSSH's sshd, with the real relay attached to it.
type relayed struct {
	*testuser.User
	t   trial
	box *sshd.Server
	// link is nil unless the route is shaped.
	link   *shape.Proxy
	job    *testuser.Job
	client *http.Client
	// address is the target's, and control the relay's.
	address, control, token string
	// machineEnv is added to the environment of the machine's logins.
	machineEnv []string
	// webPort is the Runtime's, on its machine.
	webPort int
	// asPage makes each request look like a page's own, which the relay may compress.
	asPage bool
}

// route is the way to the machine.
type route struct {
	shaped    bool
	roundTrip time.Duration
	// bitsPerSecond limits a shaped route, or is zero.
	bitsPerSecond int
	// throughAgent has the server forbid our forwarding, so that the agent's streams carry it.
	throughAgent bool
}

// serveBytes answers /N with that many bytes of noise, and takes any upload.
func serveBytes() http.HandlerFunc {
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		size, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for ; size > 0; size -= len(block) {
			_, _ = w.Write(block[:min(size, len(block))])
		}
	}
}

func (t trial) newRelayed(way route, handler http.Handler) *relayed {
	t.Helper()
	r := &relayed{User: t.newUser(), t: t, client: &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
		},
	}}}
	t.Cleanup(r.client.CloseIdleConnections)
	r.box, r.link = r.machine("far", way)
	r.webPort = fakeruntime.Start(t, r.User, fakeruntime.Options{Home: r.box.Home + "/.openalice", Handler: handler}).Port
	r.Must("machine", "add", "far", "--label", "far", "--yes")
	r.startRelay()
	return r
}

func (r *relayed) startRelay() {
	r.job = r.Start("relay", "--machine", "far", "--no-open", "--json")
	r.job.Await("targetUrl")
	started := r.job.SoFar()
	r.address, r.control = started.Field("result.status.targetUrl"), started.Field("result.url")
	r.token = testuser.Field(r.Read(started.Field("result.tokenFile")), "token")
}

func (r *relayed) machine(alias string, way route) (*sshd.Server, *shape.Proxy) {
	box := r.Machine(sshd.Options{Alias: alias + "-direct", Env: r.machineEnv, OpenSSH: true, NoForwarding: way.throughAgent})
	if !way.shaped {
		r.AddHost(box.HostBlock(alias))
		return box, nil
	}
	link := shape.Start(r.t, box.Address(), way.roundTrip)
	link.Limit(way.bitsPerSecond)
	r.AddHost(box.HostBlock(alias, box.Via(link.Port)...))
	return box, link
}

// sshForward is the address of the same Runtime through `ssh -L`, over a link of the same length.
func (r *relayed) sshForward(way route) string {
	need.Program(r.t, "ssh")
	way.throughAgent = false
	r.machine("peer", way)
	port, _ := strconv.Atoi(r.FreePort())
	r.StartCommand(r.Command("ssh", "-F", r.SSHConfig, "-N", "-L", fmt.Sprintf("127.0.0.1:%d:127.0.0.1:%d", port, r.webPort), "peer"))
	r.Until("ssh forwards", func() bool { return probe.Alice(r.t.Context(), api.LoopbackURL(port)) == nil })
	return api.LoopbackURL(port)
}

// try makes a request, a POST if it has a body, and reads all of the answer.
func (r *relayed) try(base, path, body string) error {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, base+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Origin", base)
	if r.asPage {
		request.Header.Set("Sec-Fetch-Dest", "empty")
	}
	if base == r.control {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("%s: %s: %s", path, response.Status, why)
	}
	// io.Discard would read 8 KiB at a time, and make this the slowest part.
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, make([]byte, min(max(response.ContentLength, 512), 256<<10)))
	return err
}

// fetch times a request that must succeed.
func (r *relayed) fetch(into *series, base, path, body string) {
	r.t.Helper()
	into.time(func() {
		if err := r.try(base, path, body); err != nil {
			r.t.Fatal(err)
		}
	})
}

// status is the relay's status object, or "".
func (r *relayed) status() string {
	request, _ := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.control+"/relay/v1/status", nil) // the relay printed the address
	response, err := r.client.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

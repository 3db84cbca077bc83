package e2e

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"alicectl/testenv/testuser"
)

// impersonate answers on the default home's control socket with whatever reply
// makes of a request's id. It returns the number of stops that were asked for.
func (u user) impersonate(reply func(id string) string) *atomic.Int32 {
	u.t.Helper()
	u.Write(u.DefaultHome("state/.keep"), "")
	listener, err := new(net.ListenConfig).Listen(u.t.Context(), "unix", u.DefaultHome("state/guardian-control.sock"))
	if err != nil {
		u.t.Fatal(err)
	}
	var stops atomic.Int32
	var workers sync.WaitGroup
	u.t.Cleanup(func() { listener.Close(); workers.Wait() })
	workers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			workers.Go(func() {
				defer conn.Close()
				reader := bufio.NewReader(conn)
				request, _ := reader.ReadString('\n')
				if testuser.Field(request, "method") == "runtime.stop" {
					stops.Add(1)
				}
				fmt.Fprint(conn, reply(testuser.Field(request, "id")))
				_, _ = reader.ReadByte() // until the client hangs up
			})
		}
	})
	return &stops
}

func TestANewerGuardianIsReportedAndNeverStopped(t *testing.T) {
	u := newUser(t)
	stops := u.impersonate(func(id string) string {
		return `{"protocol":1,"id":"` + id + `","ok":true,"result":{"control":{"apiVersion":3,"minClientApiVersion":2},"state":"running",` +
			`"owner":{"surface":"cli-server","pid":1},"components":{"alice":"ready"},"capabilities":["runtime.stop"]}}` + "\n"
	})
	u.WantClass("incompatible")
	for _, line := range []string{"down", "down --force", "restart --force", "up --takeover"} {
		u.Fails(1, "EINCOMPATIBLE", words(line), "newer version")
	}
	u.Fails(1, "EOWNED", words("up"))
	u.doctor().finds("runtime.ownership", "fail", "incompatible")
	u.Equal("the stops asked for", fmt.Sprint(stops.Load()), "0")
}

func TestAControlSocketThatMisbehavesIsNeverRunningOrAbsent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ reply, wait, class, detail string }{
		"hangs":         {"", "1", "unhealthy", "does not answer"},
		"talks rubbish": {"\x00\xff<html>\n", "30", "unhealthy", "not a JSON object"},
		"floods":        {strings.Repeat("x", 2<<20), "30", "unhealthy", "over 1 MiB"},
		"is newer":      {`{"protocol":2}` + "\n", "30", "incompatible", "another control protocol"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.impersonate(func(string) string { return c.reply })
			status := u.Must("status", "--json", "--wait", c.wait)
			u.Equal("the class", status.Field("result.status.class"), c.class)
			u.Contains(status.Field("result.status.detail"), c.detail)
			u.Fails(1, "EOWNED", words("up"))
		})
	}
}

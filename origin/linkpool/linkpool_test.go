package linkpool

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
)

// methodNumber answers with the number of the agent that serves it. Given true, it reports a lost link instead.
const methodNumber api.Method[bool, int32] = "test.number"

func TestALinkIsReusedUntilItIsLostOrReleased(t *testing.T) {
	t.Parallel()
	var agents atomic.Int32
	pool := New(Options{Root: t.TempDir(), ServeLocal: func(pipe io.ReadWriteCloser) error {
		number := agents.Add(1)
		var server api.Server
		api.Handle(&server, methodNumber, func(_ context.Context, lose bool, _ api.Watcher) (int32, error) {
			if lose {
				return 0, fault.Errorf(fault.CodeLinkLost, "the link was lost")
			}
			return number, nil
		})
		return server.Serve(t.Context(), pipe)
	}})
	defer pool.Close()
	host := Host{Key: api.LocalMachine}
	ask := func(lose bool) (number int32, err error) {
		err = pool.Read(t.Context(), host, nil, func(agent *link.Link, _ api.Watcher) (err error) {
			number, err = api.Call(t.Context(), agent, methodNumber, lose, api.CallOptions{})
			return err
		})
		return number, err
	}
	wantAgent := func(when string, want int32) {
		t.Helper()
		if got, err := ask(false); got != want || err != nil {
			t.Fatalf("%s: agent %d answered (%v), want %d", when, got, err, want)
		}
	}

	wantAgent("at first", 1)
	host.NoUpload = true // nothing is uploaded to this machine, so the link is the same
	wantAgent("on the second request", 1)
	if _, err := ask(true); fault.CodeOf(err) != fault.CodeLinkLost {
		t.Fatalf("got %v, want a lost link", err)
	}
	wantAgent("after the link was lost", 2)
	pool.Release(host)
	wantAgent("after the link was released", 3)
}

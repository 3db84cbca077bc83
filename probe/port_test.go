package probe

import (
	"context"
	"errors"
	"net"
	"syscall"
	"testing"
)

// On macOS the bind succeeds although the port is held on 0.0.0.0. The holder here is on loopback, which answers the same.
func TestAHeldPortIsNotFreeWhereTheBindWouldSucceed(t *testing.T) {
	holder, err := Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	port := holder.Addr().(*net.TCPAddr).Port
	permissive := func(context.Context, string, string) (net.Listener, error) { return holder, nil }
	if _, err := listenOn(t.Context(), "darwin", Loopback4(), port, permissive); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("while it is held: %v", err)
	}
	holder.Close()
	if _, err := listenOn(t.Context(), "darwin", Loopback4(), port, permissive); err != nil {
		t.Errorf("once it is free: %v", err)
	}
}

package control

import (
	"context"
	"net"
	"path/filepath"
	"testing"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/testenv/scratch"
)

func TestASlowMachineDoesNotPassForAGuardian(t *testing.T) {
	endpoint := filepath.Join(scratch.SocketDir(t), "s")
	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	if err := RemoveDead(late, endpoint); err != nil {
		t.Errorf("with no socket: %v", err)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: endpoint, Net: "unix"})
	if err != nil {
		t.Fatal(err)
	}
	if err := RemoveDead(late, endpoint); fault.CodeOf(err) != fault.CodeOwned {
		t.Errorf("with a live socket: %v", err)
	}
	listener.SetUnlinkOnClose(false)
	listener.Close()
	if err := RemoveDead(late, endpoint); err != nil {
		t.Errorf("with a dead socket: %v", err)
	}
}

package origin

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"alicectl/agent"
	"alicectl/agent/api"
	"alicectl/probe/health"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

func TestFrozenMachinesHoldUpNoOther(t *testing.T) {
	box := sshd.Start(t, sshd.Options{})
	frozen := shape.Start(t, box.Address(), 0)
	frozen.Freeze()
	environ := []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}
	o, err := New(Options{
		Environ: environ, SSHConfig: box.ConfigFile, FleetLimit: 2 * time.Second,
		ServeLocal: func(pipe io.ReadWriteCloser) error {
			local, _ := agent.New(agent.Options{Environ: environ})
			return local.Serve(context.Background(), pipe)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	for _, label := range []string{"a", "b", "c"} {
		host, _ := o.Host(box.Alias, frozen.Port, "")
		host.Label = label
		if _, err := o.registry.AddMachine(t.Context(), host.MachineEntry, nil); err != nil {
			t.Fatal(err)
		}
	}
	machines, err := o.Fleet(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	slices.Reverse(machines) // this machine comes after the frozen ones

	var answeredFirst []string
	var dialledByFirstTimeout int
	readings, err := o.ReadFleet(t.Context(), machines, 0, func(readings []Reading) {
		for _, reading := range readings {
			if reading.Connection != health.Checking && !slices.Contains(answeredFirst, reading.Machine.Key) {
				if answeredFirst = append(answeredFirst, reading.Machine.Key); len(answeredFirst) == 2 {
					dialledByFirstTimeout = frozen.Accepted()
				}
			}
		}
	})
	if err != nil || answeredFirst[0] != api.LocalMachine || dialledByFirstTimeout != 3 {
		t.Fatalf("answered in the order %v, with %d dialled side by side: %v", answeredFirst, dialledByFirstTimeout, err)
	}
	for _, reading := range readings[:3] {
		if reading.Connection != health.Offline || reading.Issue.Message != reading.Machine.Label+" did not answer within 2s" {
			t.Errorf("%s is %s: %v", reading.Machine.Label, reading.Connection, reading.Issue)
		}
	}
}

package tunnel

import (
	"testing"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

func TestALostLinkSilencesOnlyEarlierReadingsOfItsMachine(t *testing.T) {
	now := time.Now()
	box := origin.Local()
	box.Key, box.Target = "box", "box"
	lost := State{Attachment: &Attachment{Target: origin.Target{Machine: box}, Issue: fault.Errorf(fault.CodeLinkLost, "lost"), Since: now}}
	for name, c := range map[string]struct {
		state   State
		machine origin.Machine
		readAt  time.Time
		want    health.State
	}{
		"nothing is selected": {State{}, box, now.Add(-time.Second), health.Online},
		"an earlier reading":  {lost, box, now.Add(-time.Second), health.Silent},
		"a later reading":     {lost, box, now.Add(time.Second), health.Online},
		"another machine":     {lost, origin.Local(), now.Add(-time.Second), health.Online},
	} {
		machine := fleet.Machine{Reading: origin.Reading{Machine: c.machine, Connection: health.Online}, ReadAt: c.readAt}
		if got := c.state.MachineState(machine, now); got != c.want {
			t.Errorf("%s: the machine is %s, want %s", name, got, c.want)
		}
	}
}

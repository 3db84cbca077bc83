package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// BenchmarkTargets runs each scenario at the usual size and at ten times it. A scenario
// repeats its own commands, so give -benchtime 1x.
func BenchmarkTargets(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		need.Missing(b, "Linux's /proc")
	}
	var results table
	for _, scenario := range []struct {
		name string
		run  func(trial)
	}{
		{"Local", localCommands}, {"OpenAlice", besideOpenAlice}, {"Logs", largeLog}, {"Home", largeHome},
		{"Remote", remoteStatus}, {"Kept", keptStatus}, {"Frozen", frozenLink}, {"Fleet", fleetInspection},
		{"ShellEcho", shellEcho},
		{"TradingStatus", tradingStatus}, {"Brake", brake},
		{"Mending", mending}, {"SupervisorIdle", supervisorIdle}, {"SupervisorLoaded", supervisorLoaded},
		{"RelayBulk", relayBulk}, {"RelayRequest", relayRequest}, {"RelayRecovery", relayRecovery},
		{"RelayCrowd", relayCrowd}, {"RelayChurn", relayChurn}, {"RelayIdle", relayIdle}, {"WebUI", webUI},
		{"WorkbenchStart", workbenchStart}, {"WorkbenchKey", workbenchKey}, {"WorkbenchIdle", workbenchIdle},
		{"TransferFar", transferFar}, {"TransferNear", transferNear}, {"Backup", backup}, {"Restic", resticRepeat},
		{"InstallFar", installFar},
		{"DeployFar", deployFar},
		{"MoveDowntime", moveDowntime},
		{"Update", updateInterruption},
	} {
		b.Run(scenario.name, func(b *testing.B) {
			for _, scale := range []int{1, 10} {
				b.Run(fmt.Sprint(scale, "x"), func(b *testing.B) { scenario.run(trial{B: b, scale: scale, results: &results}) })
			}
		})
	}
	fmt.Print(results.String())
}

// trial is one scenario at one size.
type trial struct {
	*testing.B
	scale   int
	results *table
	// targetsHoldAtAnySize is false for most targets, which are set for the usual size.
	targetsHoldAtAnySize bool
}

// atAnySize is the same trial, for a target that the larger size must meet too.
func (t trial) atAnySize() trial {
	t.targetsHoldAtAnySize = true
	return t
}

func (t trial) isUsual() bool { return t.scale == 1 }

// rounds chooses how often to repeat at the usual size, and at ten times it.
func (t trial) rounds(usual, large int) int {
	if t.isUsual() {
		return usual
	}
	return large
}

// part is a share of a trial whose servers and files are gone before the next begins.
func (t trial) part(name string, run func(trial)) {
	t.Run(name, func(b *testing.B) { run(trial{B: b, scale: t.scale, results: t.results}) })
}

// newUser uses the programs in bin, which are built as users get them.
func (t trial) newUser() *testuser.User {
	t.Helper()
	bin, err := filepath.Abs("../../bin")
	if err == nil {
		_, err = os.Stat(filepath.Join(bin, "alice-agent"))
	}
	if err != nil {
		t.Fatalf("run make build first: %v", err)
	}
	return testuser.New(t, testuser.Programs(bin))
}

package fleet

import (
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/probe/health"
)

type reportStep struct {
	reading origin.Reading
	want    string
}

func checkReports(t *testing.T, steps []reportStep) {
	t.Helper()
	snapshot, told := Snapshot{}, reporter{}
	for _, key := range []string{"a", "b"} {
		snapshot.Machines = append(snapshot.Machines, Machine{Reading: as(key, "", origin.Reading{Connection: health.Checking})})
	}
	for i, step := range steps {
		snapshot = snapshot.with(step.reading, time.Unix(int64(i+1), 0))
		var texts []string
		for _, change := range told.changes(snapshot, step.reading.Machine.Key) {
			texts = append(texts, change.Text)
		}
		if got := strings.Join(texts, "; "); got != step.want {
			t.Errorf("step %d tells %q, want %q", i, got, step.want)
		}
	}
}

func as(key, account string, reading origin.Reading) origin.Reading {
	reading.Machine, reading.Account = box(), account
	reading.Machine.Key = key
	return reading
}

func TestAMachineWithTwoNamesIsToldOfOnce(t *testing.T) {
	running, absent := answering("lab", api.ClassRunning, 1), answering("lab", api.ClassAbsent, 0)
	disabled := as("a", "", silent())
	disabled.Machine.Enabled = false
	checkReports(t, []reportStep{
		{as("a", "x", running), "a is online; a/lab is running, healthy, trading ready in pro"},
		{as("b", "", silent()), "b is offline"},
		{as("b", "x", running), "b is online (was offline)"},
		{as("a", "x", absent), "a/lab is stopped (was running, healthy, trading ready in pro)"},
		{as("b", "x", running), ""}, // an older reading that arrives later
		{as("b", "x", absent), ""},
		{as("a", "", silent()), ""},
		{as("b", "x", running), "a/lab is running, healthy, trading ready in pro (was stopped)"},
		{as("b", "", silent()), "a is offline (was online); a/lab is unknown, degraded (was running, healthy, trading ready in pro)"},
		{as("a", "", silent()), ""},
		{as("a", "rebooted", running), "a is online (was offline); a/lab is running, healthy, trading ready in pro (was unknown, degraded)"},
		{as("b", "", silent()), ""},
		{as("b", "rebooted", running), ""},
		{disabled, "a is disabled (was online)"},
		{as("b", "rebooted", absent), "b/lab is stopped (was running, healthy, trading ready in pro)"},
	})
}

func TestMachinesOfDifferentOrUnknownIdentityAreEachToldOf(t *testing.T) {
	running := answering("lab", api.ClassRunning, 1)
	for _, accounts := range [][2]string{{"x", "y"}, {"", ""}} {
		checkReports(t, []reportStep{
			{as("a", accounts[0], running), "a is online; a/lab is running, healthy, trading ready in pro"},
			{as("b", accounts[1], running), "b is online; b/lab is running, healthy, trading ready in pro"},
		})
	}
}

func TestAnUnusedDefaultRaisesNoAlertBesideOthers(t *testing.T) {
	alone := answering(api.DefaultProject, api.ClassAbsent, 0)
	alone.Inventory.Projects[0].Project.Unused = true
	beside := func(first origin.Reading) origin.Reading {
		reading := answering("lab", api.ClassAbsent, 0)
		reading.Inventory.Projects = append(reading.Inventory.Projects, first.Inventory.Projects...)
		return as("a", "x", reading)
	}
	checkReports(t, []reportStep{
		{as("a", "x", alone), "a is online; a/default is stopped"},
		{beside(alone), "a/lab is stopped"},
		{as("a", "", silent()), "a is offline (was online); a/lab is unknown (was stopped)"},
		{beside(alone), "a is online (was offline); a/lab is stopped (was unknown)"},
		{beside(answering(api.DefaultProject, api.ClassRunning, 1)), "a/default is running, healthy, trading ready in pro (was stopped)"},
	})
}

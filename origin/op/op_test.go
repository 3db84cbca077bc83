package op

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

func TestEveryOfferHasARuleAndWarnsOfForce(t *testing.T) {
	noRule := fleet.Standing{}.Refusal("")
	for _, offer := range Offers(api.Overrides{}) {
		description := offer.Operation.Describe()
		if fleet.StandingNow(api.ProjectStatus{}).Refusal(offer.Action) == noRule {
			t.Errorf("fleet has no rule for %s", offer.Action)
		}
		if description.Verb == "" || description.Doing == "" || (description.Forceful && description.Warning == "") {
			t.Errorf("%s is described as %+v", offer.Action, description)
		}
	}
	if operation, found := For("upgrade", api.Overrides{}); found {
		t.Errorf("an unknown action runs %+v", operation)
	}
}

func TestWhatARolloutSkips(t *testing.T) {
	project := func(class api.Class, owner *api.Owner, launched, retired bool) api.ProjectStatus {
		p := api.ProjectStatus{Project: api.Project{Launched: launched}, Retired: retired}
		p.Status = api.Status{Class: class, Owner: owner}
		return p
	}
	cli, foreground := &api.Owner{Surface: api.SurfaceCLI}, &api.Owner{Surface: api.SurfaceCLI, Mode: api.ModeForeground}
	for _, c := range []struct {
		project           api.ProjectStatus
		up, down, restart string
	}{
		{project(api.ClassRunning, cli, true, false), "already running", "", ""},
		{project(api.ClassRunning, cli, true, true), "already running", "", "retired"},
		{project(api.ClassRunning, foreground, true, false), "already running", "", "running in the foreground"},
		{project(api.ClassRunning, &api.Owner{Surface: "dev"}, true, false), "already running", "", "owned by dev"},
		{project(api.ClassUnhealthy, nil, true, false), "", "", "not running (unhealthy)"},
		{project(api.ClassAbsent, nil, true, false), "", "not running", "not running (stopped)"},
		{project(api.ClassAbsent, nil, false, false), "never started here", "not running", "not running (stopped)"},
		{project(api.ClassAbsent, nil, true, true), "retired", "not running", "retired"},
	} {
		got := [3]string{Start{}.SkipReason(c.project), Stop{}.SkipReason(c.project), Restart{}.SkipReason(c.project)}
		if want := [3]string{c.up, c.down, c.restart}; got != want {
			t.Errorf("%+v is skipped with %q, want %q", c.project, got, want)
		}
	}
}

// failOnB is an operation that fails for the project b.
type failOnB struct{ noQuestion }

func (failOnB) Describe() Description               { return Description{Command: "poke"} }
func (failOnB) SkipReason(api.ProjectStatus) string { return "" }

func (failOnB) Run(_ context.Context, _ *origin.Origin, r Request) (Result[int], error) {
	if r.Target.Selection.Project == "b" {
		return Result[int]{}, errors.New("no")
	}
	return Result[int]{Outcome: "ran as " + r.ID.String()}, nil
}

func TestOnlyARolloutInBatchesEndsAtAFailure(t *testing.T) {
	reading := origin.Reading{Machine: origin.Local()}
	for _, project := range []api.Project{{Key: "a", HomeID: "1"}, {Key: "twin", HomeID: "1"}, {Key: "b"}, {Key: "c"}} {
		reading.Inventory.Projects = append(reading.Inventory.Projects, api.ProjectStatus{Project: project})
	}
	const start = "done ran as x/local/a; skipped same home as local/a; failed ; "
	for batch, want := range map[int]string{0: start + "done ran as x/local/c", 1: start + "not-attempted an earlier poke failed"} {
		rollout := PlanRollout(failOnB{}, []origin.Reading{reading})
		rollout.Batch = batch
		id, _ := origin.ParseOperationID("x")
		Runner{}.RollOut(t.Context(), rollout, id, func() {})
		var steps []string
		for _, step := range rollout.Steps {
			steps = append(steps, fmt.Sprint(step.State, " ", step.Note))
		}
		if got := strings.Join(steps, "; "); got != want {
			t.Errorf("with a batch of %d the steps are %q, want %q", batch, got, want)
		}
	}
}

package deploy

import (
	"fmt"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/install"
	"alicectl/probe/notify"
)

// Step is one change of a deployment.
type Step string

// The steps, in the order in which they are taken. The project is created before the release is
// installed, so that the machine knows of an adopted home when it chooses its current release.
const (
	AddMachine     Step = "machine"
	CreateProject  Step = "project"
	InstallRelease Step = "release"
	// InstallService also starts the project.
	InstallService Step = "service"
	// Start is for a service that has failed to start its project.
	Start       Step = "start"
	MakeDefault Step = "default"
	AddAlert    Step = "alerts"
)

// Decide lists the steps that are missing. It reads and changes nothing.
func Decide(facts Facts, wanted Wanted) (steps []Step) {
	add := func(step Step, missing bool) {
		if missing {
			steps = append(steps, step)
		}
	}
	starts, installed := facts.WhyLeft() == "", facts.Installation
	add(AddMachine, !facts.Registered)
	add(CreateProject, facts.Project == nil)
	add(InstallRelease, facts.isNew() && starts && (installed.Current == "" || installed.LacksLaunchers))
	add(InstallService, facts.isNew() && starts)
	add(Start, !facts.isNew() && starts)
	add(MakeDefault, !facts.HasDefault && (facts.Project == nil || facts.Project.Role == ""))
	add(AddAlert, wanted.AlertURL != "" && !facts.HasAlert)
	return steps
}

// isNew reports whether the project has never run, and has no broker account.
func (f Facts) isNew() bool {
	trading := f.Status.Status.Trading
	return f.Project == nil || (!f.Project.Launched && !f.Project.HasRun && (trading == nil || len(trading.Accounts) == 0))
}

// WhyLeft says why a deployment does not start the project, as a predicate. It is "" if it does.
func (f Facts) WhyLeft() string {
	service := f.Status.Service
	switch {
	case f.Project == nil:
		return ""
	case f.Status.Status.Class != api.ClassAbsent:
		return "has a Runtime already"
	case f.Project.Role != "":
		return "is a " + string(f.Project.Role) + " copy"
	case service != nil && service.HeldDown:
		return "was stopped on request"
	case service == nil && !f.isNew():
		return "has been used before, and might trade as soon as it starts"
	default:
		return ""
	}
}

// Plan is what a deployment would do.
type Plan struct {
	Steps []Planned `json:"steps"`
	// Notes say what is left as it is.
	Notes []string `json:"notes"`
	// Surveyed is false for a host that is not registered. It has not been reached, and may need fewer steps.
	Surveyed bool `json:"surveyed"`
	// ChoosesRelease says that the new project gets the named release, and would otherwise start on another.
	ChoosesRelease bool `json:"-"`
	// Source is the release that the steps name, or nil if none has been looked up.
	Source *install.Source `json:"-"`
}

// Planned is a step, and the same in words.
type Planned struct {
	Step Step   `json:"step"`
	Text string `json:"text"`
}

// Has reports whether the plan has a step.
func (p Plan) Has(step Step) bool {
	return slices.ContainsFunc(p.Steps, func(planned Planned) bool { return planned.Step == step })
}

// release is the installed release that the project is on, or would start on.
func (f Facts) release() (api.ReleaseID, bool) {
	if own := f.Status.Status.Release; own != nil {
		return api.ParseReleaseName(own.Name)
	}
	return api.ParseReleaseName(f.Installation.Current)
}

// NewPlan words the missing steps. source is nil unless the user has named a release, or the machine needs one.
func NewPlan(facts Facts, machine origin.Machine, wanted Wanted, source *install.Source) Plan {
	plan := Plan{Steps: []Planned{}, Notes: []string{}, Surveyed: facts.Surveyed, Source: source}
	own, hasRelease := facts.release()
	differs := hasRelease && wanted.NamesRelease() && !source.Is(own)
	steps := Decide(facts, wanted)
	if service := slices.Index(steps, InstallService); differs && service >= 0 {
		plan.ChoosesRelease = true
		steps = slices.Compact(slices.Insert(steps, service, InstallRelease))
	}
	for _, step := range steps {
		plan.Steps = append(plan.Steps, Planned{step, plan.describe(step, facts, machine, wanted)})
	}
	if !facts.Surveyed {
		plan.note("%s has not been reached yet. What it has already is left as it is.", machine.Name())
	}
	if why := facts.WhyLeft(); why != "" {
		plan.note("%s %s, so deploy neither starts, restarts nor updates it.", wanted.Key, why)
	}
	switch {
	case plan.ChoosesRelease:
		plan.note("The current release of %s stays as it is, so start %s only with alicectl.", machine.Name(), wanted.Key)
	case differs:
		plan.note("The OpenAlice %s that you named is not installed, since deploy changes no project's release.", source.Version)
	case hasRelease && plan.Has(InstallService):
		plan.note("%s has OpenAlice %s already.", machine.Name(), own.Version)
	}
	return plan
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p Plan) describe(step Step, facts Facts, machine origin.Machine, wanted Wanted) string {
	switch step {
	case AddMachine:
		return fmt.Sprintf("put the agent on %s, and register it as %s", machine.Target, machine.Label)
	case CreateProject:
		return fmt.Sprintf("create project %s in %s", wanted.Key, wanted.NewHome())
	case InstallRelease:
		return p.describeRelease(facts)
	case InstallService:
		return fmt.Sprintf("install a service for %s, and start it there", wanted.Key)
	case Start:
		return fmt.Sprintf("start %s under its service", wanted.Key)
	case MakeDefault:
		return fmt.Sprintf("make %s/%s the Default", machine.Selector(), wanted.Key)
	default:
		return "send a test to the alert URL, and save it as the destination " + facts.AlertName(wanted)
	}
}

func (p Plan) describeRelease(facts Facts) string {
	switch {
	case p.ChoosesRelease:
		return "install OpenAlice " + p.Source.Version + " for this project"
	case facts.Installation.Current != "":
		return "finish installing " + facts.Installation.Current
	case p.Source != nil:
		return "install OpenAlice " + p.Source.Version
	default:
		return "install the newest stable OpenAlice"
	}
}

// AlertName is the name of the URL's format, with a number if need be, so that no destination is ever replaced.
func (f Facts) AlertName(wanted Wanted) string {
	destination, _ := notify.Parse(wanted.AlertURL, wanted.AlertFormat) // Wanted.Check has refused a bad one
	stem := string(destination.Format)
	name := stem
	for n := 2; slices.ContainsFunc(f.Alerts, func(d api.AlertDestination) bool { return d.Name == name }); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return name
}

package relay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

// view is the dashboard as finished text, colours and buttons. The page copies it into its nodes.
type view struct {
	Summary string `json:"summary"`
	// Selected is how the selected project is doing.
	Selected badge         `json:"selected"`
	Machines []machineView `json:"machines"`
	// Reports are those whose project has no row.
	Reports []report `json:"reports"`
	// Steps are for someone who has set nothing up.
	Steps []step `json:"steps"`
}

type step struct {
	Text    string `json:"text"`
	Command string `json:"command"`
}

type badge struct {
	Text string      `json:"text"`
	Tone health.Tone `json:"tone"`
}

type machineView struct {
	Key   string         `json:"key"`
	Name  string         `json:"name"`
	State badge          `json:"state"`
	Facts string         `json:"facts"`
	Note  string         `json:"note"`
	Issue *fleet.Problem `json:"issue"`
	// Retry is nil unless the machine's reading has failed.
	Retry    *button       `json:"retry"`
	Projects []projectView `json:"projects"`
}

type projectView struct {
	api.Pair
	Name string `json:"name"`
	// FullName names the machine too, for a question.
	FullName  string `json:"fullName"`
	Home      string `json:"home"`
	IsDefault bool   `json:"isDefault"`
	Selected  bool   `json:"selected"`
	State     badge  `json:"state"`
	Health    badge  `json:"health"`
	Trading   badge  `json:"trading"`
	Mode      string `json:"mode"`
	// Guard is one word, and GuardLine a sentence. Concerns are the open incidents, and a guard that is lacking.
	Guard     badge   `json:"guard"`
	GuardLine string  `json:"guardLine"`
	Concerns  []badge `json:"concerns"`
	// Backup is the time of the last good backup. The page leaves its column out while the text is empty.
	Backup badge `json:"backup"`
	// Work sums up the accounts, orders and tasks.
	Work    string `json:"work"`
	Version string `json:"version"`
	Uptime  string `json:"uptime"`
	Age     badge  `json:"age"`
	// Progress is the step of a command that is under way, or "".
	Progress string `json:"progress"`
	// Issue and Note are shown together, in NoteTone.
	Issue    *fleet.Problem `json:"issue"`
	Note     string         `json:"note"`
	NoteTone health.Tone    `json:"noteTone"`
	// Buttons are always as many, with the main one first. Remedies come and go with what they mend.
	Buttons  []button `json:"buttons"`
	Remedies []button `json:"remedies"`
	Reports  []report `json:"reports"`
}

type button struct {
	Action fleet.Action `json:"action"`
	Label  string       `json:"label"`
	// Refusal is why the button is disabled, or "".
	Refusal string `json:"refusal"`
	// Warning is what the user must agree to first, or "".
	Warning string `json:"warning"`
}

// viewer makes the view of one moment.
type viewer struct {
	state       tunnel.State
	snapshot    fleet.Snapshot
	reports     []report
	commandsFor fleet.CommandFormatter
	now         time.Time
}

// silentView is what the page shows if it hears no more: the same readings, once they have all gone stale.
func (v viewer) silentView() view {
	v.state = tunnel.State{}
	v.now = v.now.Add(fleet.StaleAfter + time.Second)
	silent := v.view()
	silent.Summary = ""
	for i := range silent.Machines {
		silent.Machines[i].State, silent.Machines[i].Retry = stateBadge(health.Unknown), nil
		for j := range silent.Machines[i].Projects {
			// An age could not be kept up to date.
			if answered := v.snapshot.Machines[i].AnsweredAt; !answered.IsZero() {
				silent.Machines[i].Projects[j].Age.Text = "read at " + answered.Format(time.TimeOnly)
			}
		}
	}
	return silent
}

func (v viewer) view() view {
	result := view{Selected: v.selectedBadge(), Reports: append([]report{}, v.reports...), Steps: v.firstSteps()}
	var running, troubled, incidents, answering, distinct int
	for _, machine := range v.snapshot.Machines {
		state := v.state.MachineState(machine, v.now)
		row := v.machine(machine, state)
		for _, project := range machine.Projects {
			if !machine.Shows(project) {
				continue
			}
			projectRow, standing := v.project(machine, project)
			row.Projects = append(row.Projects, projectRow)
			result.Reports = slices.DeleteFunc(result.Reports, func(r report) bool { return r.Pair == projectRow.Pair })
			if standing.State == health.Running {
				running++
			}
			if standing.MayNotTrade() {
				troubled++
			}
			incidents += len(standing.Guard.Incidents)
		}
		result.Machines = append(result.Machines, row)
		if machine.SameAs == nil {
			distinct++
			if state.Answers() {
				answering++
			}
		}
	}
	result.Summary = fmt.Sprintf("%d running · %d of %d machines answering", running, answering, distinct)
	if troubled > 0 {
		result.Summary += fmt.Sprintf(" · trading needs attention in %d", troubled)
	}
	if incidents > 0 {
		result.Summary += " · " + format.Count(incidents, "open incident")
	}
	return result
}

// firstSteps are none once there is a second machine, or a project that has been used.
func (v viewer) firstSteps() []step {
	machines := v.snapshot.Machines
	if len(machines) != 1 || len(machines[0].Projects) != 1 {
		return []step{}
	}
	if only := machines[0].Projects[0]; !only.Project.Unused || fleet.StateOf(only.ProjectStatus) != health.Stopped {
		return []step{}
	}
	return []step{
		{Text: "To run a project on this computer, press Start above, and then Open."},
		{"To manage a server that you reach with ssh, add it. It appears here at once.", "alicectl machine add USER@HOST --label NAME"},
		{"To keep a second project apart from the first, create it.", "alicectl project create"},
	}
}

func (v viewer) machine(machine fleet.Machine, state health.State) machineView {
	hello := machine.Inventory.Hello
	facts := []string{machine.Machine.Target, hello.Hostname, strings.Trim(hello.OS+"/"+hello.Arch, "/")}
	row := machineView{
		Key: machine.Machine.Key, Name: machine.Machine.Label, State: stateBadge(state), Projects: []projectView{},
		Facts: strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · "),
		Issue: v.commandsFor.Problem(machine.Issue, origin.Target{Machine: machine.Machine}),
	}
	if machine.SameAs != nil {
		row.Note = "This is the same machine as " + machine.SameAs.Key + "."
	}
	if machine.Issue == nil || !machine.Machine.Enabled {
		return row
	}
	row.Retry = &button{Action: actionRetry, Label: "Retry"}
	if origin.IsRefusal(machine.Issue) {
		row.Note = strings.TrimSpace(row.Note + "\nIt is tried only every few minutes, so that the server does not ban you. Press Retry once this is fixed.")
	}
	return row
}

func (v viewer) project(machine fleet.Machine, project fleet.Project) (projectView, fleet.Standing) {
	target, facts := machine.Target(project.ProjectStatus), machine.Facts(project)
	facts.MachineState = v.state.MachineState(machine, v.now)
	selected := v.state.Attachment
	isSelected := selected != nil && selected.Target.Machine.Key == machine.Machine.Key &&
		selected.Runtime.Status.AliceProject.ID == project.Project.ID
	if isSelected && selected.Open && selected.Issue != nil {
		facts.CheckFailure, facts.Health = selected.Issue, selected.Health
	}
	work := v.state.Work
	if work != nil && work.Target.Pair() == target.Pair() {
		facts.UnderWay = work.State
	} else {
		work = nil
	}
	standing := fleet.StandingOf(facts, v.now)
	row := projectView{
		Pair: target.Pair(), Name: project.Project.DisplayName, Home: project.Project.Home,
		FullName:  project.Project.DisplayName + " on " + machine.Machine.Label,
		IsDefault: v.snapshot.Default == target.Pair(), Selected: isSelected,
		State:   badge{standing.State.Word(), standing.Tone()},
		Trading: badge{standing.Trading.Word(), standing.Trading.Tone()}, Mode: cmp.Or(string(standing.Trading.Mode), api.Unknown), Work: workText(standing),
		Health:  badge{string(standing.Health), standing.Health.Tone()},
		Version: versionText(standing),
		Age:     badge{"read " + fleet.DurationText(standing.Age) + " ago", health.ToneDim}, NoteTone: health.ToneDim,
		Reports: slices.DeleteFunc(append([]report{}, v.reports...), func(r report) bool { return r.Pair != target.Pair() }),
		Guard:   badge{standing.Guard.Word(), standing.Guard.Tone()}, GuardLine: standing.Guard.String(), Concerns: v.concerns(standing, target),
	}
	row.Buttons, row.Remedies = buttons(standing)
	if standing.Backup.Known {
		row.Backup = badge{standing.Backup.Last(time.Local), standing.Backup.Tone()}
	}
	if standing.Uptime != "" {
		row.Uptime = "up " + standing.Uptime
	}
	switch {
	case work != nil:
		row.Progress = work.Doing + ": " + cmp.Or(work.Stage, "asking") + "…"
	case machine.AnsweredAt.IsZero():
		row.Age = badge{"from an earlier reading", health.ToneWarn}
	case standing.Stale:
		row.Uptime, row.Age.Tone = "last seen "+standing.LastState.Word(), health.ToneWarn
	default:
		v.explain(&row, project, standing, target)
	}
	return row, standing
}

// explain gives a row what status would print below the project: what is wrong, with the agent's advice.
func (v viewer) explain(row *projectView, project fleet.Project, standing fleet.Standing, target origin.Target) {
	problem := standing.Fault
	var notes []string
	isWell := standing.State == health.Stopped || standing.State == health.Running && standing.Trading.Detail == ""
	switch {
	case problem != nil:
	case standing.Detail != "" && !isWell:
		problem = &fault.Error{Message: standing.Detail, Advice: project.Advice}
		if standing.Warning != nil {
			notes = append(notes, standing.Warning.Message)
		}
	default:
		problem, notes = standing.Warning, append(notes, standing.Detail)
	}
	notes = append(notes, fleet.PendingText(project.Status), standing.Trading.Role)
	row.Note = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "\n")
	row.Issue = v.commandsFor.Problem(problem, target)
	if problem != nil {
		row.NoteTone = standing.Tone()
	}
}

func (v viewer) concerns(standing fleet.Standing, target origin.Target) []badge {
	all := []badge{}
	for _, concern := range standing.Concerns() {
		lines := append([]string{concern.Text}, v.commandsFor(concern.Next, target)...)
		all = append(all, badge{strings.Join(lines, "\nTry: "), concern.Tone})
	}
	return all
}

// versionText is the version and the provider, as far as they are known.
func versionText(standing fleet.Standing) string {
	known := slices.DeleteFunc([]string{standing.Version, standing.Provider}, func(word string) bool { return word == "" || word == api.Unknown })
	return strings.Join(known, " ")
}

// workText is one line about a running project that has accounts, and otherwise "".
func workText(standing fleet.Standing) string {
	trading := standing.Trading
	if trading.Orders == "" || len(trading.Accounts) == 0 {
		return ""
	}
	var parts []string
	for _, account := range trading.Accounts {
		parts = append(parts, account.Name+": "+string(account.Health))
	}
	parts = append(parts, "Orders: "+trading.Orders, "Tasks: "+trading.Tasks)
	if trading.NextIssue != "" {
		parts = append(parts, "Next Issue: "+trading.NextIssue)
	}
	return strings.Join(parts, " · ")
}

// buttons returns the everyday ones, with Start or Open first, and those that mend something.
func buttons(standing fleet.Standing) (everyday, remedies []button) {
	remedies = []button{}
	if standing.Shows(fleet.ActionOpen) {
		everyday = append(everyday, button{Action: fleet.ActionOpen, Label: "Open", Refusal: standing.Refusal(fleet.ActionOpen)})
	}
	for _, offer := range op.Offers(api.Overrides{}) {
		description := offer.Operation.Describe()
		next := button{Action: offer.Action, Label: description.Verb, Refusal: standing.Refusal(offer.Action), Warning: description.Warning}
		switch {
		case !standing.Shows(offer.Action):
		case description.Forceful || offer.Action == fleet.ActionStartUTA:
			remedies = append(remedies, next)
		default:
			everyday = append(everyday, next)
		}
	}
	return everyday, remedies
}

func stateBadge(state health.State) badge { return badge{state.Word(), state.Tone()} }

func (v viewer) selectedBadge() badge {
	selected := v.state.Attachment
	if selected == nil {
		return badge{}
	}
	facts := selected.Facts()
	facts.Clash = v.snapshot.ClashOf(selected.Target)
	standing := fleet.StandingOf(facts, selected.ReadAt)
	switch answers := selected.Open && selected.Health == health.Healthy; {
	case answers && !standing.Trading.IsFine():
		return badge{"trading " + standing.Trading.String(), standing.Trading.Tone()}
	case answers && len(standing.Guard.Incidents) > 0:
		return badge{standing.Guard.Word(), standing.Guard.Tone()}
	case selected.Open:
		return badge{string(selected.Health), selected.Health.Tone()}
	case selected.NeedsRepair():
		return badge{connectionOf(selected), health.ToneBad}
	default:
		return badge{connectionOf(selected), health.ToneWarn}
	}
}

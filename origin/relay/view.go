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
	"alicectl/origin/format"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
	"alicectl/probe/health"
)

// view is the dashboard as finished text, colours and buttons. The page copies it into its nodes.
type view struct {
	Summary string `json:"summary"`
	// Selected is how the selected project is doing.
	Selected badge         `json:"selected"`
	Machines []machineView `json:"machines"`
}

type badge struct {
	Text string      `json:"text"`
	Tone health.Tone `json:"tone"`
}

type machineView struct {
	Key      string         `json:"key"`
	Name     string         `json:"name"`
	State    badge          `json:"state"`
	Facts    string         `json:"facts"`
	Note     string         `json:"note"`
	Issue    *fleet.Problem `json:"issue"`
	Projects []projectView  `json:"projects"`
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
	// Work sums up the accounts, orders and tasks.
	Work     string         `json:"work"`
	Version  string         `json:"version"`
	Provider string         `json:"provider"`
	Uptime   string         `json:"uptime"`
	Age      badge          `json:"age"`
	Note     string         `json:"note"`
	Issue    *fleet.Problem `json:"issue"`
	// Buttons has the main one first.
	Buttons []button `json:"buttons"`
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
		silent.Machines[i].State = stateBadge(health.Unknown)
		for j := range silent.Machines[i].Projects {
			// An age could not be kept up to date.
			silent.Machines[i].Projects[j].Age.Text = v.snapshot.Machines[i].AnsweredAt.Format(time.TimeOnly)
		}
	}
	return silent
}

func (v viewer) view() view {
	result := view{Selected: v.selectedBadge()}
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
	return row
}

func (v viewer) project(machine fleet.Machine, project fleet.Project) (projectView, fleet.Standing) {
	const none = "–"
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
		Trading: badge{standing.Trading.Word(), standing.Trading.Tone()}, Mode: string(standing.Trading.Mode), Work: workText(standing),
		Health:  badge{cmp.Or(string(standing.Health), none), standing.Health.Tone()},
		Version: cmp.Or(standing.Version, none), Provider: standing.Provider, Uptime: cmp.Or(standing.Uptime, none),
		Age:     badge{fleet.DurationText(standing.Age) + " ago", health.ToneDim},
		Buttons: buttons(standing),
		Guard:   badge{standing.Guard.Word(), standing.Guard.Tone()}, GuardLine: standing.Guard.String(), Concerns: v.concerns(standing, target),
	}
	switch {
	case work != nil:
		row.Note = work.Doing + ": " + cmp.Or(work.Stage, "asking") + "…"
	case standing.Stale:
		row.Note = "Last seen: " + standing.LastState.Word()
		row.Age.Tone = health.ToneWarn
	case standing.Fault != nil:
		row.Issue = v.commandsFor.Problem(standing.Fault, target)
	case standing.State == health.Running && standing.Trading.Detail != "":
		row.Issue = v.commandsFor.Problem(&fault.Error{Message: standing.Detail, Advice: project.Advice}, target)
	default:
		row.Note = standing.Detail
		row.Issue = v.commandsFor.Problem(standing.Warning, target)
	}
	if !standing.Stale && work == nil {
		row.Note = strings.TrimSpace(row.Note + "\n" + fleet.PendingText(project.Status))
		row.Note = strings.TrimSpace(row.Note + "\n" + standing.Trading.Role)
	}
	return row, standing
}

func (v viewer) concerns(standing fleet.Standing, target origin.Target) []badge {
	all := []badge{}
	for _, concern := range standing.Concerns() {
		lines := append([]string{concern.Text}, v.commandsFor(concern.Next, target)...)
		all = append(all, badge{strings.Join(lines, "\nTry: "), concern.Tone})
	}
	return all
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

// buttons has Start or Open first.
func buttons(standing fleet.Standing) []button {
	all := []button{{Action: fleet.ActionOpen, Label: "Open", Refusal: standing.Refusal(fleet.ActionOpen)}}
	for _, offer := range op.Offers(api.Overrides{}) {
		description := offer.Operation.Describe()
		all = append(all, button{
			Action: offer.Action, Label: description.Verb, Refusal: standing.Refusal(offer.Action), Warning: description.Warning,
		})
	}
	return slices.DeleteFunc(all, func(b button) bool { return !standing.Shows(b.Action) })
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

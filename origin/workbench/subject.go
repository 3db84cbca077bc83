package workbench

import (
	"cmp"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

// subject is the project that a key acts on: the highlighted one among the machines, and the active one anywhere else.
// It is a copy, so a dialog acts on what it named whatever happens while it is open.
type subject struct {
	// target has no Selection if only a machine is known.
	target origin.Target
	status api.Status
	state  string
	intent fleet.Intent
	// machineIssue is why its machine cannot be asked now, or "".
	machineIssue         string
	attached, registered bool
}

func (b *ui) subject() subject {
	now := b.state.Attachment
	if now == nil || b.onFleet() {
		return b.fleet.highlighted().subject
	}
	s := subject{target: now.Target, status: now.Runtime.Status, state: b.activeState(), intent: fleet.IntentConnect, attached: true}
	if now.Issue != nil && origin.IsOutage(now.Issue) {
		s.machineIssue = now.Target.Machine.Name() + " does not answer"
	}
	return s
}

// onFleet counts Help as the page that it explains.
func (b *ui) onFleet() bool {
	return b.page == b.fleet || (b.page == b.help && b.help.from == b.fleet)
}

func (s subject) name() string {
	if s.unknown() != "" {
		return "a project"
	}
	return nameOf(s.target)
}

// attended is the target for work that the user has just asked for.
func (s subject) attended() origin.Target {
	s.target.Machine = s.target.Machine.Attended()
	return s.target
}

// The rest say why something cannot be done, or are "".

func (s subject) unknown() string {
	return when(s.target.Selection == api.Selection{}, "no project is highlighted")
}

func (s subject) unreachable() string {
	return cmp.Or(when(s.target.Machine.Key == "", "no machine is highlighted"), s.machineIssue)
}

func (s subject) unstartable() string {
	return cmp.Or(s.unreachable(), s.unknown(), when(s.intent != fleet.IntentStart, "its state is "+s.state))
}

func (s subject) unstoppable() string {
	owner := s.status.Surface()
	return cmp.Or(s.unreachable(), s.unknown(),
		when(s.status.Class == api.ClassAbsent, "it is not running"),
		when(owner != "" && owner != api.SurfaceCLI, "it belongs to "+owner+"; stop it where it was started"))
}

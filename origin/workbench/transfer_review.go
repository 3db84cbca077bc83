package workbench

import (
	"strings"

	"alicectl/origin/format"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// reviewDialog shows a transfer's plan. It takes only y for yes, since Enter has answered every question before it.
type reviewDialog struct {
	baseView
	*wizard
	plan   transfer.Plan
	scroll widget.Scroll
}

func (d *reviewDialog) bindings() []binding {
	verb := when(d.plan.SourceRunning, "stop and ") + "transfer"
	return []binding{
		bind("y", verb, "", func() { d.close(d); d.carryOut(d.plan) }).unless(when(!d.plan.ReadyToApply, "the plan is blocked")),
		bind("Enter n Esc", "no", "", func() { d.close(d); d.tell(canvas.Plain, "Nothing was transferred") }),
		bind("e", "edit", "", func() { d.close(d); d.askMachine() }),
		bind("r", "plan again", "", func() { d.close(d); d.makePlan() }),
		moves(d.scroll.Move).ranked(inFooter),
		d.sourceSwitch(),
		d.detach(),
	}
}

// sourceSwitch is --keep-source. It plans again, so that y is only ever said to what will happen.
func (d *reviewDialog) sourceSwitch() binding {
	label := "keep the source able to start"
	if d.request.KeepSource {
		label = "retire the source"
	}
	return bind("s", label, "", func() {
		d.close(d)
		d.request.KeepSource = !d.request.KeepSource
		d.makePlan()
	}).unless(when(d.plan.Credentials.Broker.Count == 0, "no broker account travels, so it is not retired")).ranked(inHelpOnly)
}

func (d *reviewDialog) draw(area canvas.Area) {
	title, buttons := d.title()+"?", d.bindings()[:3]
	if !d.plan.ReadyToApply {
		title, buttons = d.title()+": blocked", d.bindings()[1:4]
	}
	d.drawSheet(area, title, &d.scroll, buttons, func(text *sheet) {
		d.consequences(text)
		d.contents(text)
	})
}

// consequences come first, so that no length of plan can push them out of view.
func (d *reviewDialog) consequences(text *sheet) {
	for _, blocker := range d.plan.Blockers {
		text.pair("Blocked", canvas.Bad.Say(blocker.Message+" ("+string(blocker.Code)+")"))
		text.fact("Hint", blocker.Hint)
	}
	if d.plan.SourceRunning {
		text.pair("Running", canvas.Warn.Stress("the source will be stopped, and not started again"))
	}
	ink := canvas.Plain
	if d.plan.Credentials.Broker.Count > 0 {
		ink = canvas.Warn
	}
	text.pair("Source", ink.Stress(transfer.SourceFate(d.plan)))
	if other := d.sourceSwitch(); other.barred == "" {
		text.pair("", canvas.Muted.Say("Press s to "+other.label+"."))
	}
	text.gap()
}

func (d *reviewDialog) contents(text *sheet) {
	plan := d.plan
	text.fact("From", nameOf(d.request.From)+" ("+plan.Source.Home+")")
	text.fact("To", nameOf(d.destination())+" ("+plan.Destination.Home+")")
	text.fact("Name", plan.Destination.DisplayName)
	text.fact("Travels", format.Files(plan.Portable.Files, plan.Portable.Bytes))
	text.fact("Has already", transfer.ThereAlready(plan))
	text.fact("Credentials", transfer.Credentials(plan))
	var stays, issues []string
	for _, one := range plan.Excluded {
		stays = append(stays, one.Reason+": "+format.Files(one.Files, one.Bytes)+when(len(one.Examples) > 0, " ("+strings.Join(one.Examples, ", ")+")"))
	}
	for _, issue := range plan.ScheduledIssues {
		issues = append(issues, transfer.IssueFate(issue, d.request.OwnerPolicy))
	}
	text.fact("Stays", strings.Join(stays, "\n"))
	text.fact("Issues", strings.Join(issues, "\n"))
	text.fact("Note", strings.Join(plan.Notes, "\n"))
}

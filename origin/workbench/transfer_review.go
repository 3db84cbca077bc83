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
	wizard *transferWizard
	plan   transfer.Plan
	scroll widget.Scroll
}

func (d *reviewDialog) bindings() []binding {
	verb := "transfer"
	if d.plan.SourceRunning {
		verb = "stop and transfer"
	}
	return []binding{
		closeThen("y", verb, func() { d.wizard.apply(d.plan) }).disabledIf(!d.plan.ReadyToApply, "the plan is blocked"),
		closeThen("Enter n Esc", "no", func() { d.wizard.host.notify(canvas.Plain, "Nothing was transferred") }),
		closeThen("e", "edit", d.wizard.askMachine),
		closeThen("r", "plan again", d.wizard.makePlan),
		moveBinding(d.scroll.Move).placed(inFooter),
		d.keepSourceBinding(),
	}
}

// keepSourceBinding toggles --keep-source. It plans again, so that the user confirms exactly what will happen.
func (d *reviewDialog) keepSourceBinding() binding {
	label := "keep the source able to start"
	if d.wizard.request.KeepSource {
		label = "retire the source"
	}
	toggle := closeThen("s", label, func() {
		d.wizard.request.KeepSource = !d.wizard.request.KeepSource
		d.wizard.makePlan()
	})
	const why = "no broker account is transferred, so the source is not retired"
	return toggle.disabledIf(d.plan.Credentials.Broker.Count == 0, why).placed(inHelpOnly)
}

func (d *reviewDialog) draw(area canvas.Area) {
	title, buttons := d.wizard.title()+"?", d.bindings()[:3]
	if !d.plan.ReadyToApply {
		title, buttons = d.wizard.title()+": blocked", d.bindings()[1:4]
	}
	text := dialogText(area, wideDialogWidth)
	d.addConsequences(text) // first, so that a long plan cannot push them out of view
	d.addContents(text)
	drawTextDialog(area, title, text, &d.scroll, buttons)
}

func (d *reviewDialog) addConsequences(text *textBlock) {
	for _, blocker := range d.plan.Blockers {
		text.styledField("Blocked", canvas.Bad.Text(blocker.Message+" ("+string(blocker.Code)+")"))
		text.field("Hint", blocker.Hint)
	}
	if d.plan.SourceRunning {
		text.styledField("Running", canvas.Warn.Bold("the source will be stopped, and not started again"))
	}
	style := canvas.Plain
	if d.plan.Credentials.Broker.Count > 0 {
		style = canvas.Warn
	}
	text.styledField("Source", style.Bold(transfer.SourceFate(d.plan)))
	if toggle := d.keepSourceBinding(); toggle.disabled == "" {
		text.styledField("", canvas.Muted.Text("Press s to "+toggle.label+"."))
	}
	text.blank()
}

func (d *reviewDialog) addContents(text *textBlock) {
	plan := d.plan
	text.field("From", nameOf(d.wizard.request.From)+" ("+plan.Source.Home+")")
	text.field("To", nameOf(d.wizard.destination())+" ("+plan.Destination.Home+")")
	text.field("Name", plan.Destination.DisplayName)
	text.field("Copies", format.Files(plan.Portable.Files, plan.Portable.Bytes))
	text.field("Has already", transfer.ThereAlready(plan))
	text.field("Credentials", transfer.Credentials(plan))
	var excluded, issues []string
	for _, group := range plan.Excluded {
		line := group.Reason + ": " + format.Files(group.Files, group.Bytes)
		if len(group.Examples) > 0 {
			line += " (" + strings.Join(group.Examples, ", ") + ")"
		}
		excluded = append(excluded, line)
	}
	for _, issue := range plan.ScheduledIssues {
		issues = append(issues, transfer.IssueFate(issue, d.wizard.request.OwnerPolicy))
	}
	text.field("Stays", strings.Join(excluded, "\n"))
	text.field("Issues", strings.Join(issues, "\n"))
	text.field("Note", strings.Join(plan.Notes, "\n"))
}

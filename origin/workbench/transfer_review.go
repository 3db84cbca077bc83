package workbench

import (
	"slices"
	"strings"

	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/format"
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
		d.startBinding(),
		d.trustBinding(),
	}
}

// toggle changes one choice. It plans again, so that the user confirms exactly what will happen.
func (d *reviewDialog) toggle(key string, choice *bool, turnOn, turnOff string) binding {
	label := turnOn
	if *choice {
		label = turnOff
	}
	return closeThen(key, label, func() {
		*choice = !*choice
		d.wizard.makePlan()
	}).placed(inHelpOnly)
}

func (d *reviewDialog) keepSourceBinding() binding {
	return d.toggle("s", &d.wizard.request.KeepSource, "keep the source able to start", "retire the source").
		disabledIf(d.plan.Credentials.Broker.Count == 0, "no broker account is transferred, so the source is not retired")
}

func (d *reviewDialog) startBinding() binding {
	return d.toggle("u", &d.wizard.request.Start, "start it there", "leave it stopped")
}

func (d *reviewDialog) trustBinding() binding {
	return d.toggle("t", &d.wizard.request.TrustSource, "trust the source", "switch them off").
		disabledIf(len(d.plan.Runnable) == 0 || (!d.plan.SwitchedOff && !d.wizard.request.TrustSource), "nothing is switched off")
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
	text.styledField("Running", canvas.Warn.Bold(transfer.Downtime(d.plan)))
	style := canvas.Plain
	if d.plan.Credentials.Broker.Count > 0 {
		style = canvas.Warn
	}
	text.styledField("Source", style.Bold(transfer.SourceFate(d.plan)))
	text.styledField("Warning", canvas.Warn.Text(strings.Join(d.plan.Warnings(), "\n")))
	text.styledField("Replaces", canvas.Warn.Text(transfer.Replaces(d.plan)))
	text.styledField("Programs", canvas.Warn.Text(transfer.RunnableFate(d.plan)))
	text.field("Credentials", transfer.Credentials(d.plan))
	text.field("Afterwards", transfer.Afterwards(d.plan))
	var choices []string
	for _, toggle := range []binding{d.keepSourceBinding(), d.startBinding(), d.trustBinding()} {
		if toggle.disabled == "" {
			choices = append(choices, toggle.keys[0]+" to "+toggle.label)
		}
	}
	text.styledField("", canvas.Muted.Text("Press "+strings.Join(choices, ", ")+"."))
	text.blank()
}

func (d *reviewDialog) addContents(text *textBlock) {
	plan := d.plan
	text.field("From", d.wizard.request.From.Name()+" ("+plan.Source.Home+")")
	text.field("To", d.wizard.destination().Name()+" ("+plan.Destination.Home+")")
	text.field("Name", plan.Destination.DisplayName)
	text.field("Copies", format.Files(plan.Portable.Files, plan.Portable.Bytes))
	text.field("Has already", transfer.ThereAlready(plan))
	text.field("Settings", strings.Join(plan.Settings, ", "))
	var runnable, excluded, issues []string
	for _, one := range plan.Runnable {
		runnable = append(runnable, one.String())
	}
	text.field("Programs", strings.Join(runnable, "\n"))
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
	notes := slices.DeleteFunc(slices.Clone(plan.Notes), func(note string) bool { return slices.Contains(plan.Warnings(), note) })
	text.field("Note", strings.Join(notes, "\n"))
}

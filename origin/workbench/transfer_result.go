package workbench

import (
	"strings"

	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// transferResultDialog is a transfer's receipt. Enter does not close it, since one more Enter would start the new project.
type transferResultDialog struct {
	baseView
	wizard  *transferWizard
	result  transfer.Result
	notices []string
	scroll  widget.Scroll
}

func (d *transferResultDialog) bindings() []binding {
	return []binding{
		closeThen("Esc", "close", func() { d.wizard.host.showInFleet(d.wizard.destination()) }),
		moveBinding(d.scroll.Move),
	}
}

func (d *transferResultDialog) draw(area canvas.Area) {
	text := dialogText(area, wideDialogWidth)
	text.add(canvas.Good.Bold(d.wizard.destination().Name() + " has arrived"))
	text.add(canvas.Plain.Text(transfer.Outcome(d.result)))
	text.styledField("Note", canvas.Warn.Text(strings.Join(d.notices, "\n"))) // early, so that a small screen shows it
	text.blank()
	text.field("Home", d.result.Receipt.DestinationHome)
	text.field("Verified", transfer.Verified(d.result.TransferResult))
	text.field("Receipt", d.result.Receipt.TransferID)
	text.field("Source", transfer.SourceOutcome(d.result))
	text.field("Kept aside", d.result.KeptAside)
	drawTextDialog(area, "Transferred "+d.wizard.request.From.Name(), text, &d.scroll, d.bindings()[:1])
}

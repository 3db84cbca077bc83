package workbench

import (
	"strings"

	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// arrivalDialog is a transfer's receipt. Enter does not close it, since one more would start the new project.
type arrivalDialog struct {
	baseView
	*wizard
	done    transfer.Result
	notices []string
	scroll  widget.Scroll
}

func (d *arrivalDialog) bindings() []binding {
	return []binding{
		bind("Esc", "close", "", func() {
			d.close(d)
			d.fleet.highlight(d.destination())
			d.show(d.fleet)
		}),
		moves(d.scroll.Move),
		d.detach(),
	}
}

func (d *arrivalDialog) draw(area canvas.Area) {
	d.drawSheet(area, "Transferred "+nameOf(d.request.From), &d.scroll, d.bindings()[:1], func(text *sheet) {
		text.say(canvas.Good.Stress(nameOf(d.destination()) + " has arrived"))
		text.say(canvas.Plain.Say("Nothing was started, and the Default has not changed."))
		text.gap()
		text.fact("Home", d.done.Receipt.DestinationHome)
		text.fact("Verified", transfer.Verified(d.done.TransferResult))
		text.fact("Receipt", d.done.Receipt.TransferID)
		text.fact("Source", when(d.done.SourceStopped, "stopped, ")+transfer.SourceFate(d.done.Plan))
		text.pair("Note", canvas.Warn.Say(strings.Join(d.notices, "\n")))
	})
}

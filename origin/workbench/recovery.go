package workbench

import (
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

// recoveryPage stands in for every other while config.json cannot be read.
type recoveryPage struct {
	baseView
	*ui
	cause *fault.Error
}

func (*recoveryPage) title() string { return "Recovery" }

func (p *recoveryPage) bindings() []binding {
	return []binding{bind("Enter r", "read it again", "Read the configuration again", func() {
		if p.open(); p.recovery != nil {
			p.tell(canvas.Warn, "It still cannot be used")
		}
	})}
}

func (p *recoveryPage) draw(area canvas.Area) {
	inside := area.Box("Config recovery", true)
	text := sheet{width: inside.W}
	text.say(canvas.Plain.Stress("The configuration cannot be used, so it is not known which project is which."))
	text.gap()
	p.explain(&text, p.cause, origin.Target{Machine: origin.Local()})
	text.gap()
	text.say(canvas.Muted.Say("Nothing has been changed, and whatever was running still is. Mend the file, and press Enter."))
	inside.Lines(text.lines)
}

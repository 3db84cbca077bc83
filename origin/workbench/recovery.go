package workbench

import (
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
)

// recoveryPage replaces every other page while config.json cannot be read.
type recoveryPage struct {
	baseView
	cause          *fault.Error
	formatCommands fleet.CommandFormatter
	retry          func()
}

func (*recoveryPage) title() string { return "Recovery" }

func (p *recoveryPage) bindings() []binding {
	return []binding{bind("Enter r", "read it again", "Read the configuration again", p.retry)}
}

func (p *recoveryPage) draw(area canvas.Area) {
	inside := area.Box("Config recovery", true)
	text := textBlock{width: inside.W}
	text.add(canvas.Plain.Bold("The configuration cannot be used, so no project can be listed or changed."))
	text.blank()
	text.failure(p.cause, origin.Target{Machine: origin.Local()}, p.formatCommands)
	text.blank()
	text.add(canvas.Muted.Text("Nothing was changed or stopped. Fix the file, and then press Enter."))
	inside.Lines(text.lines)
}

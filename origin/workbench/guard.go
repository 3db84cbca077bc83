package workbench

import (
	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
)

// incidents adds each open incident, with what to type.
func (t *textBlock) incidents(s subject, formatCommands fleet.CommandFormatter) {
	for _, incident := range s.standing.Incidents() {
		t.concern("Incident", incident, s, formatCommands)
	}
}

// guard adds whether the project is guarded and who would be told, if that is known.
func (t *textBlock) guard(s subject, formatCommands fleet.CommandFormatter) {
	if s.standing.Guard.Known {
		t.concern("Guard", s.standing.GuardLine(), s, formatCommands)
	}
}

// backup adds the time of the last good backup, if that is known.
func (t *textBlock) backup(s subject, formatCommands fleet.CommandFormatter) {
	if s.standing.Backup.Known {
		t.concern("Backup", s.standing.BackupLine(), s, formatCommands)
	}
}

func (t *textBlock) concern(label string, concern fleet.Concern, s subject, formatCommands fleet.CommandFormatter) {
	t.styledField(label, badge(concern.Tone, concern.Text))
	t.advice(fault.Advice{Next: concern.Next}, s.target, formatCommands)
}

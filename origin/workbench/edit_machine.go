package workbench

import (
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

func (u *ui) renameMachine(machine origin.Machine) {
	label := newField("Label", machine.Label)
	label.required = true
	f := &form{title: "Rename " + machine.Name(), verb: "rename", fields: []*formField{label}, intro: "What runs there is not affected."}
	f.submit = func() {
		rename := u.operationTask(op.AsAny(op.RenameMachine(label.trimmed())), origin.Target{Machine: machine})
		rename.back = func() { f.reopen(u) }
		u.runTask(rename)
	}
	u.openDialog(f)
}

func (u *ui) disableMachine(machine origin.Machine) {
	u.openDialog(&confirmDialog{
		title: "Disable " + machine.Name() + "?", verb: "disable",
		confirmed: func() { u.runTask(u.operationTask(op.AsAny(op.DisableMachine()), origin.Target{Machine: machine})) },
		describe: func(text *textBlock) {
			text.add(canvas.Warn.Text("What runs there goes on, out of sight and out of the brake's reach, until you enable the machine again."))
		},
	})
}

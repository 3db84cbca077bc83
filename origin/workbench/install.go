package workbench

import (
	"strings"

	"alicectl/origin"
	"alicectl/origin/install"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

func (u *ui) installRelease(machine origin.Machine) {
	version := newField("Version", "the newest stable one")
	archive := newField("Archive", "a file here; if empty, a release is downloaded")
	f := &form{
		title: "Install OpenAlice on " + machine.Name(), verb: "install", fields: []*formField{version, archive},
		intro: "The release becomes the current one only if the machine has none. No project is started, stopped or moved to it.",
	}
	f.submit = func() {
		wanted := install.Wanted{Version: version.trimmed(), Archive: archive.trimmed()}
		if err := wanted.Check(); err != nil {
			u.showError(err)
			f.reopen(u)
			return
		}
		var done op.Installed
		change := taskFor(u, op.Install{Wanted: wanted}, origin.Target{Machine: machine}, &done)
		change.onEsc = interrupt
		change.back = func() { f.reopen(u) }
		change.showResult = func(notices []string) { u.showInstalled(machine, done, notices) }
		u.runTask(change)
	}
	u.openDialog(f)
}

func (u *ui) showInstalled(machine origin.Machine, done op.Installed, notices []string) {
	u.openDialog(&reportDialog{title: "OpenAlice " + done.Release.Version + " is on " + machine.Name(), describe: func(text *textBlock) {
		switch done.Current {
		case done.Release.Name():
			text.add(canvas.Good.Text("It is the current release."))
		case "":
			text.add(canvas.Warn.Text("It was not made current, because " + done.Reason + "."))
		default:
			text.add(canvas.Warn.Text("The current release is still " + done.Current + ", and projects go on using it."))
		}
		text.styledField("Note", canvas.Warn.Text(strings.Join(notices, "\n")))
		text.field("Release", done.Dir())
		text.field("Removed", strings.Join(done.Pruned, ", "))
	}})
}

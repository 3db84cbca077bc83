package workbench

import (
	"cmp"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
)

const putBackIntro = "The backup is checked first, and nothing changes until you agree."

func (u *ui) openPutBack(s subject) {
	u.openDialog(&choiceDialog{title: "Put " + s.name() + " back", question: "Where is its backup?", options: []option{
		{canvas.Line{canvas.Plain.Text("In a file on this computer")}, func() { u.putBackFromFile(s) }},
		{canvas.Line{canvas.Plain.Text("In a restic repository")}, func() { u.putBackFromRepository(s) }},
	}})
}

func (u *ui) putBackFromFile(s subject) {
	archive := newArchiveFields()
	f := &form{
		title: "Put " + s.name() + " back", verb: "check", intro: putBackIntro,
		fields: []*formField{archive.file, archive.passphrase, archive.identity},
	}
	f.submit = func() { u.reviewPutBack(archive.stored(), attended(s.target), f) }
	u.openDialog(f)
}

func (u *ui) putBackFromRepository(s subject) {
	target := attended(s.target)
	fields, snapshot := newRepositoryFields(target.Machine, false), newSnapshotField()
	f := &form{title: "Put " + s.name() + " back", verb: "check", intro: putBackIntro, fields: append(fields.all(), snapshot)}
	f.submit = func() {
		u.withRepository(fields, target, f, func(repository *transfer.Repository) {
			u.reviewPutBack(transfer.Stored{Repository: repository, Snapshot: snapshot.trimmed()}, target, f)
		})
	}
	u.openDialog(f)
}

func (u *ui) reviewPutBack(backup transfer.Stored, target origin.Target, from *form) {
	planning := u.planTask(op.PutBack{From: backup}, target, func(plan op.Plan, notices []string) {
		var done api.Replacement
		change := taskFor(u, op.PutBack{From: backup, Reviewed: plan.Replacement}, target, &done)
		change.showResult = func(notices []string) {
			outcome := "It is as it was at " + done.Contents.CreatedAt + ". The old home is retired, in " + done.KeptAt
			u.showOutcome("Put "+target.Name()+" back", outcome, notices)
		}
		u.openDialog(&confirmDialog{
			title: plan.Question, verb: "put back", confirmed: func() { u.runTask(change) },
			describe: func(text *textBlock) { text.replacement(*plan.Replacement, notices) },
		})
	})
	planning.back = func() { from.reopen(u) }
	u.runTask(planning)
}

// replacement puts first what could cost money.
func (t *textBlock) replacement(plan api.Replacement, notices []string) {
	t.styledField("Accounts", canvas.Warn.Bold(cmp.Or(strings.Join(plan.Changes, "\n"), "no account or guard changes")))
	if len(plan.Rewound) > 0 {
		t.styledField("Rewound", canvas.Bad.Text("these cannot be read, and lose the trades or runs since: "+strings.Join(plan.Rewound, ", ")))
	}
	t.styledField("Note", canvas.Warn.Text(strings.Join(notices, "\n")))
	t.field("Role", fmt.Sprintf("stays %s, and the mode does not rise above %s", plan.Role, plan.Mode))
	t.field("Backup", format.Files(plan.Contents.Files, plan.Contents.Bytes))
	t.field("Home", plan.Home+" is replaced, and kept beside the new one")
	t.field("Kept", strings.Join(plan.Kept, "\n"))
}

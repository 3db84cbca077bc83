package workbench

import (
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
)

func (u *ui) rollBack(s subject) {
	target := attended(s.target)
	u.withPlan(op.Rollback{}, target, func(plan op.Plan) {
		u.openDialog(&confirmDialog{
			title: "Roll back " + s.name() + "?", verb: "roll back",
			confirmed: func() { u.runTask(u.operationTask(op.AsAny(op.Rollback{Agreed: plan.Rollback}), target)) },
			describe:  func(text *textBlock) { text.rollback(*plan.Rollback, s) },
		})
	})
}

// rollback puts the accounts and guards before the files, which may be many.
func (t *textBlock) rollback(plan api.RollbackPlan, s subject) {
	t.add(canvas.Warn.Text(op.RollbackText(plan)))
	t.stakes(s)
	rewind := plan.Rewind
	if rewind == nil {
		t.field("Data", "stays as it is, since no migration has run")
		return
	}
	t.styledField("Data", canvas.Warn.Bold("goes back to "+ago(rewind.TakenAt)+", which undoes changes to "+format.Count(rewind.Files.Count, "file")))
	t.styledField("Accounts", canvas.Bad.Text(strings.Join(rewind.Accounts, "\n")))
	t.field("Kept", fmt.Sprintf("trade ledgers, schedule markers, logins, the role and the mode (%s)", rewind.Mode))
	var files []string
	for _, file := range rewind.Files.Paths {
		files = append(files, file.Note+" "+file.Path)
	}
	t.field("Undone", strings.Join(files, "\n"))
}

package workbench

import (
	"cmp"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/op"
	"alicectl/origin/promote"
	"alicectl/origin/workbench/canvas"
)

// promote takes y for an answer, unless a copy may be trading out of reach. The user must then type that it is off.
func (u *ui) promote(s subject) {
	target := attended(s.target)
	u.withPlan(op.Promote{OriginalIsOff: true}, target, func(plan op.Plan) {
		reviewed := plan.Promotion
		inDoubt := len(reviewed.Doubts) > 0
		if plan.Question == "" && !inDoubt && len(reviewed.Project.Role.Unretired) == 0 {
			u.notify(canvas.Good, s.name()+" is the active copy already")
			return
		}
		title := "Promote " + s.name() + "?"
		run := func() {
			u.runTask(u.operationTask(op.AsAny(op.Promote{OriginalIsOff: inDoubt, Reviewed: reviewed}), target))
		}
		describe := func(text *textBlock) { text.promotion(plan.Question, *reviewed) }
		if inDoubt {
			u.openDialog(&typedDialog{title: title, verb: "promote", answer: "the original is off", describe: describe, confirmed: run})
			return
		}
		u.openDialog(&confirmDialog{title: title, verb: "promote", describe: describe, confirmed: run})
	})
}

func (t *textBlock) promotion(question string, plan promote.Plan) {
	if len(plan.Doubts) > 0 {
		t.add(canvas.Bad.Bold("Another copy may still be trading: " + strings.Join(plan.Doubts, "; ")))
		t.styledField("Hint", canvas.Warn.Text(promote.RevokeAdvice))
	}
	t.add(canvas.Warn.Text(cmp.Or(question, "Record that the original is retired?")))
	t.blank()
	role := plan.Project.Role
	if role.Standby == nil {
		return
	}
	t.styledField("Mode", canvas.Warn.Text(string(cmp.Or(role.Mode, api.TradingPro))))
	t.field("This copy", fmt.Sprintf("was taken from %s %s", role.Standby.From, ago(role.Standby.CopiedAt)))
	if !plan.Project.Running {
		t.styledField("Stopped", canvas.Warn.Text("nothing trades until you start it"))
	}
	if issues := plan.Project.Issues; len(issues) > 0 {
		t.styledField("Issues", canvas.Warn.Text("these will fire in it, those that are overdue at once: "+strings.Join(issues, ", ")))
	}
}

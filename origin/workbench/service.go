package workbench

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

func (u *ui) changeService(operation op.ChangeService, s subject) {
	target, description := attended(s.target), operation.Describe()
	var changed api.ServiceChanged
	change := taskFor(u, operation, target, &changed)
	change.done = func() {
		if changed.Audit != nil {
			u.showAudit(s, *changed.Audit)
		}
	}
	u.withPlan(operation, target, func(plan op.Plan) {
		if plan.Question == "" {
			u.runTask(change)
			return
		}
		verb, _, _ := strings.Cut(strings.ToLower(description.Verb), " ")
		u.openDialog(&confirmDialog{
			title: description.Verb + " " + s.name() + "?", verb: verb, confirmed: func() { u.runTask(change) },
			describe: func(text *textBlock) {
				text.add(canvas.Warn.Text(description.Warning))
				text.stakes(s)
				text.blank()
				for _, action := range plan.Service.Actions {
					text.add(canvas.Plain.Text("- " + action))
				}
			},
		})
	})
}

func (u *ui) showAudit(s subject, audit api.ServiceAudit) {
	u.openDialog(&reportDialog{title: "The service of " + s.name(), describe: func(text *textBlock) {
		text.styledField("Survives", survivalText(audit.Survives))
		for _, finding := range audit.Findings {
			if finding.Severity != api.SeverityOK {
				text.styledField(string(finding.Severity), canvas.Warn.Text(finding.Summary))
				text.advice(finding.Advice, s.target, u.FormatCommands)
			}
		}
	}})
}

package workbench

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

// showToken reads the admin token, which no page holds, and shows it until the dialog is closed.
func (u *ui) showToken(s subject) {
	var token string
	u.runTask(task{
		title: "Reading the admin token of " + s.name(), target: s.target, onEsc: abandon,
		work: func(ctx context.Context, watch api.Watcher) (_ string, err error) {
			token, err = u.Origin.AdminToken(ctx, attended(s.target), watch)
			return "", err
		},
		showResult: func([]string) {
			u.openDialog(&reportDialog{
				title:    "The admin token of " + s.name(),
				describe: func(text *textBlock) { text.add(canvas.Accent.Text(token)) },
				buttons:  []binding{closeThen("y", "copy", func() { u.copyText("the token", token) })},
			})
		},
	})
}

func (u *ui) replaceToken(s subject) {
	u.confirmQuestion(op.ReplaceAdminToken{}, attended(s.target), "replace", func() { u.showToken(s) })
}

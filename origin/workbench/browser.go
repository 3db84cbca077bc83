package workbench

import (
	"context"

	"alicectl/origin/workbench/canvas"
)

func (u *ui) openWebUI() {
	u.openInBrowser("the Web UI of "+u.project.target.Name(), func(ctx context.Context) error {
		return u.Relay.OpenProject(ctx, u.Environ)
	})
}

func (u *ui) openDashboard() {
	u.openInBrowser("the dashboard", func(ctx context.Context) error {
		return u.Relay.OpenDashboard(ctx, u.Environ)
	})
}

func (u *ui) openInBrowser(what string, open func(context.Context) error) {
	u.workers.perform(open, func(err error) {
		if err != nil {
			u.showError(err)
			return
		}
		u.notify(canvas.Good, "Opened "+what)
	})
}

func (u *ui) copySignInLink() {
	link, err := u.Relay.SignInLink()
	if err != nil {
		u.showError(err)
		return
	}
	u.copyText("the sign-in link", link)
}

package workbench

import (
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/relay"
	"alicectl/origin/workbench/canvas"
)

// maxCopy is the most that is sent to the clipboard, in bytes. Terminals drop much more than that.
const maxCopy = 24 << 10

func (u *ui) openWebUI() {
	u.openInBrowser("the Web UI of "+nameOf(u.project.target), func(ctx context.Context) error {
		return u.Relay.OpenProject(ctx, u.Environ)
	})
}

func (u *ui) openDashboard() {
	u.openInBrowser("the dashboard", func(ctx context.Context) error {
		return relay.OpenBrowser(ctx, u.Environ, u.Relay.Access.LauncherURL())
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

// copyText sends lines to the clipboard by OSC 52. They are escaped, since they may be pasted into a terminal.
func (u *ui) copyText(what string, lines ...string) {
	for i := range lines {
		lines[i] = api.Printable(lines[i])
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxCopy {
		text = strings.ToValidUTF8(text[:maxCopy], "")
		what = "the first 24 KiB of " + what
	}
	u.Screen.SetClipboard([]byte(text))
	u.notify(canvas.Good, "Sent "+what+" to the terminal's clipboard")
}

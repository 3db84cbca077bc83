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

func (b *ui) openWeb() {
	b.openInBrowser("the Web UI of "+nameOf(b.session.target), func(ctx context.Context) error {
		return b.Relay.OpenProject(ctx, b.Environ)
	})
}

func (b *ui) copySignInLink() {
	link, err := b.Relay.SignInLink()
	if err != nil {
		b.fail(err)
		return
	}
	b.copyText("the sign-in link", link)
}

func (b *ui) browse(address, what string) {
	b.openInBrowser(what, func(ctx context.Context) error { return relay.OpenBrowser(ctx, b.Environ, address) })
}

func (b *ui) openInBrowser(what string, open func(context.Context) error) {
	b.perform(open, func(err error) {
		b.tell(canvas.Good, "Opened "+what)
		b.fail(err)
	})
}

// copyText sends lines to the clipboard by OSC 52, escaped, since they will be pasted into some terminal.
func (b *ui) copyText(what string, lines ...string) {
	for i := range lines {
		lines[i] = api.Printable(lines[i])
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxCopy {
		text, what = strings.ToValidUTF8(text[:maxCopy], ""), "the first 24 KiB of "+what
	}
	b.Screen.SetClipboard([]byte(text))
	b.tell(canvas.Good, "Sent "+what+" to the terminal's clipboard")
}

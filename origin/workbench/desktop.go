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

func (b *bench) openWeb() {
	b.browse(b.state.Attachment.Address.URL(), "the Web UI of "+nameOf(b.session.target))
}

func (b *bench) browse(address, what string) {
	b.perform(func(ctx context.Context) error { return relay.OpenBrowser(ctx, b.Environ, address) }, func(err error) {
		b.tell(canvas.Good, "Opened "+what)
		b.fail(err)
	})
}

// copyText sends lines to the clipboard by OSC 52, escaped, since they will be pasted into some terminal.
func (b *bench) copyText(what string, lines ...string) {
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

package workbench

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
)

const (
	// maxCopy is the most that is sent to the clipboard, in bytes. Terminals drop much more than that.
	maxCopy   = 24 << 10
	copyLimit = 2 * time.Second
)

// copyText puts lines on the clipboard. They are escaped, since they may be pasted into a terminal.
func (u *ui) copyText(what string, lines ...string) {
	for i := range lines {
		lines[i] = api.Printable(lines[i])
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxCopy {
		text = strings.ToValidUTF8(text[:maxCopy], "")
		what = "the first 24 KiB of " + what
	}
	if !inMacTerminal(u.Environ) {
		u.copyByTerminal(what, text)
		return
	}
	u.workers.perform(func(ctx context.Context) error { return pbcopy(ctx, u.Environ, text) }, func(err error) {
		if err != nil {
			u.copyByTerminal(what, text)
			return
		}
		u.notify(canvas.Good, "Copied "+what)
	})
}

// copyByTerminal uses OSC 52, to which a terminal gives no answer.
func (u *ui) copyByTerminal(what, text string) {
	if api.Getenv(u.Environ, "TERM_PROGRAM") == "Apple_Terminal" {
		u.notify(canvas.Bad, "Not copied: Terminal ignores the request, and pbcopy could not be used")
		return
	}
	u.Screen.SetClipboard([]byte(text))
	u.notify(canvas.Good, "Asked the terminal to copy "+what)
}

// inMacTerminal reports whether the user sits at this Mac, whose terminals ignore OSC 52 or have it turned off.
// macOS names the app in __CFBundleIdentifier, which unlike TERM_PROGRAM is kept under tmux.
func inMacTerminal(environ []string) bool {
	inApp := api.Getenv(environ, "__CFBundleIdentifier") != "" || api.Getenv(environ, "TERM_PROGRAM") == "Apple_Terminal"
	return inApp && api.Getenv(environ, "SSH_CONNECTION") == ""
}

func pbcopy(ctx context.Context, environ []string, text string) error {
	ctx, cancel := context.WithTimeout(ctx, copyLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", "pbcopy")        // env searches the PATH of environ
	cmd.Env = slices.Concat(environ, []string{"LC_ALL=en_US.UTF-8"}) // pbcopy reads its input by the locale
	cmd.Stdin = strings.NewReader(text)
	return cmd.Run()
}

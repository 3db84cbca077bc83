package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// inForeground reports whether file is a terminal that this process may use without being stopped.
func inForeground(file *os.File) bool {
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && int32(group) == int32(unix.Getpgrp())
}

// interactive reports whether a command's own questions can be asked.
func (a *app) interactive() bool { return inForeground(a.Stdin) && inForeground(a.Stdout) }

// confirm asks before a change, unless --yes has answered. It says so if the answer is no.
func (a *app) confirm(ctx context.Context, question string, byDefault bool) (bool, error) {
	if a.flags.yes {
		return true, nil
	}
	if !a.interactive() {
		return false, fault.Errorf(fault.CodeUsage, "this needs confirmation, and there is no terminal to ask on: %s", question).
			WithHint("--yes confirms it")
	}
	agreed, err := terminal{a.console}.yesOrNo(ctx, question, byDefault)
	if err == nil && !agreed {
		a.errf("Nothing was changed.")
	}
	return agreed, err
}

// sshPrompter asks SSH's questions as ssh does, on the terminal itself, so that a result can still be piped.
func (a *app) sshPrompter() origin.Prompter {
	if !inForeground(a.Stdin) && !inForeground(a.Stderr) {
		return nil
	}
	return terminal{a.console}
}

// terminal asks questions on the controlling terminal.
type terminal struct{ *console }

// Confirm implements origin.Prompter.
func (t terminal) Confirm(ctx context.Context, question string) (bool, error) {
	return t.yesOrNo(ctx, question, false)
}

func (t terminal) yesOrNo(ctx context.Context, question string, byDefault bool) (bool, error) {
	choices := " [y/N] "
	if byDefault {
		choices = " [Y/n] "
	}
	for prompt := question + choices; ; prompt = "Please answer yes or no." + choices {
		answer, err := t.Ask(ctx, prompt, true)
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "":
			return byDefault && err == nil, err
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}

// Ask implements origin.Prompter.
func (t terminal) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	t.clearProgress()
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer tty.Close()
	fd := int(tty.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // it fails only if the terminal is gone

	lines := strings.Split(prompt, "\n")
	last := api.Printable(lines[len(lines)-1])
	editor := term.NewTerminal(keyboard{ctx: ctx, File: tty}, last)
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	for _, line := range lines[:len(lines)-1] {
		_, _ = tty.WriteString(api.Printable(line) + "\r\n")
	}
	var answer string
	if echo {
		answer, err = editor.ReadLine()
	} else {
		answer, err = editor.ReadPassword(last)
	}
	if err != nil {
		_, _ = tty.WriteString("\r\n")
	}
	if errors.Is(err, io.EOF) { // Ctrl+C or Ctrl+D
		err = context.Canceled
	}
	return answer, err
}

// keyboard is a terminal whose Read obeys a context. It uses select, since macOS cannot poll /dev/tty.
type keyboard struct {
	ctx context.Context
	*os.File
}

// Read takes one byte at a time, so that what was typed ahead stays for the next question.
func (k keyboard) Read(p []byte) (int, error) {
	fd := int(k.Fd())
	for k.ctx.Err() == nil {
		var readable unix.FdSet
		readable.Set(fd)
		ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{Usec: 100_000})
		if ready > 0 || (err != nil && !errors.Is(err, unix.EINTR)) {
			return k.File.Read(p[:1])
		}
	}
	return 0, context.Cause(k.ctx)
}

package workbench

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin/shell"
	"alicectl/origin/workbench/canvas"
)

// openShell starts a shell as a task, so that SSH's questions and any failure appear on the screen, and then gives it the terminal.
func (u *ui) openShell(s subject) {
	options := shell.Options{Terminal: true, Stdin: u.Stdin, Stdout: u.Stdout, Stderr: u.Stdout, Environ: u.Environ}
	var session *shell.Session
	u.runTask(task{
		title: "Opening a shell in " + s.name(), target: s.target, onEsc: interrupt,
		work: func(ctx context.Context, watch api.Watcher) (outcome string, err error) {
			session, err = shell.Open(ctx, u.Origin, attended(s.target), options, watch)
			return "Opened a shell in " + s.name(), err
		},
		done: func() { u.runShell(session, s.name()) },
	})
}

// runShell leaves the screen until the shell ends. The relay and the readings go on meanwhile.
func (u *ui) runShell(session *shell.Session, name string) {
	if err := u.Screen.Suspend(); err != nil {
		session.Close()
		u.showError(err)
		return
	}
	u.inShell = true
	fmt.Fprintln(u.Stdout, api.Printable("This is a shell in "+name+". Leave it with exit to return to the workbench."))
	run := func(ctx context.Context) (int, error) { return session.Run(ctx, nil) }
	request(u.workers.ctx, u.workers, run, func(status int, err error) {
		if u.Screen.Resume() != nil { // the terminal is gone
			u.quit()
			return
		}
		u.inShell = false
		u.frame.Invalidate()
		u.notify(canvas.Muted, fmt.Sprintf("The shell in %s ended with status %d", name, status))
		if err != nil {
			u.notify(canvas.Muted, "Left the shell in "+name)
			u.showError(err)
		}
	})
}

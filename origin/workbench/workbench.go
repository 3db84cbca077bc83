// Package workbench is alicectl's full-screen terminal interface. It draws what the
// origin knows and sends the user's requests, and has no files or rules of its own.
//
// Begin at ui.loop, and at bindings.go, the table of keys. Each page and dialog is a
// view in a file of its own, and holds only what it needs: a host to open dialogs and
// show notices, a backend to read from, or a few functions. Work that the user waits
// for is a task. All text is drawn through package canvas, which escapes and clips it.
//
// One goroutine owns the screen and every value in this package. Anything that may
// block runs in a worker, which posts its result back as a function to run there.
package workbench

import (
	"context"
	"os"
	"time"

	"github.com/gdamore/tcell/v2"

	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/relay"
	"alicectl/origin/workbench/canvas"
)

// FleetInterval is the time between two readings of a machine that the workbench expects.
const FleetInterval = 4 * time.Second

const (
	// redrawDelay batches the changes that no key caused into one frame.
	redrawDelay = 100 * time.Millisecond
	// clockTick is how often ages and clocks are redrawn.
	clockTick = time.Second
)

// Options are what a workbench runs on.
type Options struct {
	// Screen has been initialised. Run always finishes it.
	Screen tcell.Screen
	// Stdin and Stdout are the screen's terminal, which a shell takes over.
	Stdin, Stdout *os.File
	Origin        *origin.Origin
	// Runner makes every change.
	Runner op.Runner
	// Prompter must also be the Origin's Prompter and Watch.
	Prompter       *Prompter
	Relay          *relay.Relay
	Launch         Launch
	Environ        []string
	FormatCommands fleet.CommandFormatter
	// ChangePending, if set, is called after the terminal is restored, if a change is still under way.
	ChangePending func()
}

// WhenIdle is posted to the screen in a tcell.EventInterrupt. It is called once
// the work that earlier input began is done and drawn, or waits for an answer.
type WhenIdle func()

// ui owns the screen, and connects the pages and dialogs to each other and to the origin.
type ui struct {
	Options
	workers *workers
	term    termOptions
	frame   canvas.Frame
	input   inputState

	conn   connection
	launch launchState
	// project is nil while no project is connected.
	project *connectedProject

	fleet    *fleetPage
	help     *helpPage
	recovery *recoveryPage
	page     page
	dialogs  []view
	notice   notice
	// skipRedraw is set by a result that can wait for the next clock tick to be drawn.
	skipRedraw bool
	// inShell says that a shell has the terminal.
	inShell bool
}

// Run shows the workbench until the user detaches or ctx ends. It stops no Runtime.
func Run(ctx context.Context, options Options) {
	u := &ui{Options: options, term: readTermOptions(options.Environ), workers: newWorkers(ctx, options.Screen.Fini)}
	defer u.Screen.Fini() // for a panic
	defer u.quit()
	u.Runner.Confirm = u.Prompter.confirmInterrupt
	u.frame.Palette = u.term.palette
	u.fleet = newFleetPage(u, &u.conn, u.FormatCommands)
	u.help = &helpPage{host: u, bindingsOn: u.bindingsOn}
	u.Screen.EnablePaste()
	if u.term.mouse {
		u.Screen.EnableMouse(tcell.MouseButtonEvents)
	}

	events := make(chan tcell.Event, 64)
	u.workers.spawn(func() { u.Screen.ChannelEvents(events, u.workers.ctx.Done()) })
	if u.term.greeting {
		u.notify(canvas.Accent, "Every OpenAlice, in one place. Press ? for the keys, or / to find a command.")
		u.notice.animated = u.term.motion
	}
	u.open()
	u.loop(events)

	u.quit()
	u.Screen.Fini()
	if d := u.conn.runningTask(); d != nil && d.outlivesWorkbench() && u.ChangePending != nil {
		u.ChangePending()
	}
	u.workers.running.Wait()
}

func (u *ui) quit() { u.workers.cancel() }

func (u *ui) loop(events <-chan tcell.Event) {
	redraw := time.NewTimer(0)
	defer redraw.Stop()
	var due time.Time
	drawWithin := func(wait time.Duration) {
		if next := time.Now().Add(wait); due.IsZero() || next.Before(due) {
			due = next
			redraw.Reset(wait)
		}
	}
	draw := func() {
		u.draw()
		due = time.Time{}
		if u.animating() {
			drawWithin(redrawDelay)
		}
		drawWithin(fleet.UntilBeat(time.Now(), clockTick))
	}
	draw()
	for u.workers.ctx.Err() == nil {
		state, changed := u.Relay.Controller.State().Next()
		if u.setTunnelState(state) {
			drawWithin(redrawDelay)
		}
		if len(u.input.idlers) > 0 && u.idle() {
			draw()
			u.input.callIdlers()
		}
		select {
		case event, open := <-events:
			if !open {
				return
			}
			u.handle(event)
			if len(events) == 0 {
				draw()
			}
		case result := <-u.workers.results:
			busy := u.workers.busy
			u.skipRedraw = false
			result()
			if u.workers.busy < busy {
				draw()
			} else if !u.skipRedraw {
				drawWithin(redrawDelay)
			}
		case asked := <-u.Prompter.questions:
			u.ask(asked)
			draw()
		case event := <-u.Prompter.notices:
			u.notify(canvas.Warn, event.Text)
			drawWithin(0)
		case <-changed:
		case <-redraw.C:
			draw()
		case <-u.workers.ctx.Done():
		}
	}
}

func (u *ui) idle() bool {
	_, asking := u.focus().(*questionDialog)
	return u.workers.busy == 0 || asking
}

func (u *ui) animating() bool {
	return u.term.motion && (u.conn.runningTask() != nil || u.notice.animating())
}

// Package workbench is the full-screen face of alicectl. It draws the origin's
// read models and sends its requests, and has no files or rules of its own.
//
// One goroutine owns the screen and every value in this package. Whatever may
// wait runs in a worker, which hands its result back as a function to run there.
package workbench

import (
	"context"
	"time"

	"github.com/gdamore/tcell/v2"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/relay"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

// FleetInterval is the time between two readings of a machine that the workbench expects.
const FleetInterval = 4 * time.Second

const (
	// A change that no key caused is drawn within settle, so that many cost one frame.
	settle = 100 * time.Millisecond
	// heartbeat keeps ages and clocks right.
	heartbeat = time.Second
)

// Options are what a workbench runs on.
type Options struct {
	// Screen has been initialised. Run finishes it, however it ends.
	Screen tcell.Screen
	Origin *origin.Origin
	// Desk is the Origin's Prompter and Watch.
	Desk    *Prompter
	Relay   *relay.Relay
	Launch  Launch
	Environ []string
	Spell   fleet.CommandFormatter
	// Lingering, if set, is called once the terminal is restored, if a change is still under way.
	Lingering func()
}

// WhenIdle is posted to the screen in a tcell.EventInterrupt. It is called once
// the work that earlier input began is done and drawn, or waits for an answer.
type WhenIdle func()

// ui ties the screen to what is known and to what is shown.
type ui struct {
	Options
	*workers
	manners termOptions
	frame   canvas.Frame
	input   inputState

	state  tunnel.State
	launch launchState
	// session is nil while no target is selected.
	session *session

	fleet    *fleetPage
	help     *helpPage
	recovery *recoveryPage
	page     page
	overlays []view
	notice   notice
	// routine is set by a result that can wait for the next heartbeat to be drawn.
	routine bool
	// lastFlight is nil until there has been one.
	lastFlight *taskDialog
}

// Run shows the workbench until the user detaches or ctx ends. It stops no Runtime.
func Run(ctx context.Context, options Options) {
	b := &ui{Options: options, manners: mannersOf(options.Environ), workers: newWorkers(ctx, options.Screen.Fini)}
	defer b.Screen.Fini() // for a panic
	defer b.dismiss()
	b.frame.Palette = b.manners.palette
	b.fleet, b.help = newFleetPage(b), &helpPage{ui: b}
	b.Screen.EnablePaste()
	if b.manners.mouse {
		b.Screen.EnableMouse(tcell.MouseButtonEvents)
	}

	events := make(chan tcell.Event, 64)
	b.spawn(func() { b.Screen.ChannelEvents(events, b.life.Done()) })
	if b.manners.boot {
		b.notice = notice{text: canvas.Accent.Say("Every OpenAlice, from one seat. ? explains the keys, and / finds a command."), since: time.Now(), typed: b.manners.motion}
	}
	b.open()
	b.loop(events)

	b.dismiss()
	b.Screen.Fini()
	if f := b.flying(); f != nil && f.changes && b.Lingering != nil {
		b.Lingering()
	}
	b.running.Wait()
}

func (b *ui) loop(events <-chan tcell.Event) {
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
		b.draw()
		due = time.Time{}
		if b.animating() {
			drawWithin(settle)
		}
		drawWithin(fleet.UntilBeat(time.Now(), heartbeat))
	}
	draw()
	for b.life.Err() == nil {
		state, changed := b.Relay.Controller.State().Next()
		if b.adopt(state) {
			drawWithin(settle)
		}
		if len(b.input.idlers) > 0 && b.idle() {
			draw()
			b.input.callIdlers()
		}
		select {
		case event, open := <-events:
			if !open {
				return
			}
			if b.handle(event); len(events) == 0 {
				draw()
			}
		case result := <-b.results:
			busy := b.busy
			b.routine = false
			if result(); b.busy < busy {
				draw()
			} else if !b.routine {
				drawWithin(settle)
			}
		case asked := <-b.Desk.questions:
			b.ask(asked)
			draw()
		case event := <-b.Desk.notices:
			b.tell(canvas.Warn, event.Text)
			drawWithin(0)
		case <-changed:
		case <-redraw.C:
			draw()
		case <-b.life.Done():
		}
	}
}

func (b *ui) idle() bool {
	_, asking := b.focus().(*questionDialog)
	return b.busy == 0 || asking
}

func (b *ui) animating() bool {
	return b.manners.motion && (b.flying() != nil || b.notice.typing())
}

// fail shows an error that belongs to no page.
func (b *ui) fail(err error) {
	if err != nil && fault.CodeOf(err) != fault.CodeCancelled {
		b.tell(canvas.Bad, oneLine(fault.AsError(err)))
	}
}

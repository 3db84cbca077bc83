package workbench

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"alicectl/origin/workbench/canvas"
)

// inputState is what must be remembered from one event to the next.
type inputState struct {
	pasting, buttonDown bool
	idlers              []WhenIdle
}

func (s *inputState) callIdlers() {
	for _, idler := range s.idlers {
		idler()
	}
	s.idlers = nil
}

func (u *ui) handle(event tcell.Event) {
	switch event := event.(type) {
	case *tcell.EventKey:
		if !u.input.pasting {
			u.press(keyName(event))
		} else if field := u.focus().input(); field != nil && event.Key() == tcell.KeyRune {
			field.Insert(event.Rune()) // pasted text is never a command
		}
	case *tcell.EventPaste:
		u.input.pasting = event.Start()
	case *tcell.EventMouse:
		u.handleMouse(event)
	case *tcell.EventResize:
		u.frame.Invalidate()
	case *tcell.EventError: // the terminal is gone
		u.quit()
	case *tcell.EventInterrupt:
		if idler, ok := event.Data().(WhenIdle); ok {
			u.input.idlers = append(u.input.idlers, idler)
		}
	}
}

func (u *ui) handleMouse(event *tcell.EventMouse) {
	buttons, wasDown := event.Buttons(), u.input.buttonDown
	u.input.buttonDown = buttons&tcell.Button1 != 0
	switch {
	case !u.term.mouse:
	case buttons&tcell.WheelUp != 0:
		u.press("Up")
	case buttons&tcell.WheelDown != 0:
		u.press("Down")
	case u.input.buttonDown && !wasDown:
		u.draw() // the last frame may still show a project that has been disconnected
		if key := u.frame.Click(event.Position()); key != "" {
			u.press(key)
		}
	}
}

// keyName is a key as bindings name it.
func keyName(event *tcell.EventKey) string {
	switch key := event.Key(); {
	case key == tcell.KeyRune && event.Modifiers()&(tcell.ModAlt|tcell.ModCtrl) != 0:
		return event.Name()
	case key == tcell.KeyRune && event.Rune() == ' ':
		return "Space"
	case key == tcell.KeyRune:
		return string(event.Rune())
	case key == tcell.KeyBacktab:
		return "Shift+Tab"
	case key == tcell.KeyBackspace2:
		return "Backspace"
	default:
		return strings.Replace(tcell.KeyNames[key], "Ctrl-", "Ctrl+", 1)
	}
}

func (u *ui) press(key string) {
	if u.inShell {
		return // it was typed for the shell, a moment too early
	}
	if key == "Ctrl+C" || (key == "q" && u.tooSmall()) {
		u.quit()
		return
	}
	if u.tooSmall() || u.workers.ctx.Err() != nil {
		return // the user could not see what the key did
	}
	u.notice = notice{}
	if field := u.focus().input(); field != nil && field.Edit(key) {
		return
	}
	for _, b := range u.bindings() {
		if slices.Contains(b.keys, key) {
			u.invoke(b, key)
			return
		}
	}
}

func (u *ui) invoke(b binding, key string) {
	if b.disabled != "" {
		u.notify(canvas.Warn, "Cannot "+b.label+": "+b.disabled)
		return
	}
	if b.closesDialog {
		u.closeDialog(u.focus())
	}
	b.run(key)
}

package workbench

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"alicectl/origin/workbench/canvas"
)

// inputState is what one event must know of those before it.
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

func (b *ui) handle(event tcell.Event) {
	switch event := event.(type) {
	case *tcell.EventKey:
		if !b.input.pasting {
			b.press(keyName(event))
		} else if field := b.focus().field(); field != nil && event.Key() == tcell.KeyRune {
			field.Insert(event.Rune()) // pasted text is never a command
		}
	case *tcell.EventPaste:
		b.input.pasting = event.Start()
	case *tcell.EventMouse:
		b.point(event)
	case *tcell.EventResize:
		b.frame.Invalidate()
	case *tcell.EventError: // the terminal is gone
		b.dismiss()
	case *tcell.EventInterrupt:
		if idler, ok := event.Data().(WhenIdle); ok {
			b.input.idlers = append(b.input.idlers, idler)
		}
	}
}

func (b *ui) point(event *tcell.EventMouse) {
	buttons, wasDown := event.Buttons(), b.input.buttonDown
	b.input.buttonDown = buttons&tcell.Button1 != 0
	switch {
	case !b.manners.mouse:
	case buttons&tcell.WheelUp != 0:
		b.press("Up")
	case buttons&tcell.WheelDown != 0:
		b.press("Down")
	case b.input.buttonDown && !wasDown:
		b.draw() // the last frame's clicks may be about a target that has gone
		b.frame.Click(event.Position())
	}
}

// keyName is a key as the table of bindings spells it.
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

func (b *ui) press(key string) {
	if key == "Ctrl+C" || (key == "q" && b.tooSmall()) {
		b.dismiss()
		return
	}
	if b.tooSmall() || b.life.Err() != nil {
		return // nothing is done unseen
	}
	b.notice = notice{}
	if field := b.focus().field(); field != nil && field.Edit(key) {
		return
	}
	for _, bound := range b.bindings() {
		if slices.Contains(bound.keys, key) {
			b.invoke(bound, key)
			return
		}
	}
}

func (b *ui) invoke(bound binding, key string) {
	if bound.barred != "" {
		b.tell(canvas.Warn, "Cannot "+bound.label+": "+bound.barred)
		return
	}
	bound.run(key)
}

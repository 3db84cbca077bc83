package workbench

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// Prompter carries SSH's questions, and notices that belong to no request, to the screen. It is an origin.Prompter.
type Prompter struct {
	questions chan question
	notices   chan api.Event
}

type question struct {
	text            string
	yesOrNo, secret bool
	// answers has room for one, and is closed if the user declines.
	answers   chan string
	withdrawn <-chan struct{}
}

// NewPrompter makes a Desk, which must exist before the Origin that asks at it.
func NewPrompter() *Prompter {
	return &Prompter{questions: make(chan question), notices: make(chan api.Event, 8)}
}

// Watch is an api.Watcher. It never waits: the screen shows one notice at a time, so a flood is dropped.
func (d *Prompter) Watch(event api.Event) {
	if event.Kind == api.EventNotice {
		select {
		case d.notices <- event:
		default:
		}
	}
}

// Confirm implements origin.Prompter.
func (d *Prompter) Confirm(ctx context.Context, text string) (bool, error) {
	_, agreed := d.put(ctx, question{text: text, yesOrNo: true})
	return agreed, context.Cause(ctx)
}

// Ask implements origin.Prompter.
func (d *Prompter) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	answer, given := d.put(ctx, question{text: prompt, secret: !echo})
	if !given {
		return "", context.Canceled
	}
	return answer, nil
}

func (d *Prompter) put(ctx context.Context, q question) (answer string, given bool) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	q.answers, q.withdrawn = make(chan string, 1), ctx.Done()
	select {
	case d.questions <- q:
	case <-ctx.Done():
	}
	select {
	case answer, given = <-q.answers:
	case <-ctx.Done():
	}
	return answer, given
}

// questionDialog is one of SSH's questions.
type questionDialog struct {
	*ui
	question
	answer widget.Input
}

func (b *ui) ask(q question) {
	dialog := &questionDialog{ui: b, question: q, answer: widget.Input{Secret: q.secret}}
	b.push(dialog)
	b.spawn(func() {
		select {
		case <-q.withdrawn:
			b.post(func() { b.close(dialog) })
		case <-b.life.Done():
		}
	})
}

func (d *questionDialog) field() *widget.Input {
	if d.yesOrNo {
		return nil
	}
	return &d.answer
}

func (d *questionDialog) bindings() []binding {
	agree := func() { d.close(d); d.answers <- d.answer.Text() }
	decline := func() { d.close(d); close(d.answers) }
	if d.yesOrNo {
		return []binding{bind("y", "yes", "", agree), bind("n Esc Enter", "no", "", decline), d.detach()}
	}
	return []binding{bind("Enter", "answer", "", agree), bind("Esc", "cancel", "", decline), bind("Ctrl+C", "detach", "", d.dismiss)}
}

func (d *questionDialog) draw(area canvas.Area) {
	text := sheet{width: min(area.W-4, 96)}
	text.say(canvas.Plain.Say(d.text))
	inside := area.Dialog("SSH asks", text.width, max(10, len(text.lines)+2))
	above, below := inside.Top(min(len(text.lines)+1, inside.H-1))
	above.Lines(text.lines)
	if d.yesOrNo {
		d.drawButtons(below.Row(0), d.bindings()[:2])
	} else {
		d.answer.Draw(below.Row(0).Fill(canvas.Selected), true)
	}
}

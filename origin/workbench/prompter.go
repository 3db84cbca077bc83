package workbench

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// Prompter carries the questions of SSH and of operations, and notices that belong to no request, to the screen. It is an origin.Prompter.
type Prompter struct {
	questions chan question
	notices   chan api.Event
}

const sshTitle = "SSH asks"

type question struct {
	title, text     string
	yesOrNo, secret bool
	// answers has room for one answer, and is closed if the user declines.
	answers   chan string
	withdrawn <-chan struct{}
}

// NewPrompter makes a Prompter. It is made first, since the Origin needs it.
func NewPrompter() *Prompter {
	return &Prompter{questions: make(chan question), notices: make(chan api.Event, 8)}
}

// Watch is an api.Watcher. It never waits: the screen shows one notice at a time, so a flood is dropped.
func (p *Prompter) Watch(event api.Event) {
	if event.Kind == api.EventNotice {
		select {
		case p.notices <- event:
		default:
		}
	}
}

// Confirm implements origin.Prompter.
func (p *Prompter) Confirm(ctx context.Context, text string) (bool, error) {
	return p.confirm(ctx, sshTitle, text)
}

// confirmInterrupt is an op.Runner's Confirm.
func (p *Prompter) confirmInterrupt(ctx context.Context, text string) (bool, error) {
	return p.confirm(ctx, "Interrupt the project?", text)
}

func (p *Prompter) confirm(ctx context.Context, title, text string) (bool, error) {
	_, agreed := p.ask(ctx, question{title: title, text: text, yesOrNo: true})
	return agreed, context.Cause(ctx)
}

// Ask implements origin.Prompter.
func (p *Prompter) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	answer, given := p.ask(ctx, question{title: sshTitle, text: prompt, secret: !echo})
	if !given {
		return "", context.Canceled
	}
	return answer, nil
}

func (p *Prompter) ask(ctx context.Context, q question) (answer string, given bool) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	q.answers, q.withdrawn = make(chan string, 1), ctx.Done()
	select {
	case p.questions <- q:
	case <-ctx.Done():
	}
	select {
	case answer, given = <-q.answers:
	case <-ctx.Done():
	}
	return answer, given
}

// questionDialog is one of the Prompter's questions.
type questionDialog struct {
	question
	answer widget.Input
}

func (u *ui) ask(q question) {
	dialog := &questionDialog{question: q, answer: widget.Input{Secret: q.secret}}
	u.openDialog(dialog)
	u.workers.spawn(func() {
		select {
		case <-q.withdrawn:
			u.workers.post(func() { u.closeDialog(dialog) })
		case <-u.workers.ctx.Done():
		}
	})
}

func (d *questionDialog) input() *widget.Input {
	if d.yesOrNo {
		return nil
	}
	return &d.answer
}

func (d *questionDialog) bindings() []binding {
	agree := func() { d.answers <- d.answer.Text() }
	decline := func() { close(d.answers) }
	if d.yesOrNo {
		return []binding{closeThen("y", "yes", agree), closeThen("n Esc Enter", "no", decline)}
	}
	return []binding{closeThen("Enter", "answer", agree), closeThen("Esc", "cancel", decline)}
}

func (d *questionDialog) draw(area canvas.Area) {
	text := dialogText(area, wideDialogWidth)
	text.add(canvas.Plain.Text(d.text))
	inside := area.Dialog(d.title, text.width, max(10, len(text.lines)+2))
	above, below := inside.Top(min(len(text.lines)+1, inside.H-1))
	above.Lines(text.lines)
	if d.yesOrNo {
		drawButtons(below.Row(0), d.bindings()...)
	} else {
		d.answer.Draw(below.Row(0).Fill(canvas.Selected), true)
	}
}

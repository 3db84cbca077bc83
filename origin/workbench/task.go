package workbench

import (
	"context"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

// keptStages bounds what an agent can make the recorder hold.
const keptStages = 50

// work runs in a worker, and sums up what came of it.
type work func(ctx context.Context, watch api.Watcher) (outcome string, err error)

// task is something that the user asked for, and waits for.
type task struct {
	title  string
	target origin.Target
	work   work
	// changes says that earlier readings of the machine no longer hold afterwards.
	changes bool
	// optional lets Esc give it up, since it only looks.
	optional bool
	// disturbs is the target's state meanwhile, if its last reading would mislead.
	disturbs string
	// done, if set, follows success, and back follows giving up after a failure.
	done, back func()
}

// taskDialog is the Flight Recorder: a plan being carried out, stage by stage. It has all input until it ends.
type taskDialog struct {
	baseView
	*ui
	task
	began, ended time.Time
	cancel       context.CancelFunc
	stages       []stage
	output       string
	notices      []string
	failure      *fault.Error
}

// stage is one step of a flight. ended is zero while it is under way.
type stage struct {
	text         string
	began, ended time.Time
}

// flying is the flight under way, or nil.
func (b *ui) flying() *taskDialog {
	if f := b.lastFlight; f != nil && f.ended.IsZero() {
		return f
	}
	return nil
}

func (b *ui) runTask(p task) {
	ctx, cancel := context.WithCancel(b.life)
	f := &taskDialog{ui: b, task: p, began: time.Now(), cancel: cancel}
	b.lastFlight = f
	b.push(f)
	request(b.life, b.workers, func(context.Context) (string, error) {
		defer cancel()
		return p.work(ctx, func(event api.Event) {
			at := time.Now()
			b.post(func() { f.record(event, at) })
		})
	}, f.finish)
}

func (f *taskDialog) record(event api.Event, at time.Time) {
	switch {
	case !f.ended.IsZero():
	case event.Kind == api.EventStage:
		f.endStage(at)
		f.stages = append(f.stages[max(0, len(f.stages)-keptStages):], stage{text: event.Text, began: at})
	case event.Kind == api.EventNotice:
		f.notices = append(f.notices[max(0, len(f.notices)-2):], event.Text)
	case event.Kind == api.EventOutput:
		f.output = event.Text
	}
}

func (f *taskDialog) endStage(at time.Time) {
	if len(f.stages) > 0 {
		f.stages[len(f.stages)-1].ended = at
	}
}

func (f *taskDialog) finish(outcome string, err error) {
	if !f.ended.IsZero() {
		return
	}
	f.ended = time.Now()
	f.endStage(f.ended)
	if f.changes {
		f.fleet.invalidate(f.target.Machine)
	} else {
		f.fleet.reread(f.target.Machine.Key)
	}
	if err != nil {
		f.failure = fault.AsError(err)
		return
	}
	f.close(f)
	f.tell(canvas.Good, outcome+" ("+brief(f.ended.Sub(f.began))+")")
	if len(f.notices) > 0 {
		f.tell(canvas.Warn, outcome+"; "+strings.Join(f.notices, "; "))
	}
	if f.catchUp(); f.done != nil {
		f.done()
	}
}

// giveUp gives the keys back at once. The work ends by itself, and is no longer heard.
func (f *taskDialog) giveUp() {
	f.cancel()
	f.finish("", context.Canceled)
	f.close(f)
}

func (f *taskDialog) bindings() []binding {
	switch {
	case f.failure == nil && f.optional:
		return []binding{bind("Esc", "give up", "", f.giveUp), f.detach()}
	case f.failure == nil:
		return []binding{f.detach()}
	}
	return []binding{
		bind("Enter", "try again", "", func() { f.close(f); f.runTask(f.task) }),
		bind("Esc", "go back", "", func() {
			if f.close(f); f.back != nil {
				f.back()
			}
		}),
		f.detach(),
	}
}

func (f *taskDialog) draw(area canvas.Area) {
	text := sheet{width: min(area.W-4, 96)}
	if f.failure == nil {
		text.lines = []canvas.Line{{canvas.Plain.Stress(f.title).Fit(text.width - 8), canvas.Muted.Say(brief(time.Since(f.began)))}}
	} else {
		text.say(canvas.Bad.Stress(f.title + " failed"))
	}
	text.gap()
	after := sheet{width: text.width}
	after.pair("Output", canvas.Muted.Say(f.output))
	after.pair("Note", canvas.Warn.Say(strings.Join(f.notices, "\n")))
	if f.failure != nil {
		f.explain(&after, f.failure, f.target)
	}
	stages := f.stageLines(text.width)
	text.lines = append(text.lines, stages[max(0, len(stages)-max(2, area.H-6-len(after.lines))):]...)
	if len(stages) > 0 {
		text.gap()
	}
	text.lines = append(text.lines, after.lines...)
	inside := area.Dialog("Flight Recorder", text.width, max(10, len(text.lines)+2))
	above, buttons := inside.Top(inside.H - 1)
	if above.Lines(text.lines); f.failure != nil {
		f.drawButtons(buttons, f.bindings()[:2])
	}
}

func (f *taskDialog) stageLines(width int) (lines []canvas.Line) {
	for i, stage := range f.stages {
		mark, ended := canvas.Good.Say("✓ "), stage.ended
		switch {
		case ended.IsZero() && f.manners.motion:
			spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
			mark, ended = canvas.Accent.Say(string(spinner[int(time.Since(f.began)/settle)%len(spinner)])+" "), time.Now()
		case ended.IsZero():
			mark, ended = canvas.Accent.Say("› "), time.Now()
		case f.failure != nil && i == len(f.stages)-1:
			mark = canvas.Bad.Say("× ")
		}
		lines = append(lines, canvas.Line{mark, canvas.Plain.Say(stage.text).Fit(width - 10), canvas.Muted.Say(brief(ended.Sub(stage.began)))})
	}
	return lines
}

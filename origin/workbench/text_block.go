package workbench

import (
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
)

// labelWidth is the width of the labels beside values.
const labelWidth = 12

// textBlock collects lines, wrapped to its width.
type textBlock struct {
	width int
	lines []canvas.Line
}

func (t *textBlock) add(text canvas.Span) { t.lines = append(t.lines, text.Wrap(t.width)...) }

func (t *textBlock) blank() { t.lines = append(t.lines, nil) }

// field adds a labelled value, unless the value is empty.
func (t *textBlock) field(label, value string) { t.styledField(label, canvas.Plain.Text(value)) }

func (t *textBlock) styledField(label string, value canvas.Span) {
	t.lines = append(t.lines, value.WrapAfter(canvas.Muted.Text(label).Fit(labelWidth), t.width)...)
}

// advice adds a hint, and the suggested commands with the selectors that reach target.
func (t *textBlock) advice(advice fault.Advice, target origin.Target, formatCommands fleet.CommandFormatter) {
	t.field("Hint", advice.Hint)
	t.styledField("Try", canvas.Accent.Text(strings.Join(formatCommands(advice.Next, target), "\n")))
}

// failure adds an error with its advice, unless it is nil.
func (t *textBlock) failure(err *fault.Error, target origin.Target, formatCommands fleet.CommandFormatter) {
	if err == nil {
		return
	}
	t.styledField("Cause", canvas.Bad.Text(err.Message+" ("+string(err.Code)+")"))
	t.advice(err.Advice, target, formatCommands)
	t.styledField("Log", canvas.Muted.Text(strings.Join(err.Log, "\n")))
}

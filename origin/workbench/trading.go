package workbench

import (
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/health"
)

// tradingBadge is the trading state with the mode.
func tradingBadge(trading fleet.Trading) canvas.Span {
	return badge(trading.Tone(), trading.String())
}

// tradingProblem adds why a project does not trade as it should, and how to mend that.
func (t *textBlock) tradingProblem(s subject, formatCommands fleet.CommandFormatter) {
	t.field("Role", s.standing.Trading.Role)
	if warning := s.standing.Warning; warning != nil {
		t.styledField("Warning", canvas.Warn.Text(warning.Message))
		t.advice(warning.Advice, s.target, formatCommands)
	}
	if !s.isRunning() || s.standing.Trading.Detail == "" {
		return
	}
	t.styledField("Cause", canvas.Warn.Text(s.standing.Trading.Detail))
	if s.standing.Allows(fleet.ActionStartUTA) {
		t.field("To mend it", "press u to start UTA; if it is frozen, r restarts the project")
	} else if s.standing.Fault == nil {
		t.advice(s.advice, s.target, formatCommands)
	}
}

// drawTrading draws Home's box. What matters most comes first, since a small screen cuts it short.
func drawTrading(area canvas.Area, trading fleet.Trading) {
	inside := area.Box("Trading", false, badge(trading.Tone(), trading.Word()))
	text := textBlock{width: inside.W}
	text.field("Mode", string(trading.Mode))
	text.field("Orders", trading.Orders)
	for _, failing := range []bool{true, false} {
		for _, account := range trading.Accounts {
			if failing == (account.Tone == health.ToneBad || account.Tone == health.ToneWarn) {
				text.lines = append(text.lines, canvas.Line{
					canvas.Muted.Text("Account").Fit(labelWidth), badge(account.Tone, string(account.Health)).Fit(11),
					canvas.Plain.Text(account.Name),
				})
			}
		}
	}
	text.field("Tasks", trading.Tasks)
	text.field("Next Issue", trading.NextIssue)
	text.field("Mode set by", trading.SetBy)
	inside.Lines(text.lines)
}

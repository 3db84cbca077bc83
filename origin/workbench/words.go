package workbench

import (
	"fmt"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

// labelWidth is the column of names beside values.
const labelWidth = 12

func nameOf(target origin.Target) string {
	if target.Selection.Project == "" {
		return strings.TrimSpace(target.Machine.Selector() + " " + target.Selection.Home)
	}
	return target.Machine.Selector() + "/" + target.Selection.Project
}

// badge is a state as a word, a shape and a colour, any one of which is enough.
func badge(state string) canvas.Span {
	word := strings.ReplaceAll(state, "_", " ")
	switch state {
	case "running", "online", "local", "ready", "healthy", "done":
		return canvas.Good.Say("● " + word)
	case string(api.ClassAbsent):
		return canvas.Muted.Say("○ stopped")
	case "disabled", "retired":
		return canvas.Muted.Say("○ " + word)
	case "checking":
		return canvas.Muted.Say("◌ " + word)
	case "offline", "unreachable", "unhealthy", "unauthorized", "incompatible", "error", "failed":
		return canvas.Bad.Say("× " + word)
	default:
		return canvas.Warn.Say("▲ " + word)
	}
}

// span is a length of time in its largest unit.
func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

// age goes by the wall clock, since the monotonic one stands still while a laptop sleeps.
func age(t time.Time) time.Duration { return time.Since(t.Round(0)) }

func ago(t time.Time) string { return when(!t.IsZero(), span(age(t))+" ago") }

// brief is how long a request or a stage took.
func brief(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")) }

func uptime(status api.Status) string {
	if status.UptimeSeconds == nil {
		return ""
	}
	return span(time.Duration(*status.UptimeSeconds) * time.Second)
}

func providerText(status api.Status) string {
	kind := status.Provider.Kind
	if kind == api.ProviderUnknown || kind == "" {
		return ""
	}
	return string(kind) + when(status.ProductVersion != api.Unknown, " "+status.ProductVersion) + when(kind == api.ProviderBuiltin, " (no agents, no trading)")
}

func oneLine(failure *api.Error) string {
	return failure.Message + when(failure.Hint != "", "; "+failure.Hint)
}

func contains(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// sheet is wrapped text that is being put together.
type sheet struct {
	width int
	lines []canvas.Line
}

func (s *sheet) say(text canvas.Span) { s.lines = append(s.lines, text.Wrap(s.width)...) }

func (s *sheet) gap() { s.lines = append(s.lines, nil) }

// pair adds a named value, unless that is empty.
func (s *sheet) pair(name string, value canvas.Span) {
	s.lines = append(s.lines, value.Hang(canvas.Muted.Say(name).Fit(labelWidth), s.width)...)
}

func (s *sheet) fact(name, value string) { s.pair(name, canvas.Plain.Say(value)) }

// advise adds what the origin suggests, with commands that reach target.
func (b *bench) advise(s *sheet, advice api.Advice, target origin.Target) {
	s.fact("Hint", advice.Hint)
	s.pair("Try", canvas.Accent.Say(strings.Join(b.Spell(advice.Next, target), "\n")))
}

func (b *bench) explain(s *sheet, failure *api.Error, target origin.Target) {
	s.pair("Cause", canvas.Bad.Say(failure.Message+" ("+string(failure.Code)+")"))
	b.advise(s, failure.Advice, target)
	s.pair("Log", canvas.Muted.Say(strings.Join(failure.Log, "\n")))
}

// drawInstead says why a page has no rows, and reports whether it has none.
func (b *bench) drawInstead(area canvas.Area, rows int, failure error, empty string) bool {
	s := sheet{width: area.W}
	switch {
	case rows > 0:
		return false
	case failure != nil:
		b.explain(&s, api.AsError(failure), b.session.target)
	default:
		s.say(canvas.Muted.Say(empty))
	}
	area.Lines(s.lines)
	return true
}

package workbench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/health"
)

// badge shows a state as a word, a shape and a colour, so that it can be read without colour.
func badge(tone health.Tone, word string) canvas.Span {
	switch tone {
	case health.ToneGood:
		return canvas.Good.Text("● " + word)
	case health.ToneDim:
		return canvas.Muted.Text("○ " + word)
	case health.ToneBad:
		return canvas.Bad.Text("× " + word)
	default:
		return canvas.Warn.Text("▲ " + word)
	}
}

func stateBadge(state health.State) canvas.Span { return badge(state.Tone(), state.Word()) }

// shortDuration is a length of time in its largest unit.
func shortDuration(d time.Duration) string {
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

// preciseDuration is for how long a request or a stage took.
func preciseDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 10*time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
}

// age uses the wall clock, since the monotonic clock stops while a laptop sleeps.
func age(t time.Time) time.Duration { return time.Since(t.Round(0)) }

func ago(t time.Time) string { return shortDuration(age(t)) + " ago" }

// readAgo is "" for something that has never been read.
func readAgo(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return "read " + ago(t)
}

func providerText(status api.Status) string {
	kind := status.Provider.Kind
	if kind == api.ProviderUnknown || kind == "" {
		return ""
	}
	text := string(kind)
	if status.ProductVersion != api.Unknown {
		text += " " + status.ProductVersion
	}
	if kind == api.ProviderBuiltin {
		text += " (no agents, no trading)"
	}
	return text
}

// pendingText is all that waits for a restart.
func pendingText(status api.Status) string {
	return join("; ", fleet.PendingText(status), activationText(status))
}

func activationText(status api.Status) string {
	switch pending := status.PendingActivation; {
	case pending == nil:
		return ""
	case pending.RestartRequired:
		return pending.ProductVersion + " is installed; restart to activate it"
	default:
		return pending.ProductVersion + " is installed"
	}
}

func machineText(machine origin.Machine) string {
	if machine.IsLocal() {
		return machine.Label
	}
	return machine.Label + " (ssh " + machine.Target + ")"
}

func position(index, count int) canvas.Span {
	if count == 0 {
		return canvas.Span{}
	}
	return canvas.Muted.Text(fmt.Sprintf("%d of %d", index+1, count))
}

// join is strings.Join of the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func containsFold(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// last is the last count items, or all if there are fewer.
func last[T any](items []T, count int) []T { return items[max(0, len(items)-count):] }

package workbench

import (
	"fmt"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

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
	case "disabled", "retired", "alias":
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

func oneLine(failure *fault.Error) string {
	return failure.Message + when(failure.Hint != "", "; "+failure.Hint)
}

func contains(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func pendingText(status api.Status) string {
	pending := status.PendingActivation
	if pending == nil {
		return ""
	}
	return pending.ProductVersion + " is installed" + when(pending.RestartRequired, "; a restart activates it")
}

func machineText(machine origin.Machine) string {
	return machine.Label + when(!machine.IsLocal(), " (ssh "+machine.Target+")")
}

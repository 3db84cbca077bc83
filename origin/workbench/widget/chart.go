package widget

import (
	"slices"
	"time"

	"alicectl/origin/workbench/canvas"
)

// Sparkline draws the newest times as bars from zero, as tall as the area. A zero time is a failure, and is a cross.
func Sparkline(area canvas.Area, times []time.Duration) {
	times = times[max(0, len(times)-area.W):]
	if len(times) == 0 {
		return
	}
	bars, ceiling := []rune(" ▁▂▃▄▅▆▇█"), max(slices.Max(times)*5/4, time.Millisecond)
	for x, took := range times {
		if took == 0 {
			area.Put(x, area.H-1, canvas.Bad.Bold("×"))
			continue
		}
		eighths := max(1, int(took*time.Duration(8*area.H)/ceiling))
		for y := range area.H {
			area.Put(x, area.H-1-y, canvas.Accent.Text(string(bars[min(max(eighths-8*y, 0), 8)])))
		}
	}
}

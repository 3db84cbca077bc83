package cli

import (
	"time"

	"alicectl/probe/format"
)

func (s flagSet) since(into *time.Time, what string) flagSet {
	return s.checked("since", "keep the "+what+" since this `TIME`, such as 12h, 2d, 22:00 or 2026-01-02", func(value string) string {
		since, valid := format.ParseSince(value, time.Now())
		if !valid {
			return format.SinceForm
		}
		*into = since
		return ""
	})
}

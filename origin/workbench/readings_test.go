package workbench

import (
	"strings"
	"testing"
	"time"

	"alicectl/origin/tunnel"
)

func TestComponentsAreUnknownOnceTheirReadingIsStale(t *testing.T) {
	for readingAge, want := range map[time.Duration]string{-time.Hour: "ready", time.Hour: "unknown"} {
		b := &bench{state: tunnel.State{Attachment: &tunnel.Attachment{ReadAt: time.Now().Add(-readingAge)}}}
		b.state.Attachment.Runtime.Status.Components.Alice = "ready"
		if got := b.componentLines(false)[0][1].Text; !strings.Contains(got, want) {
			t.Errorf("at an age of %v Alice is %q, and not %s", readingAge, got, want)
		}
	}
}

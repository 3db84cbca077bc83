package fleet

import (
	"testing"
	"time"
)

func TestReadingsThatEndApartBeginTogetherAgain(t *testing.T) {
	const interval = 4 * time.Second
	beat := time.Date(2026, 3, 2, 2, 10, 0, 0, time.UTC)
	for _, took := range []time.Duration{0, time.Millisecond, interval - 1} {
		if wait := UntilBeat(beat.Add(took), interval); took+wait != interval {
			t.Errorf("a reading that took %v is followed by a pause of %v", took, wait)
		}
	}
}

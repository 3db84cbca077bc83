package lifecycle

import (
	"strings"
	"testing"
	"time"

	"alicectl/agent/proc"
)

func TestAStartIsEndedOnlyIfItHasFrozen(t *testing.T) {
	const never, limit = 600, 30 * time.Second
	cpu := func(ms int) proc.Work { return proc.Work{CPU: time.Duration(ms) * time.Millisecond} }
	for _, c := range []struct {
		name      string
		idleLimit time.Duration
		// sample is that of a second of the start.
		sample func(second int) startSample
		endsAt int
		cause  string
	}{
		{"a silent migration", limit, func(s int) startSample { return startSample{work: cpu(1000 * s)} }, never, ""},
		{"a starved machine", limit, func(s int) startSample { return startSample{work: cpu(15 * s)} }, never, ""},
		{"a slow disk", limit, func(s int) startSample { return startSample{work: proc.Work{DiskBytes: int64(s) << 14}} }, never, ""},
		{"a wait that is logged", limit, func(s int) startSample { return startSample{work: cpu(900), logSize: int64(s / 20)} }, never, ""},
		{"work that cannot be seen", limit, func(int) startSample { return startSample{} }, never, ""},
		{"a command that sleeps", 0, func(int) startSample { return startSample{work: cpu(900)} }, never, ""},
		{
			"a deadlock in which timers tick", limit,
			func(s int) startSample { return startSample{who: "Alice", work: cpu(1000*min(s, 100) + 4*s)} }, 130, "Alice had done no work",
		},
		{"a signal", 0, func(s int) startSample { return startSample{suspended: "Alice", logSize: int64(s)} }, 15, "suspended Alice"},
		{"short suspensions", 0, func(s int) startSample { return startSample{suspended: strings.Repeat("Alice", min(s%10, 1))} }, never, ""},
	} {
		watch, second, cause := stallWatch{idleLimit: c.idleLimit}, 0, ""
		for ; second < never; second++ {
			sample := c.sample(second)
			sample.at = time.Unix(int64(second), 0)
			if err := watch.judge(sample); err != nil {
				cause = err.Error()
				break
			}
		}
		if second != c.endsAt || !strings.Contains(cause, c.cause) {
			t.Errorf("%s: after %d s: %s", c.name, second, cause)
		}
	}
}

func TestTimeInWhichTheMachineStoodStillIsNoStall(t *testing.T) {
	watch := stallWatch{idleLimit: 30 * time.Second}
	for hour := range int64(3) {
		if err := watch.judge(startSample{at: time.Unix(3600*hour, 0), work: proc.Work{CPU: time.Second}, suspended: "Alice"}); err != nil {
			t.Fatal(err)
		}
	}
}

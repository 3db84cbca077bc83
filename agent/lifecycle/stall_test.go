package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAStartIsEndedOnlyIfItHasFrozen(t *testing.T) {
	const never = 600
	for _, c := range []struct {
		name      string
		idleLimit time.Duration
		// sample is that of a second of the start.
		sample func(second int) startSample
		endsAt int
		cause  string
	}{
		{"a silent migration", 30 * time.Second, func(s int) startSample { return startSample{work: fmt.Sprint(s)} }, never, ""},
		{"a starved machine", 30 * time.Second, func(s int) startSample { return startSample{work: fmt.Sprint(s / 25)} }, never, ""},
		{"a wait that is logged", 30 * time.Second, func(s int) startSample { return startSample{work: "1", logSize: int64(s / 20)} }, never, ""},
		{"work that cannot be seen", 30 * time.Second, func(int) startSample { return startSample{} }, never, ""},
		{"a command that sleeps", 0, func(int) startSample { return startSample{work: "1"} }, never, ""},
		{"a deadlock", 30 * time.Second, func(s int) startSample { return startSample{who: "Alice", work: fmt.Sprint(min(s, 100))} }, 130, "Alice had done no work"},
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
		if err := watch.judge(startSample{at: time.Unix(3600*hour, 0), work: "1", suspended: "Alice"}); err != nil {
			t.Fatal(err)
		}
	}
}

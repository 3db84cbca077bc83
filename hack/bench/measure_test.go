package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// series is the times of one thing, done again and again.
type series []time.Duration

func (s *series) time(do func()) {
	began := time.Now()
	do()
	*s = append(*s, time.Since(began))
}

func (s *series) percentile(p int) figure {
	sorted := slices.Sorted(slices.Values(*s))
	return milliseconds(sorted[min(len(sorted)*p/100, len(sorted)-1)])
}

func (s *series) median() figure { return s.percentile(50) }

func milliseconds(d time.Duration) figure {
	return figure{float64(d) / float64(time.Millisecond), "ms"}
}

// run times one run of a program, which must succeed, and returns its output.
func (t trial) run(into *series, u *testuser.User, program string, args ...string) string {
	t.Helper()
	var out []byte
	var err error
	cmd := u.Command(program, args...)
	into.time(func() { out, err = cmd.CombinedOutput() })
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// peakMemory is run that returns the most memory that the program had resident. It goes through
// GNU time, since the kernel would charge a child of ours with this process's own peak.
func (t trial) peakMemory(into *series, u *testuser.User, program string, args ...string) figure {
	t.Helper()
	report := filepath.Join(u.Dir, "peak")
	t.run(into, u, need.Program(t, "time"), append([]string{"-f", "%M", "-o", report, program}, args...)...)
	return mib(t.numberIn(report, "") / 1024)
}

// numberIn is the number after label in a file.
func (t trial) numberIn(file, label string) float64 {
	t.Helper()
	number, err := numberIn(file, label)
	if err != nil {
		t.Fatal(err)
	}
	return number
}

func numberIn(file, label string) (number float64, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	_, after, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(after, &number)
	return number, err
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// peak is the most memory that a live process has had resident.
func (t trial) peak(pid int) figure { return mib(t.numberIn(procFile(pid, "status"), "VmHWM:") / 1024) }

// load is the share of a core that a process takes while wait lasts.
func (t trial) load(pid int, wait func()) figure {
	used := func() (nanoseconds float64) {
		threads, _ := filepath.Glob(procFile(pid, "task/*/schedstat")) // the pattern is well formed
		for _, thread := range threads {
			nanoseconds += t.numberIn(thread, "")
		}
		return nanoseconds
	}
	before, began := used(), time.Now()
	wait()
	return figure{100 * (used() - before) / float64(time.Since(began)), "%"}
}

// idleTime is how long an idle program is watched.
const idleTime = 20 * time.Second

// versus records our median time beside a peer's.
func (t trial) versus(what string, ours *series, peer string, theirs *series, most *float64) {
	t.note(row{what: what, ours: ours.median(), peer: peer, theirs: theirs.median(), most: most})
}

// within records a figure that has no peer.
func (t trial) within(what string, ours figure, most float64) {
	t.note(row{what: what, ours: ours, most: &most})
}

// sized puts a quantity, as it is in this trial, into a description.
func (t trial) sized(format string, usual int) string { return fmt.Sprintf(format, usual*t.scale) }

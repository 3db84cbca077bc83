package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/testenv/tally"
)

// What a failure shows of the past.
const (
	recentSteps = 15
	logLines    = 12
)

// progressEvery is how many operations a line of progress stands for.
const progressEvery = 200

// report is what a run tells its user.
type report struct {
	options options
	recent  []string

	// These count from the last summary.
	began      time.Time
	operations int
	answers    map[string]map[string]int
	faults     map[string]int
}

func newReport(o options) report {
	return report{options: o, began: time.Now(), answers: map[string]map[string]int{}, faults: map[string]int{}}
}

func (r *report) record(s step) {
	text := s.String()
	if r.options.verbose {
		fmt.Print(text)
	}
	r.recent = append(r.recent[max(0, len(r.recent)+1-recentSteps):], text)
	if s.injection.landed {
		r.faults[string(s.injection.kind)]++
	}
	for _, result := range s.results {
		kind := result.kind
		if result.replays {
			kind = "an id sent again"
		}
		if r.answers[kind] == nil {
			r.answers[kind] = map[string]int{}
		}
		r.answers[kind][cmp.Or(string(result.code), string(result.outcome))]++
		r.operations++
		if r.operations%progressEvery == 0 && !r.options.verbose {
			fmt.Printf("  %d operations, %s\n", r.operations, time.Since(r.began).Round(time.Second))
		}
	}
}

func (s step) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "step %d", s.number)
	if f := s.injection; f.landed && f.ahead {
		fmt.Fprintf(&text, ": first %s on %s", f.kind, f.site)
	} else if f.landed {
		fmt.Fprintf(&text, ": after %s, %s on %s", f.delay.Round(time.Millisecond), f.kind, f.site)
	}
	for _, r := range s.results {
		text.WriteString("\n  " + r.origin + ", by the " + string(r.door) + " door:")
		for _, arg := range r.commandLine()[1:] {
			fmt.Fprintf(&text, " %.60s", arg)
		}
		fmt.Fprintf(&text, "\n    %s in %s %s %s", r.outcome, r.took.Round(time.Millisecond), r.code, r.message)
		if r.status != nil {
			text.WriteString(string(r.status.Class))
		}
	}
	return text.String() + "\n"
}

// summarize says what was done since the last summary, so that a run which tried little cannot pass for one that tried much.
func (r *report) summarize(title string) {
	var faults int
	for _, n := range r.faults {
		faults += n
	}
	fmt.Printf("%s: %d commands under %d faults, in %s\n", title, r.operations, faults, time.Since(r.began).Round(time.Second))
	for _, kind := range slices.Sorted(maps.Keys(r.answers)) {
		fmt.Printf("  %-23s %s\n", kind, tally.Text(r.answers[kind]))
	}
	fmt.Printf("  %-23s %s\n", "faults", tally.Text(r.faults))
	recent := r.recent
	*r = newReport(r.options)
	r.recent = recent
}

func (r *report) failure(violations []violation, last step, w *world) string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d failed at step %d\n\n%s", r.options.seed, last.number, strings.Join(r.recent, ""))
	target := last.results[0].target
	if log, err := os.ReadFile(filepath.Join(w.home(target), "logs", "server.log")); err == nil {
		lines := slices.Collect(strings.Lines(string(log)))
		fmt.Fprintf(&text, "\nthe log of %s ends:\n  %s", target, strings.Join(lines[max(0, len(lines)-logLines):], "  "))
	}
	for _, v := range violations {
		fmt.Fprintf(&text, "\nBROKEN: %s\n  %s", v.promise, v.detail)
	}
	o := r.options
	fmt.Fprintf(&text, "\n\nto replay: go run ./hack/soak -seed %d -operations %d -machines %d -drills=%t -v", o.seed,
		o.operations, o.machines, o.drills)
	return text.String()
}

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/testenv/tally"
	"alicectl/testenv/testuser"
)

// What a failure shows of the past.
const (
	recentSteps  = 8
	recentAlerts = 6
	logLines     = 10
)

// progressEvery is how many steps a line of progress stands for.
const progressEvery = 20

// report counts what was done, so that a run which tried little cannot pass for one that tried much.
type report struct {
	verbose bool
	began   time.Time
	recent  []string

	steps, audits      int
	tears, lostToTears int
	// answers are by the kind of step, and then by how its command ended.
	answers map[string]map[string]int
	faults  map[string]int
}

func newReport(verbose bool) report {
	return report{verbose: verbose, began: time.Now(), answers: map[string]map[string]int{}, faults: map[string]int{}}
}

func (r *report) record(s *step) {
	r.steps++
	r.recent = append(r.recent[max(0, len(r.recent)+1-recentSteps):], s.String())
	if s.injection.landed {
		r.faults[string(s.injection.kind)]++
	}
	if r.answers[s.kind] == nil {
		r.answers[s.kind] = map[string]int{}
	}
	answer, _, _ := strings.Cut(s.result.String(), " ")
	r.answers[s.kind][answer]++
	switch {
	case r.verbose:
		fmt.Print(s)
	case r.steps%progressEvery == 0:
		fmt.Printf("  %d steps, %s\n", r.steps, time.Since(r.began).Round(time.Second))
	}
}

// remark tells of something that breaks no promise, and is worth a look.
func (r *report) remark(format string, args ...any) {
	fmt.Printf("  step %d: %s\n", r.steps+1, fmt.Sprintf(format, args...))
}

func (s *step) String() string {
	text := fmt.Sprintf("step %d at %s, %s: %s of %s", s.number, s.began.UTC().Format(time.TimeOnly), s.took.Round(100*time.Millisecond),
		s.kind, s.subject)
	if f := s.injection; f.landed {
		text += fmt.Sprintf("\n  after %s, %s: %s", f.delay.Round(time.Millisecond), f.kind, strings.TrimSpace(f.role+" "+f.target.String()))
	}
	if s.args != nil {
		text += fmt.Sprintf("\n  alicectl %s\n  in %s: %.500s", strings.Join(s.args, " "), s.result.took.Round(time.Millisecond), s.result)
	}
	return text + "\n"
}

func (s *soak) summarize() {
	r := &s.report
	var faults int
	for _, n := range r.faults {
		faults += n
	}
	fmt.Printf("seed %d: %d steps under %d faults, in %s\n", s.seed, r.steps, faults, time.Since(r.began).Round(time.Second))
	line := func(title, text string) { fmt.Printf("  %-28s %s\n", title, text) }
	for _, kind := range slices.Sorted(maps.Keys(r.answers)) {
		line(kind, tally.Text(r.answers[kind]))
	}
	line("faults", tally.Text(r.faults))
	alerts := map[string]int{}
	for _, alert := range s.pager.Alerts() {
		if phase := testuser.Field(alert, "phase"); phase == "opened" || phase == "once" {
			alerts[testuser.Field(alert, "incident.kind")]++
		}
	}
	line("alerts", tally.Text(alerts))
	s.edit(func() { line("orders", fmt.Sprintf("%d placed, %d acknowledged", len(s.sentTo), s.acknowledged)) })
	line("torn ledgers", fmt.Sprintf("%d, which lost %d orders", r.tears, r.lostToTears))
	line("backups", fmt.Sprintf("%d reported good, %d test restores", len(s.backups), r.audits))
}

func (s *soak) failure(violations []violation) string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d failed at step %d\n\n%s", s.seed, s.report.steps, strings.Join(s.report.recent, ""))
	alerts := s.pager.Alerts()
	for _, alert := range alerts[max(0, len(alerts)-recentAlerts):] {
		fmt.Fprintf(&text, "\nat %s: %.300q", testuser.Field(alert, "at"), testuser.Field(alert, "text"))
	}
	for _, a := range s.accounts {
		log, _ := os.ReadFile(filepath.Join(a.active.home, "logs", "server.log")) // it may never have run
		lines := slices.Collect(strings.Lines(string(log)))
		fmt.Fprintf(&text, "\n\nthe log of %s ends:\n  %s", a.active, strings.Join(lines[max(0, len(lines)-logLines):], "  "))
	}
	for _, v := range violations {
		fmt.Fprintf(&text, "\nBROKEN: %s\n  %s", v.check, v.detail)
	}
	if s.evidence != "" {
		text.WriteString("\n\n" + s.keepEvidence())
	}
	fmt.Fprintf(&text, "\n\nto replay: make soak-trading SOAKFLAGS='-seed %d -steps %d -tour=%t -only=%s -v'", s.seed, s.steps, s.tour, s.only)
	return text.String()
}

// keepEvidence leaves out the programs.
func (s *soak) keepEvidence() string {
	file, err := filepath.Abs(filepath.Join(s.evidence, fmt.Sprintf("seed-%d.tar", s.seed)))
	s.host.Must(err)
	s.host.Must(os.MkdirAll(s.evidence, 0o700))
	args := []string{"-cf", file, "-C", s.Dir, "--exclude=cli/releases", "--exclude=.cache"}
	for _, m := range s.machines {
		args = append(args, m.name)
	}
	_ = s.Command("tar", args...).Run() // it complains of files that change meanwhile
	return "the machines' files are in " + file
}

package relay

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/feed"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/probe/health"
)

// keptReports bounds the reports that nobody has dismissed. The oldest goes first.
const keptReports = 256

// report is a command's failure or its warnings. It stays on its project's row until it is dismissed.
type report struct {
	api.Pair
	Number int         `json:"number"`
	Title  string      `json:"title"`
	Tone   health.Tone `json:"tone"`
	// Failure is nil if the command succeeded.
	Failure  *fleet.Problem `json:"failure"`
	Warnings []string       `json:"warnings"`
}

// reports are kept by the relay, so that they outlast a tab.
type reports struct {
	// list is oldest first, and is not changed once published.
	list feed.Feed[[]report]

	mu   sync.Mutex
	last int
}

// add returns the number that it gave the report. One that says the same as an earlier one replaces that.
func (r *reports) add(next report) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	next.Number = r.last
	r.list.Update(func(list *[]report) {
		kept := slices.DeleteFunc(slices.Clone(*list), next.repeats)
		kept = append(kept, next)
		*list = kept[max(0, len(kept)-keptReports):]
	})
	return next.Number
}

// repeats is false of a report with warnings, since each may tell of other orders that were dropped.
func (r report) repeats(earlier report) bool {
	return r.Pair == earlier.Pair && r.Failure != nil && earlier.Failure != nil &&
		r.Failure.Message == earlier.Failure.Message && len(earlier.Warnings) == 0
}

func (r *reports) remove(matches func(report) bool) {
	r.list.Update(func(list *[]report) { *list = slices.DeleteFunc(slices.Clone(*list), matches) })
}

// keepReport makes a report of a command on a project, if there is something to say. It returns the report's number, or 0.
func (c *control) keepReport(call *commandCall, warnings []string, err error) int {
	pair := call.target.Pair()
	if call.Interrupt { // the user has answered the refusal
		c.reports.remove(func(r report) bool { return r.Pair == pair && r.Failure != nil && r.Failure.Code == fault.CodeNotIdle })
	}
	if call.verb == "" || tunnel.IsSuperseded(err) || (err == nil && len(warnings) == 0) {
		return 0
	}
	at := time.Now().Format(" (Jan 2, 15:04:05)")
	next := report{Pair: pair, Title: call.verb + " was done" + at, Tone: health.ToneWarn, Warnings: warnings}
	if err == nil {
		return c.reports.add(next)
	}
	next.Failure = c.commandsFor.Problem(fault.Explain(err), call.target)
	switch next.Failure.Code {
	case fault.CodeNotIdle:
		next.Title = call.verb + " changed nothing" + at
		next.Failure.Hint = "finish that work in OpenAlice, or press " + call.verb + " again and agree to interrupt it"
	case fault.CodeCancelled, fault.CodeOutcomeUnknown:
		next.Title = call.verb + " has no known result" + at
	default:
		next.Title, next.Tone = call.verb+" failed"+at, health.ToneBad
	}
	return c.reports.add(next)
}

func (c *control) dismissReport(w http.ResponseWriter, r *http.Request) {
	number := r.PathValue("number")
	c.reports.remove(func(one report) bool { return strconv.Itoa(one.Number) == number })
	writeJSON(w, http.StatusOK, api.None{})
}

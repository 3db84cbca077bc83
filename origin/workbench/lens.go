package workbench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/format"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// firstLines is how much of the past the Lens begins with.
const firstLines = 1000

// lensPage follows the project's log, which the agent has bounded and redacted.
type lensPage struct {
	*ui
	// held is what has come since the pause.
	entries, held     []api.LogEntry
	following, paused bool
	// heard says that the agent has answered, and trouble is what it last had to say.
	heard   bool
	trouble string
	failure error

	least     api.LogLevel
	search    widget.Input
	searching bool
	list      widget.List
}

func (*lensPage) title() string { return "Logs" }

func (p *lensPage) field() *widget.Input {
	if p.searching {
		return &p.search
	}
	return nil
}

// enter begins to follow, which goes on for as long as the target is active.
func (p *lensPage) enter() {
	if p.following {
		return
	}
	p.following, p.heard, p.failure, p.entries, p.held = true, false, nil, nil, nil
	s := p.session
	p.spawn(func() {
		err := p.Origin.FollowLogs(s.life, s.target, api.LogQuery{Lines: firstLines}, func(event api.Event) { p.post(func() { p.take(event) }) })
		p.post(func() { p.following, p.failure = false, err })
	})
}

func (p *lensPage) take(event api.Event) {
	switch {
	case event.Kind == api.EventNotice:
		p.trouble = event.Text
	case event.Log == nil:
	case p.paused:
		p.held, p.trouble, p.heard = appendBounded(p.held, event.Log.Entries), strings.Join(event.Log.Warnings, "; "), true
	default:
		p.entries, p.trouble, p.heard = appendBounded(p.entries, event.Log.Entries), strings.Join(event.Log.Warnings, "; "), true
	}
}

func appendBounded(entries, more []api.LogEntry) []api.LogEntry {
	entries = append(entries, more...)
	return entries[max(0, len(entries)-api.MaxLogLines):]
}

// shown is the entries that pass the filter and the search. Unless paused, the highlight is on the last.
func (p *lensPage) shown() []api.LogEntry {
	shown, search := p.entries, p.search.Text()
	if p.least != "" || search != "" {
		shown = nil
		for _, entry := range p.entries {
			if entry.Level.AtLeast(p.least) && contains(entry.Text, search) {
				shown = append(shown, entry)
			}
		}
	}
	if !p.paused || p.list.Index >= len(shown) {
		p.list.Index = max(0, len(shown)-1)
	}
	return shown
}

func (p *lensPage) pause(paused bool) {
	if p.paused = paused; !paused {
		p.entries, p.held = appendBounded(p.entries, p.held), nil
	}
}

// filter names the filter in force, and the one that comes next.
func (p *lensPage) filter() (name string, next api.LogLevel) {
	switch p.least {
	case api.LevelWarn:
		return "Attention", api.LevelError
	case api.LevelError:
		return "Errors", ""
	default:
		return "All", api.LevelWarn
	}
}

func (p *lensPage) bindings() []binding {
	unsearch := bind("Esc", "clear the search", "Show every line again", func() { p.search.Set(""); p.searching = false })
	if p.searching {
		return []binding{bind("Enter", "keep the search", "", func() { p.searching = false }), unsearch}
	}
	shown, hold := p.shown(), "pause"
	if p.paused {
		hold = "follow"
	}
	empty := when(len(shown) == 0, "no line is shown")
	table := []binding{
		bind("f", "filter", "Filter the log: All, Attention, Errors", func() { _, p.least = p.filter() }),
		bind("s Ctrl+F", "search", "Search the log", func() { p.searching = true }),
		bind("Space", hold, "Pause or follow the log", func() { p.pause(!p.paused) }),
		bind("y", "copy", "Copy the highlighted line", func() { p.copyText("the line", shown[p.list.Index].Text) }).unless(empty),
		bind("Y", "copy all", "Copy the lines from the highlighted one on, up to 24 KiB", func() {
			var lines []string
			for _, entry := range shown[p.list.Index:] {
				lines = append(lines, entry.Text)
			}
			p.copyText(format.Count(len(lines), "line"), lines...)
		}).unless(empty).ranked(inDock),
		moves(func(key string) { p.list.Move(key, len(shown)); p.pause(key != "End") }),
	}
	if p.search.Text() != "" {
		return append(table, unsearch)
	}
	return table
}

func (p *lensPage) mode() canvas.Span {
	switch {
	case !p.following:
		return canvas.Bad.Say("× ended; l follows again")
	case p.paused:
		return canvas.Warn.Say(fmt.Sprintf("paused, %d new", len(p.held)))
	case p.state.Attachment.Issue != nil && !p.state.Attachment.Open:
		return canvas.Warn.Say("▲ waiting")
	default:
		return canvas.Good.Say("● following")
	}
}

func levelInk(level api.LogLevel) canvas.Ink {
	switch level {
	case api.LevelError:
		return canvas.Bad
	case api.LevelWarn:
		return canvas.Warn
	case api.LevelDebug:
		return canvas.Muted
	default:
		return canvas.Plain
	}
}

// logLine gives the level in a word. A line that tells none counts as info.
func logLine(entry api.LogEntry) canvas.Line {
	ink := levelInk(entry.Level)
	return canvas.Line{cmp.Or(ink, canvas.Muted).Say(string(cmp.Or(entry.Level, api.LevelInfo))).Fit(6), ink.Say(entry.Text)}
}

// tail is the newest lines, whatever the filter and the pause.
func (p *lensPage) tail(most int) (lines []canvas.Line) {
	newest := slices.Concat(p.entries[max(0, len(p.entries)-most):], p.held[max(0, len(p.held)-most):])
	for _, entry := range newest[max(0, len(newest)-most):] {
		lines = append(lines, logLine(entry))
	}
	switch {
	case p.failure != nil:
		return []canvas.Line{{canvas.Bad.Say(fault.AsError(p.failure).Message)}}
	case !p.heard:
		return []canvas.Line{{canvas.Muted.Say("Reading…")}}
	default:
		return lines
	}
}

func (p *lensPage) draw(area canvas.Area) {
	if p.searching || p.search.Text() != "" {
		var bar canvas.Area
		bar, area = area.Top(1)
		p.search.Draw(bar.Part(bar.Put(1, 0, canvas.Accent.Stress("Search ")), 0, bar.W, 1), p.searching)
	}
	shown := p.shown()
	filter, _ := p.filter()
	top, below := area.Top(area.H - max(5, area.H/6))
	top = top.Box("Lens: "+filter, true, canvas.Muted.Say(fmt.Sprintf("%d of %s  ", len(shown), format.Count(len(p.entries), "line"))), p.mode())
	below = below.Box("Line", false, canvas.Warn.Say(p.trouble))
	if p.drawInstead(top, len(shown), p.failure, cmp.Or(when(!p.heard, "Reading…"), when(len(p.entries) == 0, "The log is empty."), "No line matches.")) {
		return
	}
	p.list.Draw(top, widget.Rows{
		Count: len(shown), Click: func(i int) { p.list.Index, p.paused = i, true },
		Line: func(i int) canvas.Line { return logLine(shown[i]) },
	})
	below.Lines(canvas.Plain.Say(shown[p.list.Index].Text).Wrap(below.W))
}

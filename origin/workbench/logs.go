package workbench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/format"
)

// initialLogLines is how many earlier lines the page begins with.
const initialLogLines = 1000

// logsPage, which is labelled the Lens, follows the project's log. The agent has bounded and redacted it.
type logsPage struct {
	project *connectedProject
	// buffered is what has arrived while paused.
	entries, buffered []api.LogEntry
	following, paused bool
	// loaded says that the agent has answered.
	loaded  bool
	warning string
	failure error

	minLevel  api.LogLevel
	search    widget.Input
	searching bool
	list      widget.List
}

func (*logsPage) title() string { return "Logs" }

func (p *logsPage) input() *widget.Input {
	if p.searching {
		return &p.search
	}
	return nil
}

// enter begins to follow the log, which goes on for as long as the project is connected.
func (p *logsPage) enter() {
	if p.following {
		return
	}
	p.following, p.loaded = true, false
	p.failure, p.entries, p.buffered = nil, nil, nil
	project := p.project
	watch := func(event api.Event) { project.workers.post(func() { p.record(event) }) }
	project.workers.spawn(func() {
		err := project.origin.FollowLogs(project.ctx, project.target, api.LogQuery{Lines: initialLogLines}, watch)
		project.workers.post(func() { p.following, p.failure = false, err })
	})
}

func (p *logsPage) record(event api.Event) {
	switch {
	case event.Kind == api.EventNotice:
		p.warning = event.Text
	case event.Log != nil:
		p.warning, p.loaded = strings.Join(event.Log.Warnings, "; "), true
		p.buffered = last(append(p.buffered, event.Log.Entries...), api.MaxLogLines)
		p.setPaused(p.paused)
	}
}

// setPaused also shows the buffered entries, unless it pauses.
func (p *logsPage) setPaused(paused bool) {
	p.paused = paused
	if !paused {
		p.entries = last(append(p.entries, p.buffered...), api.MaxLogLines)
		p.buffered = nil
	}
}

// shown is the entries that pass the filter and the search. Unless paused, the last is highlighted.
func (p *logsPage) shown() []api.LogEntry {
	shown, search := p.entries, p.search.Text()
	if p.minLevel != "" || search != "" {
		shown = nil
		for _, entry := range p.entries {
			if entry.Level.AtLeast(p.minLevel) && containsFold(entry.Text, search) {
				shown = append(shown, entry)
			}
		}
	}
	if !p.paused || p.list.Index >= len(shown) {
		p.list.Index = max(0, len(shown)-1)
	}
	return shown
}

// filter returns the name of the filter in force, and the level of the next.
func (p *logsPage) filter() (name string, next api.LogLevel) {
	switch p.minLevel {
	case api.LevelWarn:
		return "Attention", api.LevelError
	case api.LevelError:
		return "Errors", ""
	default:
		return "All", api.LevelWarn
	}
}

func (p *logsPage) copyEntries(entries []api.LogEntry) {
	var lines []string
	for _, entry := range entries {
		lines = append(lines, entry.Text)
	}
	p.project.host.copyText(format.Count(len(lines), "line"), lines...)
}

func (p *logsPage) bindings() []binding {
	clearSearch := bind("Esc", "clear the search", "Show every line again", func() {
		p.search.Set("")
		p.searching = false
	})
	if p.searching {
		return []binding{bind("Enter", "keep the search", "", func() { p.searching = false }), clearSearch}
	}
	shown, pause := p.shown(), "pause"
	if p.paused {
		pause = "follow"
	}
	rest := shown[p.list.Index:]
	table := []binding{
		bind("f", "filter", "Filter the log: All, Attention, Errors", func() { _, p.minLevel = p.filter() }),
		bind("s Ctrl+F", "search", "Search the log", func() { p.searching = true }),
		bind("Space", pause, "Pause or follow the log", func() { p.setPaused(!p.paused) }),
		bind("y", "copy", "Copy the highlighted line", func() { p.copyEntries(rest[:1]) }).disabledIf(len(rest) == 0, "no line is shown"),
		bind("Y", "copy all", "Copy the lines from the highlighted one on, up to 24 KiB", func() { p.copyEntries(rest) }).
			disabledIf(len(rest) == 0, "no line is shown").placed(inMenu),
		moveBinding(func(key string) {
			p.list.Move(key, len(shown))
			p.setPaused(key != "End")
		}),
	}
	if p.search.Text() != "" {
		return append(table, clearSearch)
	}
	return table
}

func (p *logsPage) mode() canvas.Span {
	switch now := p.project.conn.Attachment; {
	case !p.following:
		return canvas.Bad.Text("× ended; press l to follow again")
	case p.paused:
		return canvas.Warn.Text(fmt.Sprintf("paused, %d new", len(p.buffered)))
	case now.Issue != nil && !now.Open:
		return canvas.Warn.Text("▲ waiting")
	default:
		return canvas.Good.Text("● following")
	}
}

// logLine is the entry's level, and then its message. An entry with none counts as info.
func logLine(entry api.LogEntry) canvas.Line {
	levelStyle, textStyle := canvas.Muted, canvas.Plain
	switch entry.Level {
	case api.LevelError:
		levelStyle, textStyle = canvas.Bad, canvas.Bad
	case api.LevelWarn:
		levelStyle, textStyle = canvas.Warn, canvas.Warn
	case api.LevelDebug:
		textStyle = canvas.Muted
	}
	message, details := splitLogLine(entry.Text)
	line := canvas.Line{levelStyle.Text(string(cmp.Or(entry.Level, api.LevelInfo))).Fit(6), textStyle.Text(message)}
	if details != "" {
		line = append(line, canvas.Muted.Text("  "+details))
	}
	return line
}

// tail is the newest lines, ignoring the filter and the pause.
func (p *logsPage) tail(count int) (lines []canvas.Line) {
	switch {
	case p.failure != nil:
		return []canvas.Line{{canvas.Bad.Text(fault.AsError(p.failure).Message)}}
	case !p.loaded:
		return []canvas.Line{{canvas.Muted.Text("Reading…")}}
	}
	for _, entry := range last(slices.Concat(last(p.entries, count), last(p.buffered, count)), count) {
		lines = append(lines, logLine(entry))
	}
	return lines
}

func (p *logsPage) draw(area canvas.Area) {
	area = drawInputBar(area, "Search", &p.search, p.searching)
	shown := p.shown()
	filter, _ := p.filter()
	top, below := area.Top(area.H - max(5, area.H/6))
	count := fmt.Sprintf("%d of %s  ", len(shown), format.Count(len(p.entries), "line"))
	top = top.Box("Lens: "+filter, true, canvas.Muted.Text(count), p.mode())
	below = below.Box("Line", false, canvas.Warn.Text(p.warning))
	switch {
	case !p.loaded:
		p.project.drawEmpty(top, p.failure, "Reading…")
	case len(p.entries) == 0:
		p.project.drawEmpty(top, p.failure, "The log is empty.")
	case len(shown) == 0:
		p.project.drawEmpty(top, p.failure, "No line matches.")
	default:
		p.list.Draw(top, widget.Rows{
			Count: len(shown), SelectOnly: true,
			Line:   func(i int) canvas.Line { return logLine(shown[i]) },
			Select: func(int) { p.paused = true },
		})
		message, details := splitLogLine(shown[p.list.Index].Text)
		below.Lines(append(canvas.Plain.Text(message).Wrap(below.W), canvas.Muted.Text(details).Wrap(below.W)...))
	}
}

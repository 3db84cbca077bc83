package workbench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/origin/inbox"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe"
)

const inboxInterval = 20 * time.Second

// inboxPage is what the project's AI agents have delivered.
type inboxPage struct {
	baseView
	project *connectedProject
	source  inbox.Inbox

	newest  inbox.Page
	readAt  time.Time
	failure error
	// generation counts requests, so that a slow reading cannot undo a later reading or a mark.
	generation int
	list       widget.List
	body       widget.Scroll
}

// poll reads the Inbox now, and then at intervals for as long as the project is connected.
func (p *inboxPage) poll() {
	p.load()
	p.project.workers.spawn(func() {
		for probe.Pause(p.project.ctx, inboxInterval) == nil {
			p.project.workers.post(p.load)
		}
	})
}

func (p *inboxPage) title() string {
	if unread := p.newest.Unread(); unread > 0 {
		return fmt.Sprintf("Inbox (%d)", unread)
	}
	return "Inbox"
}

func (p *inboxPage) summary() string {
	switch {
	case p.failure != nil:
		return "cannot be read"
	case p.readAt.IsZero():
		return "reading…"
	case p.newest.HasMore:
		return fmt.Sprintf("%d unread of the newest %d", p.newest.Unread(), len(p.newest.Entries))
	default:
		return fmt.Sprintf("%d unread of %d", p.newest.Unread(), len(p.newest.Entries))
	}
}

func (p *inboxPage) load() {
	p.generation++
	generation := p.generation
	request(p.project.ctx, p.project.workers, p.source.Newest, func(newest inbox.Page, err error) {
		if generation != p.generation {
			return
		}
		p.failure = err
		if err == nil {
			id := p.highlighted().ID
			p.newest, p.readAt = newest, time.Now()
			p.list.Index = max(0, p.indexOf(id))
		}
	})
}

func (p *inboxPage) indexOf(id string) int {
	return slices.IndexFunc(p.newest.Entries, func(e inbox.Entry) bool { return e.ID == id })
}

func (p *inboxPage) highlighted() inbox.Entry {
	if p.list.Index >= len(p.newest.Entries) {
		return inbox.Entry{}
	}
	return p.newest.Entries[p.list.Index]
}

func (p *inboxPage) toggleRead() {
	entry := p.highlighted()
	request(p.project.ctx, p.project.workers, func(ctx context.Context) (int64, error) {
		return p.source.Mark(ctx, entry.ID, entry.ReadAt == 0)
	}, func(readAt int64, err error) {
		p.generation++
		if i := p.indexOf(entry.ID); err == nil && i >= 0 {
			p.newest.Entries[i].ReadAt = readAt
		}
		p.project.host.showError(err)
	})
}

func (p *inboxPage) bindings() []binding {
	const why = "the Inbox is empty"
	empty, mark := len(p.newest.Entries) == 0, "mark read"
	if p.highlighted().ReadAt != 0 {
		mark = "mark unread"
	}
	copyEntry := func() { p.project.host.copyText("the entry", strings.Split(p.highlighted().Text(), "\n")...) }
	return []binding{
		bind("Enter", mark, "Mark the entry read or unread", p.toggleRead).disabledIf(empty, why),
		bind("r", "reload", "Read the Inbox again", p.load),
		bind("y", "copy", "Copy the entry", copyEntry).disabledIf(empty, why),
		bind("Space", "scroll", "Scroll the entry down", func() { p.body.Move("PgDn") }).disabledIf(empty, why),
		bind("Backspace", "scroll back", "Scroll the entry up", func() { p.body.Move("PgUp") }).disabledIf(empty, why).placed(inHelpOnly),
		moveBinding(func(key string) {
			p.list.Move(key, len(p.newest.Entries))
			p.body = widget.Scroll{}
		}),
	}
}

func entryLine(entry inbox.Entry) canvas.Line {
	firstLine, _, _ := strings.Cut(strings.TrimLeft(entry.Text(), "# \r\n"), "\n")
	mark, text := canvas.Accent.Text("● new"), canvas.Plain.Bold(strings.TrimSpace(firstLine))
	if entry.ReadAt != 0 {
		mark, text = canvas.Muted.Text("  read"), canvas.Muted.Text(text.Text)
	}
	age := canvas.Muted.Text(shortDuration(time.Since(time.UnixMilli(entry.Time))))
	return canvas.Line{mark.Fit(8), age.Fit(5), canvas.Muted.Text(entry.Workspace()).Fit(11), text}
}

func (p *inboxPage) drawEmpty(area canvas.Area) {
	why := "Nothing has been delivered yet."
	if p.readAt.IsZero() {
		why = "Reading…"
	}
	p.project.drawEmpty(area, p.failure, why)
}

// drawDigest draws the Inbox in a small box of another page.
func (p *inboxPage) drawDigest(area canvas.Area) {
	inside := area.Box("Inbox", false, canvas.Muted.Text(p.summary()))
	inside.OnClick(func() { p.project.host.showPage(p) })
	if len(p.newest.Entries) == 0 {
		p.drawEmpty(inside)
	}
	for y, entry := range p.newest.Entries {
		inside.Put(0, y, entryLine(entry)...)
	}
}

func (p *inboxPage) draw(area canvas.Area) {
	left, right := withInspector(area, 9)
	left = left.Box("Inbox", true, canvas.Muted.Text(join(", ", p.summary(), readAgo(p.readAt))))
	if len(p.newest.Entries) == 0 {
		p.drawEmpty(left)
		right.Box("Entry", false)
		return
	}
	p.list.Draw(left, widget.Rows{Count: len(p.newest.Entries), Line: func(i int) canvas.Line { return entryLine(p.newest.Entries[i]) }})
	entry := p.highlighted()
	right = right.Box(cmp.Or(entry.Workspace(), "Entry"), false, canvas.Muted.Text(time.UnixMilli(entry.Time).Format("Mon 2 Jan 15:04")))
	text := textBlock{width: right.W}
	for line := range strings.Lines(entry.Text()) {
		if heading, is := strings.CutPrefix(strings.TrimLeft(line, "#"), " "); is && line[0] == '#' {
			text.add(canvas.Accent.Bold(heading))
		} else {
			text.add(canvas.Plain.Text(line))
		}
	}
	p.body.Draw(right, text.lines)
}

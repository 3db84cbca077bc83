package workbench

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/origin/inbox"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe"
)

const inboxInterval = 20 * time.Second

// inboxPage is what the project's agents have delivered.
type inboxPage struct {
	baseView
	*ui
	owner  *session
	source inbox.Inbox

	newest  inbox.Page
	readAt  time.Time
	failure error
	// turns counts requests, so that a slow reading cannot undo a later one, or a mark.
	turns int
	list  widget.List
	body  widget.Scroll
}

func newInboxPage(b *ui, s *session) *inboxPage {
	p := &inboxPage{ui: b, owner: s, source: inbox.Inbox{Controller: b.Relay.Controller, Target: s.target}}
	b.spawn(func() {
		for probe.Pause(s.life, inboxInterval) == nil {
			b.post(p.load)
		}
	})
	return p
}

func (p *inboxPage) title() string {
	return "Inbox" + when(p.newest.Unread() > 0, " ("+strconv.Itoa(p.newest.Unread())+")")
}

func (p *inboxPage) summary() string {
	switch {
	case p.failure != nil:
		return "cannot be read"
	case p.readAt.IsZero():
		return "reading…"
	default:
		return strconv.Itoa(p.newest.Unread()) + " unread of " + when(p.newest.HasMore, "the newest ") + strconv.Itoa(len(p.newest.Entries))
	}
}

func (p *inboxPage) load() {
	p.turns++
	turn := p.turns
	request(p.owner.life, p.workers, p.source.Newest, func(newest inbox.Page, err error) {
		if turn != p.turns {
			return
		}
		if p.failure = err; err == nil {
			id := p.chosen().ID
			p.newest, p.readAt = newest, time.Now()
			p.list.Index = max(0, p.indexOf(id))
		}
	})
}

func (p *inboxPage) indexOf(id string) int {
	return slices.IndexFunc(p.newest.Entries, func(e inbox.Entry) bool { return e.ID == id })
}

func (p *inboxPage) chosen() inbox.Entry {
	if p.list.Index >= len(p.newest.Entries) {
		return inbox.Entry{}
	}
	return p.newest.Entries[p.list.Index]
}

func (p *inboxPage) toggle() {
	entry := p.chosen()
	request(p.owner.life, p.workers, func(ctx context.Context) (int64, error) { return p.source.Mark(ctx, entry.ID, entry.ReadAt == 0) }, func(readAt int64, err error) {
		p.turns++
		if i := p.indexOf(entry.ID); err == nil && i >= 0 {
			p.newest.Entries[i].ReadAt = readAt
		}
		p.fail(err)
	})
}

func (p *inboxPage) bindings() []binding {
	empty, mark := when(len(p.newest.Entries) == 0, "the Inbox is empty"), "mark "+when(p.chosen().ReadAt != 0, "un")+"read"
	return []binding{
		bind("Enter", mark, "Mark the entry read or unread", p.toggle).unless(empty),
		bind("r", "reload", "Read the Inbox again", p.load),
		bind("y", "copy", "Copy the entry", func() { p.copyText("the entry", strings.Split(p.chosen().Text(), "\n")...) }).unless(empty),
		bind("Space", "scroll", "Scroll the entry down", func() { p.body.Move("PgDn") }).unless(empty),
		bind("Backspace", "scroll back", "Scroll the entry up", func() { p.body.Move("PgUp") }).unless(empty).ranked(inHelpOnly),
		moves(func(key string) { p.list.Move(key, len(p.newest.Entries)); p.body = widget.Scroll{} }),
	}
}

func entryLine(entry inbox.Entry) canvas.Line {
	subject, _, _ := strings.Cut(strings.TrimLeft(entry.Text(), "# \r\n"), "\n")
	mark, text := canvas.Accent.Say("● new"), canvas.Plain.Stress(strings.TrimSpace(subject))
	if entry.ReadAt != 0 {
		mark, text = canvas.Muted.Say("  read"), canvas.Muted.Say(text.Text)
	}
	return canvas.Line{mark.Fit(8), canvas.Muted.Say(span(time.Since(time.UnixMilli(entry.Time)))).Fit(5), canvas.Muted.Say(entry.Workspace()).Fit(11), text}
}

func (p *inboxPage) drawEmpty(area canvas.Area) bool {
	return p.drawInstead(area, len(p.newest.Entries), p.failure, cmp.Or(when(p.readAt.IsZero(), "Reading…"), "Nothing has been delivered yet."))
}

func (p *inboxPage) drawDigest(area canvas.Area) {
	inside := area.Box("Inbox", false, canvas.Muted.Say(p.summary()))
	if inside.OnClick(func() { p.show(p) }); p.drawEmpty(inside) {
		return
	}
	for y, entry := range p.newest.Entries {
		inside.Put(0, y, entryLine(entry)...)
	}
}

func (p *inboxPage) draw(area canvas.Area) {
	left, right := withInspector(area, 9)
	left = left.Box("Inbox", true, canvas.Muted.Say(p.summary()+when(!p.readAt.IsZero(), ", read "+ago(p.readAt))))
	if p.drawEmpty(left) {
		right.Box("Entry", false)
		return
	}
	p.list.Draw(left, widget.Rows{Count: len(p.newest.Entries), Click: p.clicker(&p.list), Line: func(i int) canvas.Line { return entryLine(p.newest.Entries[i]) }})
	entry := p.chosen()
	right = right.Box(cmp.Or(entry.Workspace(), "Entry"), false, canvas.Muted.Say(time.UnixMilli(entry.Time).Format("Mon 2 Jan 15:04")))
	text := sheet{width: right.W}
	for line := range strings.Lines(entry.Text()) {
		if heading, is := strings.CutPrefix(strings.TrimLeft(line, "#"), " "); is && line[0] == '#' {
			text.say(canvas.Accent.Stress(heading))
		} else {
			text.say(canvas.Plain.Say(line))
		}
	}
	p.body.Draw(right, text.lines)
}

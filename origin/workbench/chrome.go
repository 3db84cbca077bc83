package workbench

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"alicectl/origin/workbench/canvas"
)

const (
	minWidth, minHeight = 60, 16
	noticeLife          = 8 * time.Second
	typingPace          = 8 * time.Millisecond
)

// notice is a passing line above the footer.
type notice struct {
	text  canvas.Span
	since time.Time
	// typed has it appear letter by letter. Its text is ASCII.
	typed bool
}

func (n notice) typing() bool {
	return n.typed && int(time.Since(n.since)/typingPace) < len(n.text.Text)
}

func (b *ui) tell(ink canvas.Ink, text string) {
	b.notice = notice{text: ink.Say(text), since: time.Now()}
}

func (b *ui) tooSmall() bool {
	width, height := b.Screen.Size()
	return width < minWidth || height < minHeight
}

func (b *ui) draw() {
	all := b.frame.Begin(b.Screen.Size())
	defer b.frame.Show(b.Screen)
	if all.W < minWidth || all.H < minHeight {
		all.Lines(canvas.Plain.Say(fmt.Sprintf("The terminal is too small: %dx%d.\nThe workbench needs %dx%d.\nq detaches.", all.W, all.H, minWidth, minHeight)).Wrap(all.W))
		return
	}
	b.drawSpine(all.Row(0).Fill(canvas.Bar))
	b.drawTabs(all.Row(1))
	body := all.Part(0, 2, all.W, all.H-3)
	if now := b.state.Attachment; now != nil && now.Issue != nil {
		var banner canvas.Area
		banner, body = body.Top(1)
		banner.Put(1, 0, canvas.Warn.Stress("For "+span(time.Since(now.Since))+": "), canvas.Warn.Say(now.Issue.Message))
	}
	// A notice has one row of its own, and a long one borrows more.
	lines := b.noticeLines(all.W - 2)
	body, below := body.Top(body.H - max(1, len(lines)))
	below.Part(1, 0, below.W-2, below.H).Lines(lines)
	b.page.draw(body)
	for _, overlay := range b.overlays {
		body.Recede()
		overlay.draw(body)
	}
	b.drawFooter(all.Row(all.H - 1).Fill(canvas.Bar))
}

func (b *ui) noticeLines(width int) []canvas.Line {
	text, age := b.notice.text, time.Since(b.notice.since)
	if age > noticeLife && text.Ink != canvas.Bad {
		return nil
	}
	if b.notice.typed {
		text.Text = text.Text[:min(len(text.Text), int(age/typingPace))]
	}
	lines := text.Wrap(width)
	return lines[:min(len(lines), 3)]
}

// drawSpine names the active target. The signal has its room first, so that no name can push it out.
func (b *ui) drawSpine(row canvas.Area) {
	x := row.Put(0, 0, canvas.Accent.Stress(" alicectl "), canvas.Rail.Say("│ "))
	now := b.state.Attachment
	switch {
	case b.recovery != nil:
		row.Put(x, 0, canvas.Plain.Say("no project is read, started or stopped"))
		row.PutRight(0, canvas.Bad.Stress("× config recovery "))
	case now == nil:
		row.Put(x, 0, canvas.Plain.Say(b.fleet.summary()))
		row.PutRight(0, canvas.Muted.Say("○ not connected "))
	default:
		signal := canvas.Line{canvas.Muted.Say(" " + now.Transport), canvas.Rail.Say(" │ "), b.signal(), canvas.Plain.Say(" ")}
		if took := now.Latency[len(now.Latency)-1].RoundTrip; took > 0 {
			signal = append(signal, canvas.Muted.Say(brief(took)+" "))
		}
		row.PutRight(0, signal...)
		room, machine, project := row.W-x-signal.Width(), now.Target.Machine.Selector(), now.Target.Selection.Project
		label := canvas.Plain.Stress(machine).Fit(min(canvas.Width(machine)+1, max(8, room-canvas.Width(project)-2)))
		row.Part(x, 0, room, 1).Put(0, 0, label, canvas.Muted.Say("/ "), canvas.Plain.Stress(project),
			canvas.Muted.Say(when(row.W >= wide, "   "+now.Target.Selection.Home)))
	}
}

func (b *ui) drawTabs(row canvas.Area) {
	x := 1
	for i, p := range b.pages() {
		label := canvas.Line{canvas.Muted.Say(" " + p.title() + " ")}
		if p == b.page {
			label[0] = canvas.Accent.Stress(label[0].Text)
		}
		if row.W < 72 {
			label[0].Text = label[0].Text[1:]
		}
		if b.session != nil && row.W >= 96 && p != b.help {
			label = canvas.Line{canvas.Muted.Say(" " + strconv.Itoa(i+1)), label[0]}
		}
		tab := row.Part(x, 0, label.Width(), 1)
		if p == b.page {
			tab = tab.Fill(canvas.Selected)
		}
		tab.Put(0, 0, label...)
		tab.OnClick(func() { b.show(p) })
		x += tab.W
	}
}

// drawFooter offers as many usable keys as fit, and always the ways to find the rest.
func (b *ui) drawFooter(row canvas.Area) {
	item := func(k binding) canvas.Line {
		return canvas.Line{canvas.Accent.Stress(" " + k.keyText()), canvas.Muted.Say(" " + k.label + " ")}
	}
	place := func(x int, k binding) int {
		cell := row.Part(x, 0, item(k).Width(), 1)
		cell.Put(0, 0, item(k)...)
		cell.OnClick(func() { b.press(k.keys[0]) })
		return cell.W
	}
	table, left, right := b.bindings(), 0, row.W
	for _, key := range []string{"q", "?", "/"} {
		for _, k := range table {
			if k.keys[0] == key {
				right -= place(right-item(k).Width(), k)
			}
		}
	}
	for i, k := range table {
		repeated := slices.ContainsFunc(table[:i], func(earlier binding) bool { return earlier.label == k.label })
		if k.rank != inFooter || k.barred != "" || repeated {
			continue
		}
		if left+item(k).Width() > right {
			return
		}
		left += place(left, k)
	}
}

package workbench

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/workbench/canvas"
)

const (
	minWidth, minHeight = 60, 16
	noticeDuration      = 8 * time.Second
	timePerLetter       = 8 * time.Millisecond
)

// notice is a temporary message above the footer.
type notice struct {
	text  canvas.Span
	since time.Time
	// animated makes it appear letter by letter. Its text must be ASCII.
	animated bool
}

func (n notice) animating() bool {
	return n.animated && int(time.Since(n.since)/timePerLetter) < len(n.text.Text)
}

// lines keeps an error on the screen until the next key. Any other notice expires.
func (n notice) lines(width int) []canvas.Line {
	text, age := n.text, time.Since(n.since)
	if age > noticeDuration && text.Style != canvas.Bad {
		return nil
	}
	if n.animated {
		text.Text = text.Text[:min(len(text.Text), int(age/timePerLetter))]
	}
	lines := text.Wrap(width)
	return lines[:min(len(lines), 3)]
}

func (u *ui) notify(style canvas.Style, text string) {
	u.notice = notice{text: style.Text(text), since: time.Now()}
}

// showError shows an error as a notice, unless it is nil or the user's own cancellation.
func (u *ui) showError(err error) {
	if err != nil && fault.CodeOf(err) != fault.CodeCancelled {
		failure := fault.AsError(err)
		u.notify(canvas.Bad, join("; ", failure.Message, failure.Hint))
	}
}

func (u *ui) tooSmall() bool {
	width, height := u.Screen.Size()
	return width < minWidth || height < minHeight
}

func (u *ui) draw() {
	if u.inShell {
		return
	}
	all := u.frame.Begin(u.Screen.Size())
	defer u.frame.Show(u.Screen)
	if all.W < minWidth || all.H < minHeight {
		text := fmt.Sprintf("The terminal is too small: %dx%d.\nEnlarge it to %dx%d, or press q to detach.",
			all.W, all.H, minWidth, minHeight)
		all.Lines(canvas.Plain.Text(text).Wrap(all.W))
		return
	}
	u.drawHeader(all.Row(0).Fill(canvas.Bar))
	u.drawTabs(all.Row(1))
	body := all.Part(0, 2, all.W, all.H-3)
	if now := u.conn.Attachment; now != nil && now.Issue != nil {
		var banner canvas.Area
		banner, body = body.Top(1)
		banner.Put(1, 0, canvas.Warn.Bold("For "+shortDuration(time.Since(now.Since))+": "), canvas.Warn.Text(now.Issue.Message))
	}
	// One row is kept for a notice or the alarms. Both together, or a long notice, take more from the page.
	lines := u.notice.lines(all.W - 2)
	if alarms := u.fleet.alarmLine(); alarms != nil {
		lines = append(lines, alarms)
	}
	body, below := body.Top(body.H - max(1, len(lines)))
	below.Part(1, 0, below.W-2, below.H).Lines(lines)
	u.page.draw(body)
	for _, dialog := range u.dialogs {
		body.Dim()
		dialog.draw(body)
	}
	drawFooter(all.Row(all.H-1).Fill(canvas.Bar), u.bindings())
}

// drawHeader names the connected project. A long name is cut short, and never covers the state.
func (u *ui) drawHeader(row canvas.Area) {
	x := row.Put(0, 0, canvas.Accent.Bold(" alicectl "), canvas.Faint.Text("│ "))
	var name, state canvas.Line
	switch now := u.conn.Attachment; {
	case u.recovery != nil:
		name = canvas.Line{canvas.Plain.Text("no project is read, started or stopped")}
		state = canvas.Line{canvas.Bad.Bold(" × config recovery ")}
	case now == nil:
		name = canvas.Line{canvas.Plain.Text(u.fleet.summary())}
		state = canvas.Line{canvas.Muted.Text(" ○ not connected ")}
	default:
		state = u.headerState(row.W)
		room := row.W - x - state.Width()
		machine, project := now.Target.Machine.Selector(), now.Target.Selection.Project
		machineWidth := min(canvas.Width(machine)+1, max(8, room-canvas.Width(project)-2))
		name = canvas.Line{canvas.Plain.Bold(machine).Fit(machineWidth), canvas.Muted.Text("/ "), canvas.Plain.Bold(project)}
		if row.W >= wide {
			name = append(name, canvas.Muted.Text("   "+now.Target.Selection.Home))
		}
	}
	row.PutRight(0, state...)
	row.Part(x, 0, row.W-x-state.Width(), 1).Put(0, 0, name...)
}

// headerState is the connected project's transport, state and trading. A narrow screen has them in fewer words.
func (u *ui) headerState(width int) canvas.Line {
	const roomy, nameRoom = 100, 28
	now, s, space := u.conn.Attachment, u.conn.subject(), canvas.Plain.Text(" ")
	line := canvas.Line{space, u.conn.badge(), space}
	switch trading := s.standing.Trading; {
	case width >= roomy:
		line = append(line, badge(trading.Tone(), "trading "+trading.String()), space)
	case width < 72 && trading.State == api.TradingOff:
		line = append(line, badge(trading.Tone(), string(trading.Mode)), space)
	case s.isRunning():
		line = append(line, tradingBadge(trading), space)
	}
	if guard := s.standing.Guard; width >= 72 && len(guard.Incidents) > 0 {
		line = append(line, badge(guard.Tone(), guard.Word()), space)
	}
	if width >= roomy && now.RoundTrip > 0 {
		line = append(line, canvas.Muted.Text(preciseDuration(now.RoundTrip)+" "))
	}
	transport := canvas.Line{canvas.Muted.Text(" " + now.Transport), canvas.Faint.Text(" │")}
	if width-line.Width()-transport.Width() < nameRoom {
		return line
	}
	return append(transport, line...)
}

func (u *ui) drawTabs(row canvas.Area) {
	x := 1
	for i, p := range u.pages() {
		label := canvas.Line{canvas.Muted.Text(" " + p.title() + " ")}
		if p == u.page {
			label[0] = canvas.Accent.Bold(label[0].Text)
		}
		if row.W < 72 {
			label[0].Text = label[0].Text[1:]
		}
		if u.project != nil && row.W >= 96 && p != u.help {
			label = canvas.Line{canvas.Muted.Text(" " + strconv.Itoa(i+1)), label[0]}
		}
		tab := row.Part(x, 0, label.Width(), 1)
		if p == u.page {
			tab = tab.Fill(canvas.Selected)
		}
		tab.Put(0, 0, label...)
		tab.OnClick(func() { u.showPage(p) })
		x += tab.W
	}
}

// drawFooter offers as many usable keys as fit. The keys that find the others always have room, on the right.
func drawFooter(row canvas.Area, table []binding) {
	item := func(b binding) canvas.Line {
		return canvas.Line{canvas.Accent.Bold(" " + b.keyText()), canvas.Muted.Text(" " + b.label + " ")}
	}
	put := func(x int, b binding) int {
		cell := row.Part(x, 0, item(b).Width(), 1)
		cell.Put(0, 0, item(b)...)
		cell.OnClickPress(b.keys[0])
		return cell.W
	}
	left, right := 0, row.W
	for _, key := range []string{"q", "?", "/"} {
		for _, b := range table {
			if b.keys[0] == key {
				right -= put(right-item(b).Width(), b)
			}
		}
	}
	for i, b := range table {
		repeated := slices.ContainsFunc(table[:i], func(earlier binding) bool { return earlier.label == b.label })
		if b.placement != inFooter || b.disabled != "" || repeated {
			continue
		}
		if left+item(b).Width() > right {
			return
		}
		left += put(left, b)
	}
}

package workbench

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/widget"
)

// binding is one row of the table that the keys, the footer, Help and the dock all read.
type binding struct {
	keys []string
	// shown stands for keys that are too many to list.
	shown string
	// label fits the footer, and after "Cannot". help is a phrase for Help and the dock.
	label, help string
	// barred is why it cannot be used now, or "".
	barred string
	rank   rank
	run    func(key string)
}

// rank is where a binding is offered besides Help.
type rank int

const (
	inFooter rank = iota
	inDock
	inHelpOnly
)

// bind makes a binding for keys that are parted by spaces.
func bind(keys, label, help string, run func()) binding {
	return binding{keys: strings.Fields(keys), label: label, help: help, run: func(string) { run() }}
}

func moves(move func(key string)) binding {
	return binding{keys: widget.MoveKeys(), shown: "↑ ↓", label: "move", help: "Move; also j, k, PgUp, PgDn, Home, End and the wheel", rank: inHelpOnly, run: move}
}

// unless bars the binding for the first reason that is not "".
func (k binding) unless(reasons ...string) binding {
	k.barred = cmp.Or(k.barred, cmp.Or(reasons...))
	return k
}

func (k binding) ranked(r rank) binding {
	k.rank = r
	return k
}

func (k binding) keyText() string { return cmp.Or(k.shown, k.keys[0]) }

// when is text if the condition holds, and otherwise "".
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// bindings are those in force. A dialog, or a field that is being typed in, has the keys to itself.
func (b *ui) bindings() []binding {
	if focus := b.focus(); len(b.overlays) > 0 || focus.field() != nil {
		return focus.bindings()
	}
	return b.bindingsOn(b.page)
}

// bindingsOn is a page's own bindings, and the common ones whose keys it leaves free.
func (b *ui) bindingsOn(p page) []binding {
	own := p.bindings()
	table := slices.Clone(own)
	for _, common := range b.commonBindings() {
		if !slices.ContainsFunc(own, func(k binding) bool { return slices.Contains(k.keys, common.keys[0]) }) {
			table = append(table, common)
		}
	}
	return table
}

func (b *ui) commonBindings() []binding {
	var table []binding
	if b.recovery == nil {
		table = slices.Concat(b.projectBindings(), b.pageBindings(), []binding{
			bind("a", "add a machine", "Add a machine that SSH reaches", b.addMachine).ranked(inDock),
			bind("n", "create a project", "Create an AliceProject", b.createProject).unless(b.subject().unreachable()).ranked(inDock),
			bind("b", "open the dashboard", "Open the dashboard in the browser", func() { b.browse(b.Relay.Access.LauncherURL(), "the dashboard") }).ranked(inDock),
			bind("/", "commands", "Find a command by name", b.openDock).ranked(inHelpOnly),
		})
	}
	return append(table,
		binding{keys: []string{"Tab", "]", "Right"}, label: "next page", help: "Next page; also ] and →", rank: inHelpOnly, run: func(string) { b.turn(1) }},
		binding{keys: []string{"Shift+Tab", "[", "Left"}, label: "previous page", help: "Previous page; also [ and ←", rank: inHelpOnly, run: func(string) { b.turn(-1) }},
		bind("?", "help", "Show or leave Help", b.help.toggle).ranked(inDock),
		bind("Ctrl+L", "redraw", "Redraw the screen", b.Screen.Sync).ranked(inHelpOnly),
		b.detach(),
		bind("Esc", "detach", "Close what is open, or else detach", b.dismiss).ranked(inHelpOnly),
	)
}

func (b *ui) detach() binding {
	return bind("q", "detach", "Detach; every Runtime stays as it is", b.dismiss).ranked(inDock)
}

// projectBindings act on the subject, and name it.
func (b *ui) projectBindings() []binding {
	s := b.subject()
	name, detached := s.name(), when(b.session == nil, "no project is connected")
	stop := bind("X", "stop", "Stop "+name, func() { b.confirmChange(tunnel.ActionStop, s) }).unless(s.unstoppable())
	leave := bind("D", "disconnect", "Disconnect; the Runtime stays up", b.disconnect).unless(detached)
	// What x does differs by machine, so it stands early, where no footer is too short for it.
	var onX, other binding
	if s.target.Machine.IsLocal() {
		onX, other = stop, leave.ranked(inDock)
	} else {
		onX, other = leave.unless(when(!s.attached, name+" is not the connected project")), stop
	}
	onX.keys = append([]string{"x"}, onX.keys...)
	again := bind("r", "restart", "Restart "+name, func() { b.confirmChange(tunnel.ActionRestart, s) }).unless(s.unstoppable())
	restart := []binding{again}
	if s.attached && b.state.Attachment.Issue != nil {
		restart[0].keys = []string{"R"}
		restart = append(restart, bind("r", "retry", "Check "+name+" again now", b.reconnect))
	}
	return slices.Concat([]binding{
		bind("s", "start", "Start "+name+" in the background", func() { b.change(tunnel.ActionStart, s) }).unless(s.unstartable()),
		onX,
		bind("o", "open", "Open the Web UI in the browser", b.openWeb).unless(detached, when(!s.attached, name+" is not the connected project")),
	}, restart, []binding{
		other,
		bind("p", "setup", "Setup: the settings of "+name, func() { b.openSetup(s, "") }).unless(s.unknown(), s.unreachable()),
		bind("c", "choose a checkout", "Choose the source checkout of "+name, func() { b.openSetup(s, "appDir") }).unless(s.unknown(), s.unreachable()).ranked(inDock),
		bind("m", "transfer", "Transfer "+name+" to another machine", func() { b.openTransfer(s) }).unless(s.unknown(), s.unreachable()).ranked(inDock),
		bind("i", "projects", "AliceProjects: attach or create one", b.openProjects).unless(s.unreachable()),
	})
}

func (b *ui) pageBindings() []binding {
	detached := when(b.session == nil, "no project is connected")
	var table []binding
	for i, name := range []string{"Home", "Inbox", "Connections", "Runtime", "Logs", "Doctor", "History"} {
		open := bind(strconv.Itoa(i+1), "show "+name, "Go to "+name, func() { b.show(b.pages()[i]) }).unless(detached).ranked(inDock)
		switch name {
		case "Logs":
			open.keys, open.shown, open.help = append(open.keys, "l"), "5 l", "Go to Logs, the Lens"
		case "Doctor":
			table = append(table, bind("d", "run Doctor", "Run Doctor on the connected project", func() { b.session.doctor.run() }).unless(detached).ranked(inDock))
		}
		table = append(table, open)
	}
	return table
}

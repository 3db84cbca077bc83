package workbench

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"alicectl/origin/fleet"
	"alicectl/origin/workbench/widget"
)

// binding is one row of the table that the keys, the footer, Help and the command menu all read.
type binding struct {
	keys []string
	// keysLabel is shown in place of keys that are too many to list.
	keysLabel string
	// label is short enough for the footer, and reads well after "Cannot". help is a phrase for Help and the menu.
	label, help string
	// disabled is why it cannot be used now, or "".
	disabled  string
	placement placement
	// closesDialog closes the dialog that has the binding, before run is called.
	closesDialog bool
	run          func(key string)
}

// placement is where a binding is offered. Each includes those after it.
type placement int

const (
	inFooter placement = iota
	inMenu
	inHelpOnly
)

// bind makes a binding. keys are separated by spaces.
func bind(keys, label, help string, run func()) binding {
	return binding{keys: strings.Fields(keys), label: label, help: help, run: func(string) { run() }}
}

// closeThen makes a binding that closes its dialog, and then calls next.
func closeThen(keys, label string, next func()) binding {
	b := bind(keys, label, "", next)
	b.closesDialog = true
	return b
}

func closeOn(keys, label string) binding { return closeThen(keys, label, func() {}) }

func moveBinding(move func(key string)) binding {
	return binding{
		keys: widget.MoveKeys(), keysLabel: "↑ ↓", placement: inHelpOnly, run: move,
		label: "move", help: "Move; also j, k, PgUp, PgDn, Home, End and the wheel",
	}
}

// disabledBy disables the binding for the first reason that is not "".
func (b binding) disabledBy(reasons ...string) binding {
	b.disabled = cmp.Or(b.disabled, cmp.Or(reasons...))
	return b
}

func (b binding) disabledIf(condition bool, reason string) binding {
	if condition {
		return b.disabledBy(reason)
	}
	return b
}

func (b binding) placed(where placement) binding {
	b.placement = where
	return b
}

func (b binding) keyText() string { return cmp.Or(b.keysLabel, b.keys[0]) }

// bindings are those in force. A dialog, or an input that is being typed in, hides the common ones.
func (u *ui) bindings() []binding {
	switch focus := u.focus(); {
	case focus.input() != nil:
		return append(focus.bindings(), bind("Ctrl+C", "detach", "", u.quit))
	case len(u.dialogs) > 0:
		return append(focus.bindings(), u.detachBinding())
	default:
		return u.bindingsOn(u.page)
	}
}

// bindingsOn is a page's own bindings, and the common ones whose keys it leaves free.
func (u *ui) bindingsOn(p page) []binding {
	own := p.bindings()
	table := slices.Clone(own)
	for _, common := range u.commonBindings() {
		if !slices.ContainsFunc(own, func(b binding) bool { return slices.Contains(b.keys, common.keys[0]) }) {
			table = append(table, common)
		}
	}
	return table
}

func (u *ui) commonBindings() []binding {
	var table []binding
	if u.recovery == nil {
		s := u.subject()
		table = slices.Concat(u.projectBindings(s), u.projectCommands(s), u.machineCommands(s), u.pageBindings(), []binding{
			bind("a", "add a machine", "Add a machine that SSH reaches", u.addMachine).placed(inMenu),
			bind("n", "create a project", "Create an AliceProject", func() { u.createProject(s.target.Machine) }).
				disabledBy(s.whyNoMachine()).placed(inMenu),
			bind("N", "deploy a project", "Deploy a guarded project: OpenAlice, a home and a service", func() { u.deploy(s.target.Machine) }).
				disabledBy(s.whyNoMachine()).placed(inMenu),
			bind("b", "open the dashboard", "Open the dashboard in the browser", u.openDashboard).placed(inMenu),
			bind("/", "commands", "Find a command by name", u.openCommandMenu).placed(inHelpOnly),
		})
	}
	return append(table,
		bind("Tab ] Right", "next page", "Next page; also ] and →", func() { u.turnPage(1) }).placed(inHelpOnly),
		bind("Shift+Tab [ Left", "previous page", "Previous page; also [ and ←", func() { u.turnPage(-1) }).placed(inHelpOnly),
		bind("?", "help", "Show or leave Help", u.toggleHelp).placed(inMenu),
		bind("Ctrl+L", "redraw", "Redraw the screen", u.Screen.Sync).placed(inHelpOnly),
		u.detachBinding(),
		bind("Esc", "detach", "Close what is open, or else detach", u.quit).placed(inHelpOnly),
	)
}

func (u *ui) detachBinding() binding {
	return bind("q", "detach", "Detach; every Runtime stays as it is", u.quit).placed(inMenu)
}

const notConnected = "no project is connected"

// projectBindings act on the subject, and name it.
func (u *ui) projectBindings(s subject) []binding {
	name := s.name()
	isOther := name + " is not the connected project"
	var start, stop, restart binding
	var others []binding
	for _, row := range operationKeys() {
		switch b := u.operationBinding(row, s); row.action {
		case fleet.ActionStart:
			start = b
		case fleet.ActionStop:
			stop = b
		case fleet.ActionRestart:
			restart = b
		default:
			others = append(others, b)
		}
	}
	disconnect := bind("D", "disconnect", "Disconnect; the Runtime stays up", u.disconnect).disabledIf(u.project == nil, notConnected)
	open := bind("o", "open", "Open the Web UI in the browser", u.openWebUI).
		disabledIf(u.project == nil, notConnected).disabledIf(!s.connected, isOther)

	table := []binding{start, stop, open}
	if s.connected && u.conn.Attachment.Issue != nil {
		restart.keys = []string{"R"}
		table = append(table, restart, bind("r", "retry", "Check "+name+" again now", u.reconnect))
	} else {
		table = append(table, restart)
	}
	unavailable := cmp.Or(s.whyNoProject(), s.whyNoMachine())
	table = slices.Concat(table, []binding{disconnect}, others)
	return append(table,
		bind("p", "setup", "Setup: the settings of "+name, func() { u.openSetup(s, "") }).disabledBy(unavailable),
		bind("c", "choose a checkout", "Choose the source checkout of "+name, func() { u.openSetup(s, "appDir") }).
			disabledBy(unavailable).placed(inMenu),
		bind("m", "transfer", "Transfer "+name+" to another machine", func() { u.openTransfer(s) }).disabledBy(unavailable).placed(inMenu),
		bind("S", "back up", "Back up "+name+" to a file on this computer", func() { u.openBackup(s) }).disabledBy(unavailable).placed(inMenu),
		bind("L", "restore", "Restore a backup as a new project", func() { u.openRestore(s) }).disabledBy(s.whyNoMachine()).placed(inMenu),
		bind("!", "open a shell", "Open a shell in "+name, func() { u.openShell(s) }).
			disabledBy(unavailable).disabledIf(u.Stdin == nil, "there is no terminal").placed(inMenu),
		bind("i", "projects", "AliceProjects: connect to one, or create one", func() { u.openProjects(s) }).disabledBy(s.whyNoMachine()),
	)
}

func (u *ui) pageBindings() (table []binding) {
	add := func(b binding) { table = append(table, b.disabledIf(u.project == nil, notConnected).placed(inMenu)) }
	for i, name := range []string{"Home", "Inbox", "Connections", "Runtime", "Logs", "Doctor", "History"} {
		show := bind(strconv.Itoa(i+1), "show "+name, "Go to "+name, func() { u.showPage(u.pages()[i]) })
		switch name {
		case "Logs":
			show.keys = append(show.keys, "l")
			show.keysLabel, show.help = "5 l", "Go to Logs, the Lens"
		case "Doctor":
			add(bind("d", "run Doctor", "Run Doctor on the connected project", func() { u.project.doctor.run() }))
		}
		add(show)
	}
	return table
}

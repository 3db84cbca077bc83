package workbench

import (
	"cmp"
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// setupDialog shows and changes the settings of a project, or the defaults of its machine, through that machine's agent.
type setupDialog struct {
	baseView
	backend
	host    host
	subject subject
	target  origin.Target
	scope   api.SettingsScope
	watch   api.Watcher
	// changed is called after each attempt to save a setting.
	changed func(key string, err error)

	// project is the key whose settings the agent returned. With a flag or a variable, it may not be the home's owner.
	project string
	// settings has no values while they are being read.
	settings api.Settings
	failure  error
	list     widget.List
}

// openSetup goes straight to editing the setting with this key, unless the key is "".
func (u *ui) openSetup(s subject, key string) {
	d := &setupDialog{
		backend: u.backend(), host: u, subject: s, target: attended(s.target), watch: u.Prompter.Watch,
		scope: api.SettingsScope{Overrides: u.overridesFor(s.target)},
	}
	d.target.Selection.Home = "" // the agent would take it for --home, and lock the setting
	if u.launch.is(s.target) {
		d.target.Selection = u.launch.given.Selection
	}
	d.changed = func(key string, err error) {
		u.fleet.invalidate(d.target.Machine)
		if key == "home" && err == nil {
			u.fleet.cursor.home = "" // the highlight follows the project to its new home
		}
	}
	u.openDialog(d)
	d.load(func() {
		if i := slices.IndexFunc(d.settings.Values, func(s api.Setting) bool { return s.Key == key }); i >= 0 && u.focus() == d {
			d.list.Index = i
			u.press("Enter")
		}
	})
}

func (d *setupDialog) load(then func()) {
	scope := d.scope
	d.settings, d.failure = api.Settings{}, nil
	request(d.workers.ctx, d.workers, func(ctx context.Context) (api.Settings, error) {
		return d.origin.Settings(ctx, d.target, scope, nil)
	}, func(settings api.Settings, err error) {
		if scope.Defaults == d.scope.Defaults {
			d.settings, d.failure = settings, err
			d.project = cmp.Or(settings.Project, d.project)
			then()
		}
	})
}

func (d *setupDialog) toggleScope() {
	d.scope.Defaults = !d.scope.Defaults
	d.list.Index = 0
	d.load(func() {})
}

func (d *setupDialog) scopeName() string {
	if d.scope.Defaults {
		return "the defaults of " + d.target.Machine.Name()
	}
	named := d.subject.target
	named.Selection.Project = cmp.Or(d.project, named.Selection.Project)
	return named.Name()
}

func (d *setupDialog) highlighted() api.Setting {
	if d.list.Index >= len(d.settings.Values) {
		return api.Setting{}
	}
	return d.settings.Values[d.list.Index]
}

func (d *setupDialog) whyLocked(setting api.Setting) string {
	return origin.SettingLock(setting, !d.scope.Defaults && d.subject.standing.HasRuntime)
}

// isOwn reports whether a value is saved in the scope that is shown, and not inherited.
func (d *setupDialog) isOwn(setting api.Setting) bool {
	return setting.Layer == api.LayerProject || (d.scope.Defaults && setting.Layer == api.LayerMachine)
}

func (d *setupDialog) bindings() []binding {
	setting := d.highlighted()
	unread, otherScope := "", "machine defaults"
	if setting.Key == "" {
		unread = "the settings have not been read"
	}
	if d.scope.Defaults {
		otherScope = "project"
	}
	return []binding{
		bind("Enter", "edit", "", func() { d.edit(setting) }).disabledBy(unread, d.whyLocked(setting)),
		bind("i Delete", "inherit", "", func() { d.inherit(setting) }).
			disabledBy(unread, d.whyLocked(setting)).disabledIf(!d.isOwn(setting), "it is inherited already"),
		bind("Tab Left Right", otherScope, "", d.toggleScope),
		bind("a", "add a variable", "", d.addVariable).disabledBy(unread),
		moveBinding(func(key string) { d.list.Move(key, len(d.settings.Values)) }),
		closeOn("Esc p", "close"),
	}
}

func sourceText(source api.Source) string {
	switch source.Layer {
	case api.LayerProject:
		return "project"
	case api.LayerMachine:
		return "machine"
	case api.LayerFlag:
		return "flag"
	case api.LayerInstalled:
		return "installed"
	default:
		return string(source.Layer)
	}
}

const settingKeyWidth, settingSourceWidth = 16, 21

func (d *setupDialog) settingLine(setting api.Setting, valueWidth int) canvas.Line {
	style, value := canvas.Muted, cmp.Or(setting.Value, "-")
	if d.isOwn(setting) {
		style = canvas.Accent
	}
	if setting.IsSecret() {
		value = "(hidden)"
	}
	if setting.Pending {
		style, value = canvas.Warn, "(pending) "+value
	}
	line := canvas.Line{
		canvas.Plain.Text(setting.Key).Fit(settingKeyWidth), style.Text(value).Fit(valueWidth), style.Text(sourceText(setting.Source)),
	}
	if d.whyLocked(setting) != "" {
		line = append(line, canvas.Warn.Text(", locked"))
	}
	return line
}

func (d *setupDialog) draw(area canvas.Area) {
	values := d.settings.Values
	inside := area.Dialog("Setup: "+d.scopeName(), min(area.W-4, 110), max(len(values), 12)+5)
	list, below := inside.Top(inside.H - 4)
	text := textBlock{width: inside.W}
	if len(values) == 0 {
		if d.failure == nil {
			text.add(canvas.Muted.Text("Reading…"))
		} else {
			text.failure(fault.AsError(d.failure), d.target, d.formatCommands)
		}
		inside.Lines(text.lines)
		return
	}
	heading, list := list.Top(1)
	valueWidth := list.W - 2 - settingKeyWidth - settingSourceWidth
	column := canvas.Muted.Bold
	heading.Put(2, 0, column("Setting").Fit(settingKeyWidth), column("Value").Fit(valueWidth), column("Source"))
	d.list.Draw(list, widget.Rows{Count: len(values), Line: func(i int) canvas.Line { return d.settingLine(values[i], valueWidth) }})
	setting := d.highlighted()
	text.styledField("Locked", canvas.Warn.Text(d.whyLocked(setting)))
	if canvas.Width(setting.Value) >= valueWidth {
		text.field("Value", setting.Value)
	}
	text.field("Set by", cmp.Or(setting.Origin, "nothing; this is the default"))
	below.Part(0, min(1, max(0, below.H-len(text.lines))), below.W, below.H).Lines(text.lines)
}

package workbench

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// setupDialog shows and changes the settings of a project, or the defaults of its machine, through that machine's agent.
type setupDialog struct {
	baseView
	*ui
	of     subject
	target origin.Target
	scope  api.SettingsScope
	// project is whose settings the agent gave. A flag or a variable can make that another than the owner of the home.
	project string
	// settings has no values while they are being read.
	settings api.Settings
	failure  error
	list     widget.List
}

// openSetup goes straight to editing the setting with this key, unless that is "".
func (b *ui) openSetup(s subject, key string) {
	d := &setupDialog{ui: b, of: s, target: s.attended(), scope: api.SettingsScope{Overrides: b.overridesFor(s.target)}}
	// A pinned home would pass for a flag's, and be locked.
	if d.target.Selection.Home = ""; b.launch.is(s.target) {
		d.target.Selection = b.launch.given.Selection
	}
	b.push(d)
	d.load(func() {
		if i := slices.IndexFunc(d.settings.Values, func(s api.Setting) bool { return s.Key == key }); i >= 0 && d.focus() == d {
			d.list.Index = i
			d.press("Enter")
		}
	})
}

func (d *setupDialog) load(then func()) {
	scope := d.scope
	d.settings, d.failure = api.Settings{}, nil
	request(d.life, d.workers, func(ctx context.Context) (api.Settings, error) { return d.Origin.Settings(ctx, d.target, scope, nil) }, func(settings api.Settings, err error) {
		if scope.Defaults == d.scope.Defaults {
			d.settings, d.failure, d.project = settings, err, cmp.Or(settings.Project, d.project)
			then()
		}
	})
}

func (d *setupDialog) scopeName() string {
	if d.scope.Defaults {
		return "the defaults of " + d.target.Machine.Name()
	}
	named := d.of.target
	named.Selection.Project = cmp.Or(d.project, named.Selection.Project)
	return nameOf(named)
}

func (d *setupDialog) chosen() api.Setting {
	if d.list.Index >= len(d.settings.Values) {
		return api.Setting{}
	}
	return d.settings.Values[d.list.Index]
}

func (d *setupDialog) lock(setting api.Setting) string {
	return origin.SettingLock(setting, !d.scope.Defaults && d.of.status.Class != api.ClassAbsent)
}

// isOwn reports whether a value is saved in the scope that is shown, and not inherited.
func (d *setupDialog) isOwn(setting api.Setting) bool {
	return setting.Layer == api.LayerProject || (d.scope.Defaults && setting.Layer == api.LayerMachine)
}

func isSecret(setting api.Setting) bool { return strings.HasPrefix(setting.Key, "env.") }

func (d *setupDialog) bindings() []binding {
	setting := d.chosen()
	barred := cmp.Or(when(setting.Key == "", "the settings have not been read"), d.lock(setting))
	other := "machine defaults"
	if d.scope.Defaults {
		other = "project"
	}
	return []binding{
		bind("Enter", "edit", "", func() { d.edit(setting) }).unless(barred),
		bind("i Delete", "inherit", "", func() { d.inherit(setting) }).unless(barred, when(!d.isOwn(setting), "it is inherited already")),
		bind("Tab Left Right", other, "", func() { d.scope.Defaults, d.list.Index = !d.scope.Defaults, 0; d.load(func() {}) }),
		bind("a", "add a variable", "", d.addVariable).unless(when(setting.Key == "", "the settings have not been read")),
		moves(func(key string) { d.list.Move(key, len(d.settings.Values)) }),
		bind("Esc p", "close", "", func() { d.close(d) }),
		d.detach(),
	}
}

func (d *setupDialog) edit(setting api.Setting) {
	value := newEntry("Value", "Inherit")
	if value.Secret = isSecret(setting); d.isOwn(setting) {
		value.Set(setting.Value)
	}
	if setting.Key == "updateChecks" || setting.Key == "retired" {
		value.suggestions = []string{"true", "false"}
	}
	// A secret's field begins blank, and an Enter too many must not remove it.
	value.required = value.Secret
	d.push(&form{
		ui: d.ui, title: setting.Key + " of " + d.scopeName(), verb: "save", entries: []*entry{value},
		intro: "It takes effect at the next start." + when(!value.Secret, " Leave it blank to inherit."),
		submit: func() {
			if text := value.Text(); strings.TrimSpace(text) != "" {
				d.save(setting.Key, &text)
			} else if d.isOwn(setting) {
				d.save(setting.Key, nil)
			}
		},
	})
}

func (d *setupDialog) save(key string, value *string) {
	change, name := api.SettingChange{SettingsScope: d.scope, Key: key, Value: value}, d.scopeName()
	d.perform(func(ctx context.Context) error {
		op, err := origin.NewOperation("")
		if err == nil {
			_, err = d.Origin.ChangeSetting(ctx, d.target, change, op, d.Desk.Watch)
		}
		return err
	}, func(err error) {
		if fault.CodeOf(err) == fault.CodeCancelled { // reading the settings again would only put the same question
			d.tell(canvas.Warn, key+" was not changed: the login was cancelled")
			return
		}
		d.tell(canvas.Good, cmp.Or(when(value == nil, "Unset "), "Set ")+key+" for "+name)
		d.fail(err)
		if d.fleet.invalidate(d.target.Machine); key == "home" && err == nil {
			d.fleet.at.home = "" // the highlight follows the project to its new home
		}
		d.load(func() {})
	})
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

func (d *setupDialog) draw(area canvas.Area) {
	values := d.settings.Values
	inside := area.Dialog("Setup: "+d.scopeName(), min(area.W-4, 110), max(len(values), 12)+5)
	list, below := inside.Top(inside.H - 4)
	text := sheet{width: inside.W}
	if len(values) == 0 {
		if d.failure == nil {
			text.say(canvas.Muted.Say("Reading…"))
		} else {
			d.explain(&text, fault.AsError(d.failure), d.target)
		}
		inside.Lines(text.lines)
		return
	}
	const keyWidth, sourceWidth = 16, 21
	heading, list := list.Top(1)
	valueWidth := list.W - 2 - keyWidth - sourceWidth
	heading.Put(2, 0, canvas.Muted.Stress("Setting").Fit(keyWidth), canvas.Muted.Stress("Value").Fit(valueWidth), canvas.Muted.Stress("Source"))
	d.list.Draw(list, widget.Rows{Count: len(values), Click: d.clicker(&d.list), Line: func(i int) canvas.Line {
		setting, ink := values[i], canvas.Muted
		if d.isOwn(setting) {
			ink = canvas.Accent
		}
		return canvas.Line{
			canvas.Plain.Say(setting.Key).Fit(keyWidth), ink.Say(cmp.Or(when(isSecret(setting), "(hidden)"), setting.Value, "-")).Fit(valueWidth),
			ink.Say(sourceText(setting.Source)), canvas.Warn.Say(when(d.lock(setting) != "", ", locked")),
		}
	}})
	setting := d.chosen()
	text.pair("Locked", canvas.Warn.Say(d.lock(setting)))
	text.fact("Value", when(canvas.Width(setting.Value) >= valueWidth, setting.Value))
	text.fact("Set by", cmp.Or(setting.Origin, "nothing; this is the default"))
	below.Part(0, min(1, max(0, below.H-len(text.lines))), below.W, below.H).Lines(text.lines)
}

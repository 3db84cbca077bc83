package workbench

import (
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
)

func (d *setupDialog) edit(setting api.Setting) {
	value := newField("Value", "Inherit")
	intro := "It takes effect at the next start."
	if setting.IsSecret() {
		// A secret's field begins blank, so one Enter too many would otherwise remove it.
		value.Secret, value.required = true, true
	} else {
		intro += " Leave it blank to inherit."
	}
	if d.isOwn(setting) {
		value.Set(setting.Value)
	}
	if setting.Key == "updateChecks" || setting.Key == "retired" {
		value.suggestions = []string{"true", "false"}
	}
	d.host.openDialog(&form{
		title: setting.Key + " of " + d.scopeName(), intro: intro, verb: "save", fields: []*formField{value},
		submit: func() {
			if text := value.Text(); strings.TrimSpace(text) != "" {
				d.save(setting.Key, &text)
			} else if d.isOwn(setting) {
				d.save(setting.Key, nil)
			}
		},
	})
}

func (d *setupDialog) addVariable() {
	name, value := newField("Name", "letters, digits and _"), newField("Value", "never shown")
	name.required = true
	value.Secret, value.required = true, true
	d.host.openDialog(&form{
		title: "A variable for " + d.scopeName(), verb: "save", fields: []*formField{name, value},
		intro: "The Runtime gets it from the next start on. It replaces a variable of the same name.",
		submit: func() {
			text := value.Text()
			d.save("env."+strings.TrimPrefix(name.trimmed(), "env."), &text)
		},
	})
}

// inherit asks before it removes a secret, since the user has had no way to note its value.
func (d *setupDialog) inherit(setting api.Setting) {
	remove := func() { d.save(setting.Key, nil) }
	if !setting.IsSecret() {
		remove()
		return
	}
	d.host.openDialog(&confirmDialog{
		title: "Remove " + setting.Key + " of " + d.scopeName() + "?", verb: "remove", confirmed: remove,
		describe: func(text *textBlock) { text.add(canvas.Warn.Text("Its value cannot be shown or brought back.")) },
	})
}

// save sets a value, or unsets it if value is nil.
func (d *setupDialog) save(key string, value *string) {
	change := api.SettingChange{SettingsScope: d.scope, Key: key, Value: value}
	what := key + " for " + d.scopeName()
	d.workers.perform(func(ctx context.Context) error {
		_, err := op.Run(ctx, d.runner, op.ChangeSetting{Change: change}, op.Request{Target: d.target, Watch: d.watch})
		return err
	}, func(err error) {
		switch {
		case fault.CodeOf(err) == fault.CodeCancelled:
			d.host.notify(canvas.Warn, key+" was not changed: the login was cancelled")
			return // reading the settings again would only ask for the login again
		case err != nil:
			d.host.showError(err)
		case value == nil:
			d.host.notify(canvas.Good, "Unset "+what)
		default:
			d.host.notify(canvas.Good, "Set "+what)
		}
		d.changed(key, err)
		d.load(func() {})
	})
}

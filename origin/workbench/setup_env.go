package workbench

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
)

func (d *setupDialog) addVariable() {
	name, value := newEntry("Name", "letters, digits and _"), newEntry("Value", "never shown")
	name.required, value.required, value.Secret = true, true, true
	d.push(&form{
		ui: d.ui, title: "A variable for " + d.scopeName(), verb: "save", entries: []*entry{name, value},
		intro: "It is in the Runtime's environment from the next start. It replaces one of the same name.",
		submit: func() {
			text := value.Text()
			d.save("env."+strings.TrimPrefix(strings.TrimSpace(name.Text()), "env."), &text)
		},
	})
}

// inherit asks before it removes a secret, which the user cannot have read off the screen.
func (d *setupDialog) inherit(setting api.Setting) {
	remove := func() { d.save(setting.Key, nil) }
	if !isSecret(setting) {
		remove()
		return
	}
	d.push(&confirmDialog{ui: d.ui, title: "Remove " + setting.Key + " of " + d.scopeName() + "?", verb: "remove", agreed: remove, describe: func(text *sheet) {
		text.say(canvas.Warn.Say("Its value cannot be shown or brought back."))
	}})
}

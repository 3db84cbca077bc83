package workbench

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// wizard gathers the answers that make a transfer's request. Each step closes before it opens the next.
type wizard struct {
	*ui
	request transfer.Request
	// key, home and name keep what was typed, for when the answers are changed.
	key, home, name *entry
}

func (b *ui) openTransfer(s subject) {
	w := &wizard{
		ui: b, name: newEntry("Name", "the same as now"),
		// Planning stops nothing, and the review asks about the stop.
		request: transfer.Request{From: s.attended(), StopSource: true},
	}
	if w.key, w.home = placeEntries(); s.target.Selection.Project != api.DefaultProject {
		w.key.Set(s.target.Selection.Project)
	}
	w.askMachine()
}

func (w *wizard) title() string { return "Transfer " + nameOf(w.request.From) }

func (w *wizard) destination() origin.Target {
	return origin.Target{Machine: w.request.To, Selection: api.Selection{Project: w.request.Destination.Key}}
}

func (w *wizard) askMachine() {
	d := &choiceDialog{ui: w.ui, title: w.title(), question: "To which machine? Nothing changes until you have reviewed the plan."}
	for i := range w.fleet.snapshot.Machines {
		machine := &w.fleet.snapshot.Machines[i]
		to := machine.Machine.Attended()
		if w.fleet.snapshot.SameMachine(to.Key, w.request.From.Machine.Key) {
			continue
		}
		if to.Key == w.request.To.Key {
			d.list.Index = len(d.options)
		}
		line := canvas.Line{canvas.Plain.Say(to.Selector()).Fit(32), badge(w.fleet.machineState(machine))}
		d.options = append(d.options, option{line, func() { w.request.To = to; w.askPlace() }})
	}
	if len(d.options) == 0 {
		w.tell(canvas.Warn, "Cannot transfer: there is no other machine; a adds one")
		return
	}
	w.push(d)
}

func (w *wizard) askPlace() {
	w.push(&form{
		ui: w.ui, title: w.title() + " to " + w.request.To.Name(), verb: "go on", entries: []*entry{w.key, w.home, w.name},
		intro: "The project's key there, its new home, which must not exist yet, and the name that it is shown by.",
		submit: func() {
			key := strings.TrimSpace(w.key.Text())
			w.request.Destination = api.Destination{
				Key: key, Home: cmp.Or(strings.TrimSpace(w.home.Text()), "~/.openalice-"+key), DisplayName: strings.TrimSpace(w.name.Text()),
			}
			w.askCredentials()
		},
	})
}

func (w *wizard) askCredentials() {
	answer := func(text string, without bool) option {
		return option{canvas.Line{canvas.Plain.Say(text)}, func() {
			w.request.WithoutCredentials, w.request.OwnerPolicy, w.request.KeepSource = without, "", false
			w.makePlan()
		}}
	}
	d := &choiceDialog{
		ui: w.ui, title: w.title(), question: "Do its credentials travel? They are broker accounts, connectors, AI keys and provider keys.",
		options: []option{answer("Take them, inside SSH, and seal them under a new key", false), answer("Leave them behind", true)},
	}
	if w.request.WithoutCredentials {
		d.list.Index = 1
	}
	w.push(d)
}

func (w *wizard) askPolicy(why string) {
	answer := func(policy api.OwnerPolicy, effect string) option {
		return option{canvas.Line{canvas.Plain.Say(string(policy)).Fit(18), canvas.Muted.Say(effect)}, func() {
			w.request.OwnerPolicy = policy
			w.makePlan()
		}}
	}
	w.push(&choiceDialog{
		ui: w.ui, title: w.title(), question: why + ". What becomes of them?",
		options: []option{answer(api.KeepBlocked, "they are left unable to run"), answer(api.NewThenResume, "each gets a new Session")},
	})
}

// makePlan also begins a resumption, which is reviewed anew since the source may have been started meanwhile.
func (w *wizard) makePlan() {
	var planned transfer.Plan
	wanted := w.request
	step := &transferProgress{wizard: w, doing: "Planning the transfer", again: "try again"}
	step.begin(func(ctx context.Context, watch api.Watcher) (err error) {
		planned, err = transfer.NewPlan(ctx, w.Origin, wanted, watch)
		return err
	}, func() {
		policy := slices.IndexFunc(planned.Blockers, func(blocker *fault.Error) bool { return blocker.Code == api.CodeIssuePolicy })
		if policy >= 0 && wanted.OwnerPolicy == "" {
			w.askPolicy(planned.Blockers[policy].Message)
		} else {
			w.push(&reviewDialog{wizard: w, plan: planned})
		}
	})
}

func (w *wizard) carryOut(planned transfer.Plan) {
	var done transfer.Result
	step := &transferProgress{wizard: w, doing: "Transferring", again: "resume", changes: true}
	step.begin(func(ctx context.Context, watch api.Watcher) (err error) {
		done, err = transfer.Apply(ctx, w.Origin, planned, watch)
		return err
	}, func() { w.push(&arrivalDialog{wizard: w, done: done, notices: step.notices}) })
}

// drawSheet is a dialog of text that scrolls, above buttons that stay.
func (w *wizard) drawSheet(area canvas.Area, title string, scroll *widget.Scroll, buttons []binding, describe func(*sheet)) {
	text := sheet{width: min(area.W-4, 96)}
	describe(&text)
	inside := area.Dialog(title, text.width, len(text.lines)+2)
	scroll.Draw(inside.Part(0, 0, inside.W, inside.H-2), text.lines)
	w.drawButtons(inside.Row(inside.H-1), buttons)
}

package workbench

import (
	"cmp"
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
)

// transferHost is what the transfer wizard may ask of the workbench.
type transferHost interface {
	host
	runTask(t task)
	showInFleet(target origin.Target)
}

// transferWizard gathers the answers that make a transfer's request. Each step's dialog closes before the next opens.
type transferWizard struct {
	host   transferHost
	runner op.Runner
	fleet  *fleetPage

	request transfer.Request
	// key, home and name keep what was typed, in case the user edits the answers.
	key, home, name *formField
}

func (u *ui) openTransfer(s subject) {
	w := &transferWizard{
		host: u, runner: u.Runner, fleet: u.fleet, name: newField("Name", "the same as now"),
		// Planning stops nothing, and the review asks about the stop.
		request: transfer.Request{From: attended(s.target), StopSource: true, Start: s.isRunning()},
	}
	w.key, w.home = newProjectFields()
	if s.target.Selection.Project != api.DefaultProject {
		w.key.Set(s.target.Selection.Project)
	}
	w.askMachine()
}

func (w *transferWizard) title() string { return "Transfer " + w.request.From.Name() }

func (w *transferWizard) destination() origin.Target {
	return origin.Target{Machine: w.request.To, Selection: api.Selection{Project: w.request.Destination.Key}}
}

func (w *transferWizard) askMachine() {
	d := &choiceDialog{title: w.title(), question: "To which machine? Nothing changes until you have reviewed the plan."}
	for _, machine := range w.fleet.snapshot.Machines {
		to := machine.Machine.Attended()
		if w.fleet.snapshot.SameMachine(to.Key, w.request.From.Machine.Key) {
			continue
		}
		if to.Key == w.request.To.Key {
			d.list.Index = len(d.options)
		}
		line := canvas.Line{canvas.Plain.Text(to.Selector()).Fit(32), stateBadge(w.fleet.machineState(&machine))}
		d.options = append(d.options, option{line, func() {
			w.request.To = to
			w.askDestination()
		}})
	}
	if len(d.options) == 0 {
		w.host.notify(canvas.Warn, "Cannot transfer: there is no other machine; press a to add one")
		return
	}
	w.host.openDialog(d)
}

func (w *transferWizard) askDestination() {
	w.host.openDialog(&form{
		title: w.title() + " to " + w.request.To.Name(), verb: "go on", fields: []*formField{w.key, w.home, w.name},
		intro: "Give the project a key there, a home, which must not exist unless the project has left it, and a display name.",
		submit: func() {
			key := w.key.trimmed()
			w.request.Destination = api.Destination{
				Key:         key,
				Home:        cmp.Or(w.home.trimmed(), origin.UsualHome(key)),
				DisplayName: w.name.trimmed(),
			}
			w.askCredentials()
		},
	})
}

func (w *transferWizard) askCredentials() {
	answer := func(text string, without bool) option {
		return option{canvas.Line{canvas.Plain.Text(text)}, func() {
			w.request.WithoutCredentials = without
			w.request.OwnerPolicy, w.request.KeepSource, w.request.TrustSource = "", false, false
			w.makePlan()
		}}
	}
	d := &choiceDialog{
		title: w.title(), question: "Transfer its credentials too? They are broker accounts, connectors, AI keys and provider keys.",
		options: []option{answer("Send them over SSH, and seal them under a new key", false), answer("Leave them behind", true)},
	}
	if w.request.WithoutCredentials {
		d.list.Index = 1
	}
	w.host.openDialog(d)
}

func (w *transferWizard) askPolicy(why string) {
	answer := func(policy api.OwnerPolicy, effect string) option {
		return option{canvas.Line{canvas.Plain.Text(string(policy)).Fit(18), canvas.Muted.Text(effect)}, func() {
			w.request.OwnerPolicy = policy
			w.makePlan()
		}}
	}
	w.host.openDialog(&choiceDialog{
		title: w.title(), question: why + ". What should happen to those Issues?",
		options: []option{answer(api.KeepBlocked, "they are left unable to run"), answer(api.NewThenResume, "each gets a new Session")},
	})
}

// step is a task of the wizard. It can be interrupted, since a large home may take hours.
// Trying again always begins with a new plan and review, since the source may have been started meanwhile.
func (w *transferWizard) step(title, retryLabel string) task {
	return task{
		title: title, target: w.request.From, onEsc: interrupt,
		heading:   w.title() + " to " + w.destination().Name(),
		onFailure: []binding{closeThen("Enter", retryLabel, w.makePlan), closeThen("e", "edit", w.askMachine), closeOn("Esc", "close")},
	}
}

func (w *transferWizard) makePlan() {
	var plan transfer.Plan
	request := w.request
	step := w.step("Planning the transfer", "try again")
	step.work = func(ctx context.Context, watch api.Watcher) (string, error) {
		planned, err := op.Transfer{Params: request}.Plan(ctx, w.runner.Origin, op.Request{Target: request.From, Watch: watch})
		plan = *planned.Transfer
		return "", err
	}
	step.showResult = func([]string) {
		i := slices.IndexFunc(plan.Blockers, func(blocker *fault.Error) bool { return blocker.Code == api.CodeIssuePolicy })
		if i >= 0 && request.OwnerPolicy == "" {
			w.askPolicy(plan.Blockers[i].Message)
		} else {
			w.host.openDialog(&reviewDialog{wizard: w, plan: plan})
		}
	}
	w.host.runTask(step)
}

func (w *transferWizard) apply(plan transfer.Plan) {
	var result transfer.Result
	source := w.request.From
	step := w.step("Transferring", "resume")
	step.changes = []origin.Machine{w.request.From.Machine, w.request.To}
	step.note = "Detaching also interrupts the transfer. The files sent so far are kept for the next try."
	step.work = func(ctx context.Context, watch api.Watcher) (string, error) {
		done, err := op.Run(ctx, w.runner, op.Transfer{Reviewed: &plan}, op.Request{Target: source, Watch: watch})
		result = done.Value
		return "", err
	}
	step.showResult = func(notices []string) {
		w.host.openDialog(&transferResultDialog{wizard: w, result: result, notices: notices})
	}
	w.host.runTask(step)
}

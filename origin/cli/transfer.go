package cli

import (
	"cmp"
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
)

type transferFlags struct {
	transfer.Request
	from, fromMachine, toMachine string
	plan                         bool
}

func (s flagSet) destination(into *api.Destination) flagSet {
	return s.text(&into.Key, "to-project", "the new project's `NAME`, as KEY or MACHINE/KEY").
		text(&into.Home, "to-home", "its home `DIRECTORY`, which must not exist").
		text(&into.DisplayName, "name", "its display `NAME` (default: the source's)")
}

func (a *app) transferCommand() *ffcli.Command {
	var f transferFlags
	flags := a.flagSet().ssh().yes().idle().json().destination(&f.Destination).
		text(&f.from, "from", "the `PROJECT` to move, as KEY or MACHINE/KEY").
		text(&f.fromMachine, "from-machine", "the `MACHINE` that it is on (default local)").
		text(&f.toMachine, "to-machine", "the `MACHINE` that it moves to, or local").
		toggle(&f.plan, "plan", "show what would travel and what would stay, and change nothing").
		toggle(&f.ListExcluded, "list", "name every path that stays behind, as --json does").
		toggle(&f.StopSource, "stop-source", "copy a source that is running, and stop it only for what has changed since").
		toggle(&f.Start, "start", "then start it there, with the source's service, and move the Default with it").
		toggle(&f.TrustSource, "trust-source", "take a remote source's Broker Packs, and leave on its hooks and settings that run programs").
		toggle(&f.KeepSource, "keep-source", "neither retire the source nor leave it stopped; a copy with its broker accounts is a standby").
		toggle(&f.WithoutCredentials, "without-credentials", "leave behind broker accounts, and the secrets whose place is known")
	choice(flags, &f.OwnerPolicy, "session-owner-policy", "for scheduled Issues that a Session owns", api.KeepBlocked, api.NewThenResume)
	return a.define(spec{
		name: "transfer", summary: "Move a project to another machine",
		details: `Copy a project and its settings to a new home, verify it, and register it there. If its
broker accounts travel, the source is retired, so that only one copy can trade. With
--stop-source it trades on during the copy, and comes back if the move fails. After an
interruption, the same command sends only what is missing.`,
		examples: []string{
			"project transfer --from default --to-machine box --to-project lab --to-home /home/ada/lab --plan",
			"project transfer --from-machine box --from lab --to-machine local --to-project lab --to-home ~/lab --stop-source --start",
		},
		flags: flags,
		run:   func(ctx context.Context, _ []string) error { return a.transfer(ctx, f) },
	})
}

func (a *app) transferRequest(ctx context.Context, f transferFlags) (request transfer.Request, err error) {
	if f.toMachine, f.Destination.Key, err = a.splitName(ctx, f.toMachine, f.Destination.Key); err != nil {
		return request, err
	}
	request = f.Request
	if f.from == "" || f.toMachine == "" || f.Destination.Key == "" || f.Destination.Home == "" {
		return request, a.usage("%s needs --from, --to-machine, --to-project and --to-home", a.command)
	}
	if request.From, err = a.origin.ParseProject(ctx, f.fromMachine, f.from); err != nil {
		return request, err
	}
	request.To, err = a.origin.Machine(ctx, f.toMachine)
	request.ListEntries, request.ListExcluded = a.flags.json, f.ListExcluded || a.flags.json
	if f.plan {
		request.From.Machine, request.To = request.From.Machine.WithoutUpload(), request.To.WithoutUpload()
	}
	a.target = request.From
	return request, err
}

// transferJSON is OpenAlice's shape, with more fields.
type transferJSON struct {
	SchemaVersion int                  `json:"schemaVersion"`
	Plan          transfer.Plan        `json:"plan"`
	Receipt       *api.TransferReceipt `json:"receipt,omitempty"`
	ReusedBytes   *int64               `json:"reusedBytes,omitempty"`
	NextActions   []string             `json:"nextActions,omitempty"`
	*arrivalJSON
}

type arrivalJSON struct {
	Started      bool           `json:"started"`
	DefaultMoved bool           `json:"defaultMoved"`
	SwitchedOff  []api.Runnable `json:"switchedOff,omitempty"`
	KeptAside    string         `json:"keptAside,omitempty"`
}

func (a *app) transfer(ctx context.Context, f transferFlags) error {
	request, err := a.transferRequest(ctx, f)
	if err != nil {
		return err
	}
	operation := op.Transfer{Params: request}
	planned, err := operation.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	plan := *planned.Transfer
	if f.plan {
		return a.reportPlan(request, plan)
	}
	// On a terminal, the one question covers the stop too. --yes alone never does.
	if !a.flags.yes && a.interactive() {
		plan = plan.WithStopSource()
	}
	if err := api.Blocked(plan.Blockers); err != nil {
		return err
	}
	if a.showsPlan() && !plan.Arrived {
		a.showPlan(request, plan)
	}
	operation.Reviewed = &plan
	done, err := performPlanned(ctx, a, operation, planned)
	if err != nil {
		return err
	}
	return a.reportTransfer(request, done)
}

func (a *app) reportTransfer(request transfer.Request, done transfer.Result) error {
	arrived := origin.Target{Machine: request.To, Selection: done.Project.Selection()}
	var labels []string
	var actions []fault.Action
	if !done.Started {
		labels, actions = append(labels, "Start it"), append(actions, fault.OnProject("up"))
	}
	if !done.DefaultMoved {
		labels, actions = append(labels, "Make it the Default"), append(actions, fault.Command("project", "use", arrived.Name()))
	}
	next := a.commandsFor(actions, arrived)
	if a.flags.json {
		arrival := arrivalJSON{done.Started, done.DefaultMoved, done.SwitchedOff, done.KeptAside}
		return emitBare(a, transferJSON{1, done.Plan, &done.Receipt, &done.ReusedBytes, next, &arrival})
	}
	if done.Plan.Arrived {
		a.printf("%s was transferred to %s at %s; nothing more was sent.",
			request.From.Name(), arrived.Name(), done.Receipt.PublishedAt)
	} else {
		a.printf("Transferred %s to %s.", request.From.Name(), arrived.Name())
	}
	a.showNewHome(done.TransferResult)
	a.field("Retired home kept in", done.KeptAside)
	a.field("Source", transfer.SourceOutcome(done))
	if done.Started || done.DefaultMoved {
		a.printf("%s", transfer.Outcome(done))
	}
	for i, command := range next {
		a.field(labels[i], command)
	}
	return nil
}

func (a *app) reportPlan(request transfer.Request, plan transfer.Plan) (err error) {
	if a.flags.json {
		err = emitBare(a, transferJSON{SchemaVersion: 1, Plan: plan})
	} else {
		a.showPlan(request, plan)
		a.printf("Nothing was changed.")
	}
	if !plan.ReadyToApply {
		return cmp.Or(err, error(exitStatus(1)))
	}
	return err
}

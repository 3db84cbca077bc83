package cli

import (
	"cmp"
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
)

func (a *app) modeCommand() *ffcli.Command {
	return a.define(spec{
		name: "mode", arguments: "[lite|readonly|pro]", summary: "Show or set how much a project may trade",
		details: `Show OpenAlice's trading mode and what set it, or set it, running or stopped.
lite connects to no broker, readonly reads accounts, and pro can place orders.

A lower mode never waits: if the Runtime does not confirm it, the project is
restarted with it forced, or stopped. Positions and resting orders stay at the
broker. A higher mode waits for the project to be idle, and pro asks first.

mode readonly --all is the brake. It lowers every project at once, and raises
none. Its exit status is 0 only if no project of any machine can trade.`,
		examples: []string{"mode", "mode readonly --all", "--machine box mode pro --project lab"},
		flags:    a.flagSet().selectors().all().yes().idle().operation().json(),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) == 0 && a.flags.all {
				return a.showModes(ctx)
			}
			if len(arguments) == 0 {
				return a.onTarget(ctx, func() error { return a.showMode(ctx) })
			}
			mode, valid := api.ParseTradingMode(arguments[0])
			switch {
			case !valid:
				return a.usage("the mode must be lite, readonly or pro, not %.40q", arguments[0])
			case a.flags.all && mode == api.TradingPro:
				return a.usage("pro does not go with --all").WithHint("set each project that should trade to pro by its name")
			case a.flags.all:
				return a.brake(ctx, mode)
			}
			return a.onTarget(ctx, func() error { return a.setMode(ctx, mode) })
		},
	})
}

func (a *app) setMode(ctx context.Context, mode api.TradingMode) error {
	// Asked first, since saving a mode makes the project a used one.
	unused, err := a.origin.FindUnusedDefault(ctx, a.target, a.watch)
	if err != nil {
		return err
	}
	if err := unused.ModeFailure(mode); err != nil {
		return err
	}
	result, err := performForResult(ctx, a, op.SetMode{Mode: mode})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			api.ModeSet
			about
		}{result.Value, a.aboutChange(a.target.Selection.Project)})
	}
	a.field("Mode", result.Outcome)
	a.drawModeTarget(a.target.Selection.Project)
	return nil
}

func (a *app) brake(ctx context.Context, mode api.TradingMode) error {
	if err := a.checkAll(); err != nil {
		return err
	}
	rollout, err := a.runner().Brake(ctx, mode, a.flags.machine, a.operation, a.showRollout)
	if err != nil {
		return err
	}
	return a.reportRollout(rollout)
}

// jsonMode has the names that a status gives the same facts.
type jsonMode struct {
	Mode       api.TradingMode `json:"mode"`
	ModeSource api.ModeSource  `json:"modeSource,omitempty"`
	ModeSetBy  string          `json:"modeSetBy,omitempty"`
	// Detail says why the mode is unknown.
	Detail string `json:"detail,omitempty"`
}

func modeOf(status api.Status) jsonMode {
	trading := status.Trading
	if trading == nil {
		return jsonMode{Mode: api.TradingUnknown}
	}
	mode := jsonMode{Mode: trading.Mode, ModeSource: trading.ModeSource, ModeSetBy: trading.ModeSetBy}
	if mode.Mode == api.TradingUnknown {
		mode.Detail = trading.Detail
	}
	return mode
}

func (a *app) showMode(ctx context.Context) error {
	result, err := a.origin.Status(ctx, a.target, 0, a.watch)
	if err == nil && result.Status.Class == api.ClassAbsent {
		err = a.warnIfUnusedDefault(ctx, "mode")
	}
	if err != nil {
		return err
	}
	mode, project := modeOf(result.Status), result.Status.AliceProject.Key
	if a.flags.json {
		return emit(a, struct {
			jsonMode
			about
		}{mode, a.about(project)})
	}
	a.field("Mode", string(mode.Mode))
	a.field("Set by", mode.ModeSetBy)
	a.field("Detail", mode.Detail)
	a.field("Runtime", standingOf(result).State.Word())
	a.drawModeTarget(project)
	return nil
}

func (a *app) drawModeTarget(project string) {
	a.field("Project", project)
	if !a.target.Machine.IsLocal() {
		a.field("Machine", a.target.Machine.Name())
	}
}

// fleetMode is one row of mode --all. A machine that did not answer has one, with no project.
type fleetMode struct {
	jsonTarget
	jsonMode
	Error *jsonError `json:"error,omitempty"`
}

func (a *app) showModes(ctx context.Context) error {
	machines, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	readings, err := a.readFleet(ctx, machines, api.DefaultStatusWait, modeRows)
	if err != nil {
		return err
	}
	if !a.flags.json {
		a.table(modeRows(readings))
		a.explainIssues(readings)
		return nil
	}
	targets := []fleetMode{}
	add := func(target origin.Target, status api.Status, failure *fault.Error) {
		targets = append(targets, fleetMode{targetJSON(target), modeOf(status), a.describeError(failure, target)})
	}
	for _, reading := range readings {
		if reading.SameAs != nil {
			continue
		}
		if reading.Issue != nil {
			add(origin.Target{Machine: reading.Machine}, api.Status{}, reading.Issue)
		}
		for _, project := range reading.Inventory.Projects {
			add(reading.Target(project), project.Status, project.Error)
		}
	}
	return emit(a, struct {
		Targets []fleetMode `json:"targets"`
	}{targets})
}

func modeRows(readings []origin.Reading) [][]string {
	rows := [][]string{{"MACHINE", "PROJECT", "MODE", "SET BY"}}
	for _, reading := range readings {
		machine := reading.Machine.Selector()
		if len(reading.Inventory.Projects) == 0 || reading.SameAs != nil {
			rows = append(rows, []string{machine, "-", "-", "(" + connectionText(reading) + ")"})
			continue
		}
		for _, project := range reading.Shown() {
			mode := modeOf(project.Status)
			rows = append(rows, []string{machine, project.Project.Key, string(mode.Mode), cmp.Or(mode.ModeSetBy, "-")})
		}
	}
	return rows
}

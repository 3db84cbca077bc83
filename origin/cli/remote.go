package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

// remoteOptions are the flags of --remote. Those with which OpenAlice attaches are accepted, but only --plan uses them.
type remoteOptions struct {
	destination        string
	login              hostFlags
	plan, status, stop bool
	wait               time.Duration
	start              api.StartParams
}

func (a *app) remoteCommand() *ffcli.Command {
	var o remoteOptions
	return a.define(spec{
		name: "remote", arguments: "[HOST]", summary: "Look at, or stop, a host that is not registered",
		details: `Act on ~/.openalice, or on --home, of a host that is not registered.
It is also spelled --remote HOST.

--plan changes nothing and says what registering and starting would do; it exits
1 if that is blocked. --status exits 0 only if the Runtime is running. --status
and --stop ask before they put an agent on a host that has none.`,
		examples: []string{"--remote ada@box --plan", "--remote ada@box --status --home /srv/alice", "--remote ada@box --stop --yes"},
		flags: a.flagSet().host(&o.login).yes().operation().json().
			text(&o.destination, "remote", "").
			text(&a.flags.home, "home", "the project's home `DIRECTORY` on the host").
			toggle(&o.plan, "plan", "say what registering and starting would do").
			toggle(&o.status, "status", "show the Runtime").
			toggle(&o.stop, "stop", "stop the Runtime").
			wait(&o.wait, api.DefaultStartWait, "for the Runtime to stop").
			text(&o.start.Overrides.AppDir, "app-dir", "for --plan, the OpenAlice `DIRECTORY` on the host").
			port(&o.start.Overrides.Port, "remote-port", "for --plan, the Web `PORT` on the host").
			toggle(&o.start.Takeover, "takeover", "").
			text(new(string), "local-port", "").toggle(new(bool), "no-open", ""),
		run: func(ctx context.Context, arguments []string) error {
			if (len(arguments) == 0) == (o.destination == "") {
				return a.usage("name one host, as in --remote ada@box")
			}
			o.destination = append(arguments, o.destination)[0]
			return a.remote(ctx, o)
		},
	})
}

func (a *app) remote(ctx context.Context, o remoteOptions) error {
	switch {
	case !o.plan && !o.status && !o.stop:
		return a.usage("--remote needs --plan, --status or --stop").WithHint("for anything else, register the host").
			Try(fault.Command("machine", "add", o.destination, "--label", "LABEL"))
	case (o.plan && o.status) || (o.stop && (o.plan || o.status)):
		return a.usage("--plan, --status and --stop exclude each other")
	case o.start.Takeover && !o.plan:
		return a.usage("--takeover goes only with --plan")
	}
	host, err := a.origin.Host(o.destination, o.login.port, o.login.identity)
	if err != nil {
		return err
	}
	if a.target, err = a.origin.HomeTarget(host.WithoutUpload(), a.flags.home); err != nil {
		return err
	}
	if o.plan {
		return a.planRemote(ctx, o)
	}
	_, err = a.origin.Greet(ctx, a.target.Machine, a.watch)
	if missing, found := origin.MissingAgent(err); found {
		a.target.Machine = host
		question := fmt.Sprintf("%s has no agent. Put one in %s?", host.Name(), missing.Directory)
		if agreed, err := a.confirm(ctx, question, false); !agreed {
			return cmp.Or[error](err, exitStatus(1)) // a script would take 0 to mean running, or stopped
		}
	} else if err != nil {
		return err
	}
	if o.stop {
		return a.downTarget(ctx, api.StopParams{Wait: cmp.Or(o.wait, api.DefaultStartWait)})
	}
	state, err := a.statusOfTarget(ctx, 0)
	if err == nil && state != health.Running {
		return exitStatus(1)
	}
	return err
}

func (a *app) planRemote(ctx context.Context, o remoteOptions) error {
	plan, err := a.origin.PlanHost(ctx, a.target, o.start, a.watch)
	if err != nil {
		return err
	}
	if a.flags.json {
		err = emit(a, struct {
			origin.HostPlan
			Blocker *jsonError `json:"blocker"`
		}{plan, a.describeError(plan.Blocker, a.target)})
	} else {
		a.field("Host", a.target.Machine.Name())
		a.field("Platform", plan.Platform)
		a.field("Agent", cmp.Or(plan.Agent, "none"))
		if plan.Status != nil {
			a.field("Home", plan.Status.Home)
			a.field("Runtime", fleet.RuntimeState(*plan.Status).Word())
		}
		for _, action := range plan.Actions {
			a.field("Would", action)
		}
		if plan.Blocker != nil {
			a.field("Blocked", plan.Blocker.Message)
			a.field("Hint", plan.Blocker.Hint)
		}
		a.printf("Nothing was changed.")
	}
	if err == nil && plan.Blocker != nil {
		return exitStatus(1)
	}
	return err
}

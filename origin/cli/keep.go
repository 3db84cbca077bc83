package cli

import (
	"context"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/origin"
	"alicectl/probe/format"
)

type jsonKeptLink struct {
	PID         int       `json:"pid"`
	Since       time.Time `json:"since"`
	IdleSeconds float64   `json:"idleSeconds"`
	// Until is null while a command is using the link.
	Until *time.Time `json:"until"`
}

func describeKeptLink(link *origin.KeptLink) *jsonKeptLink {
	if link == nil {
		return nil
	}
	return &jsonKeptLink{PID: link.PID, Since: link.Since, IdleSeconds: link.Idle.Seconds(), Until: orNull(link.Until)}
}

func keptLinkText(link *origin.KeptLink) string {
	switch {
	case link == nil:
		return "-"
	case link.Until.IsZero():
		return "kept, in use"
	default:
		return "kept, " + max(time.Until(link.Until), 0).Round(time.Second).String() + " left"
	}
}

func (a *app) disconnectCommand() *ffcli.Command {
	var all bool
	return a.define(spec{
		name: "disconnect", arguments: "[MACHINE]", summary: "End a link that --keep left open",
		details: `End the SSH link that --keep left open to a machine. If a command is using it,
you are asked first: that command loses it as it would to a broken network,
which stops a foreground Runtime. All else that runs there goes on.`,
		examples: []string{"machine disconnect box", "machine disconnect --all"},
		flags:    a.flagSet().ssh().yes().json().toggle(&all, "all", "end every kept link"),
		run: func(ctx context.Context, arguments []string) error {
			if all == (len(arguments) == 1) {
				return a.usage("%s needs either MACHINE or --all", a.command)
			}
			if all {
				return a.disconnect(ctx, "", func(force bool) origin.Disconnected { return a.origin.DisconnectAll(ctx, force) })
			}
			machine, err := a.origin.RegisteredMachine(ctx, arguments[0])
			if err != nil {
				return err
			}
			return a.disconnect(ctx, " to "+machine.Label, func(force bool) origin.Disconnected {
				return a.origin.Disconnect(ctx, machine, force)
			})
		},
	})
}

func (a *app) disconnect(ctx context.Context, to string, end func(force bool) origin.Disconnected) error {
	idle := end(a.flags.yes)
	ended := idle.Ended
	if idle.InUse > 0 {
		if ended > 0 {
			a.errf("Ended %s that no command was using.", format.Count(ended, "kept link"))
		}
		if agreed, err := a.confirm(ctx,
			"A command is using a kept link"+to+". End it, and any foreground Runtime on it?", false); !agreed {
			return err
		}
		ended += end(true).Ended
	}
	switch {
	case a.flags.json:
		return emit(a, struct {
			Ended int `json:"ended"`
		}{ended})
	case ended == 0:
		a.printf("No link%s was being kept.", to)
	case ended == 1:
		a.printf("Ended the kept link%s.", to)
	default:
		a.printf("Ended %d kept links.", ended)
	}
	return nil
}

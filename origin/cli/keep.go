package cli

import (
	"context"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/origin"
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
		details: `End the SSH link that --keep left open to a machine. What runs there goes on.
A command that is using the link loses it, as it would to a broken network.`,
		examples: []string{"machine disconnect box", "machine disconnect --all"},
		flags:    a.flagSet().ssh().yes().json().toggle(&all, "all", "end every kept link"),
		run: func(ctx context.Context, arguments []string) error {
			if all == (len(arguments) == 1) {
				return a.usage("%s needs either MACHINE or --all", a.command)
			}
			if all {
				return a.reportDisconnected(a.origin.DisconnectAll(ctx), "")
			}
			machine, err := a.origin.RegisteredMachine(ctx, arguments[0])
			if err != nil {
				return err
			}
			return a.reportDisconnected(a.origin.Disconnect(ctx, machine), " to "+machine.Label)
		},
	})
}

func (a *app) reportDisconnected(ended int, to string) error {
	switch {
	case a.flags.json:
		return emit(a, struct {
			Ended int `json:"ended"`
		}{ended})
	case ended == 0:
		a.say("No link%s was being kept.", to)
	case ended == 1:
		a.say("Ended the kept link%s.", to)
	default:
		a.say("Ended %d kept links.", ended)
	}
	return nil
}

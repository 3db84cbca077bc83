package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/install"
	"alicectl/origin/op"
)

const installName = "install"

func (a *app) installCommand() *ffcli.Command {
	var wanted install.Wanted
	flags := a.flagSet().machine().json().
		text(&wanted.Archive, "archive", "use this `FILE`: OpenAlice's archive or its npm package")
	return a.define(spec{
		name: installName, arguments: "[VERSION]", summary: "Install a release of OpenAlice on a machine",
		details: `Put a native release of OpenAlice on the Default's machine, or on --machine. Without a VERSION it is the newest
of the channel, which is stable unless --channel names another. This computer downloads and uploads it, so a server needs no
internet and no root.

The release becomes the current one only if the machine has none. No project is started, stopped or moved to another release.`,
		examples: []string{
			"install",
			"install 0.94.0 --machine box",
			"install --machine box --archive openalice-linux-x64-0.94.0.tgz",
		},
		flags: choice(flags, &wanted.Channel, "channel", "the series of releases", api.ChannelStable, api.ChannelBeta, api.ChannelDev),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 {
				wanted.Version = arguments[0]
			}
			return a.install(ctx, wanted)
		},
	})
}

type installJSON struct {
	Outcome api.StageOutcome `json:"outcome"`
	Release releaseJSON      `json:"release"`
	// Current is the name of the machine's current release.
	Current     *string  `json:"current"`
	MadeCurrent bool     `json:"madeCurrent"`
	Reason      string   `json:"reason,omitempty"`
	Root        string   `json:"root"`
	SentBytes   int64    `json:"sentBytes"`
	Pruned      []string `json:"pruned"`
	about
}

type releaseJSON struct {
	Name string `json:"name"`
	api.ReleaseID
	Dir string `json:"dir"`
}

func (a *app) install(ctx context.Context, wanted install.Wanted) (err error) {
	if a.flags.machine != "" {
		_, err = a.resolveMachine(ctx) // this needs no config.json
	} else {
		_, err = a.resolve(ctx)
	}
	if err != nil {
		return err
	}
	done, err := perform(ctx, a, op.Install{Wanted: wanted})
	if err != nil {
		return err
	}
	var next []fault.Action
	if done.Moved {
		next = append(next, fault.OnProject("up"))
	}
	if a.flags.json {
		return emit(a, installJSON{
			Outcome: done.Outcome, Release: releaseJSON{Name: done.Release.Name(), ReleaseID: done.Release, Dir: done.Dir()},
			Current: orNull(done.Current), MadeCurrent: done.Moved, Reason: done.Reason, Root: done.Before.Root,
			SentBytes: done.SentBytes, Pruned: done.Pruned, about: a.about("", next...),
		})
	}
	a.drawInstalled(done)
	for _, command := range a.commandsFor(next, a.target) {
		a.field("Start it with", command)
	}
	return nil
}

func (a *app) drawInstalled(done op.Installed) {
	version, machine := done.Release.Version, a.target.Machine.Name()
	switch done.Outcome {
	case api.ReleasePresent:
		a.printf("OpenAlice %s is already installed on %s.", version, machine)
	case api.ReleaseRepaired:
		a.printf("Repaired OpenAlice %s on %s.", version, machine)
	default:
		a.printf("Installed OpenAlice %s on %s.", version, machine)
	}
	a.field("Release", done.Dir())
	a.field("Removed", strings.Join(done.Pruned, ", "))
	switch done.Current {
	case done.Release.Name():
		a.field("OpenAlice's own command", filepath.Join(done.Before.Root, "bin", "openalice"))
	case "":
		a.printf("It was not made current, because %s.", done.Reason)
	default:
		a.printf("The current release is still %s, and projects go on using it until they are updated.", done.Current)
	}
}

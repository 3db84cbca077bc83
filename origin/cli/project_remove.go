package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
	"alicectl/probe/format"
)

func (a *app) removeProjectCommand() *ffcli.Command {
	var purge bool
	var typed string
	return a.define(spec{
		name: "remove", arguments: "TARGET", summary: "Unregister a project; with --purge, delete its home too",
		details: `Unregister a stopped project, and drop its settings and its service. TARGET is KEY
or MACHINE/KEY. Its home stays, and creating the project again brings it back. A
mode that a setting has lowered is saved in the home, and the passphrase of a
scheduled backup is kept.

--purge also deletes the home and the project's records. It shows their size and
the last backup, and asks you to type the project's name, which --yes does not do.`,
		examples: []string{"project remove lab", "project remove box/lab --purge", "project remove box/lab --purge --confirm box/lab"},
		flags: a.flagSet().machine().yes().operation().json().
			toggle(&purge, "purge", "delete the home for good").
			text(&typed, "confirm", "with --purge, the project's `NAME` again, in place of typing it"),
		run: func(ctx context.Context, arguments []string) error {
			if typed != "" && !purge {
				return a.usage("--confirm goes with --purge")
			}
			if _, err := a.resolveArgument(ctx, arguments[0]); err != nil {
				return err
			}
			if purge {
				return a.purgeProject(ctx, typed)
			}
			return a.removeProject(ctx)
		},
	})
}

func (a *app) removeProject(ctx context.Context) error {
	removed, err := perform(ctx, a, op.RemoveProject{})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, projectResult{removed, a.aboutChange(removed.Key)})
	}
	a.printf("Unregistered %s.", a.target.Name())
	a.field("Its home stays", removed.Home)
	return nil
}

func (a *app) purgeProject(ctx context.Context, typed string) error {
	planned, err := op.PurgeProject{}.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	asks := typed == "" && a.interactive()
	if asks || !a.flags.json {
		a.showPurge(*planned.Purge)
	}
	if asks {
		answer, err := terminal{a.console}.Ask(ctx, planned.Question+": ", true)
		if err != nil {
			return err
		}
		if typed = strings.TrimSpace(answer); typed == "" {
			a.errf("Nothing was changed.")
			return declined
		}
	}
	if typed == "" {
		return fault.Errorf(fault.CodeUsage, "nothing was deleted: --purge needs the project's name typed, and there is no terminal to ask on").
			WithHint("--confirm %s gives it; --yes does not", api.ShellWord(a.target.Name()))
	}
	purged, err := performPlanned(ctx, a, op.PurgeProject{Reviewed: planned.Purge, Typed: typed}, op.Plan{})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			api.PurgePlan
			about
		}{purged, a.aboutChange(purged.Project.Key)})
	}
	a.printf("Deleted %s: %s.", a.target.Name(), format.Files(planned.Purge.Files, planned.Purge.Bytes))
	return nil
}

func (a *app) showPurge(plan api.PurgePlan) {
	a.printf("Purging %s deletes its home, its settings and its records on %s.", a.target.Name(), a.target.Machine.Name())
	a.field("Home", plan.Project.Home)
	a.field("Size", format.Files(plan.Files, plan.Bytes))
	entries := strings.Join(plan.Entries, ", ")
	if plan.MoreEntries > 0 {
		entries += fmt.Sprintf(" and %d more", plan.MoreEntries)
	}
	a.field("Holds", entries)
	a.field("Role", plan.Role.Text())
	if plan.Accounts > 0 {
		a.field("Broker accounts", fmt.Sprintf("%d, with keys and ledgers; positions and resting orders stay at the broker", plan.Accounts))
	}
	a.field("Last backup", op.LastBackupText(plan))
	for _, service := range plan.Services {
		a.field("Service", service.String())
	}
	for _, dir := range plan.Outside {
		a.field("Stays, outside the home", dir)
	}
	for _, dir := range plan.SetAside {
		a.field("Stays, an earlier copy with its keys", dir)
	}
}

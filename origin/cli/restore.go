package cli

import (
	"cmp"
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/probe/format"
)

type restoreFlags struct {
	transfer.RestoreRequest
	repositoryFlags
	toMachine       string
	verify, replace bool
}

func (a *app) restoreCommand() *ffcli.Command {
	var f restoreFlags
	return a.define(spec{
		name: "restore", arguments: "[FILE]", summary: "Make a new project from a backup, or put a project back to one",
		details: `Check a backup, make a new home of it, and register that as a project. Nothing is
overwritten or started. Its schedules are as they were at the backup. A copy with
broker accounts is a standby, and does not trade until project promote.

With --repo, restic reads the backup on the machine that gets the project.

--replace puts a stopped project back to one of its own backups, and keeps the home
that it replaces. The project's role, mode, ledgers and schedule markers stay as
they are. It shows which accounts and guards would change, and asks.`,
		examples: []string{
			"project restore alice.tar.zst.age --verify",
			"project restore lab.tar.zst.age --identity key.txt --to-machine box --to-project lab --to-home /home/ada/lab",
			"project restore --repo /mnt/backups/alice --passphrase-file pass.txt --to-project lab --to-home ~/lab",
			"project restore --replace --project box/lab --repo /mnt/backups/alice --snapshot 4f2a9c1e",
		},
		flags: a.flagSet().selectors().yes().json().destination(&f.Destination).
			text(&f.toMachine, "to-machine", "the `MACHINE` to restore on, as --machine (default local)").
			text(&f.Key.IdentityFile, "identity", "decrypt with the age secret key in this `FILE`").
			repository(&f.repositoryFlags, "restore from").
			text(&f.Snapshot, "snapshot", "the snapshot's `ID` (default: the latest good one)").
			text(&f.Project, "from-project", "the `KEY` of the project whose snapshot to take, if the repository has several").
			toggle(&f.replace, "replace", "put the selected project back to the backup").
			toggle(&f.verify, "verify", "only check the backup"),
		run: func(ctx context.Context, arguments []string) error {
			f.File = cmp.Or(arguments...)
			return a.runRestore(ctx, f)
		},
	})
}

func (a *app) runRestore(ctx context.Context, f restoreFlags) (err error) {
	if err := cmp.Or(a.checkRestoreSource(f), a.checkRestoreDestination(f)); err != nil {
		return err
	}
	if f.Repository, err = a.repository(ctx, f.repositoryFlags, false); err != nil {
		return err
	}
	f.Key.Passphrase = a.onePassphrase(ctx, f.passphraseFile, false)
	a.flags.machine = cmp.Or(f.toMachine, a.flags.machine)
	switch {
	case f.verify:
		return a.verifyBackup(ctx, f.Stored)
	case f.replace:
		return a.onTarget(ctx, func() error { return a.putBack(ctx, f.Stored) })
	}
	if a.flags.machine, f.Destination.Key, err = a.splitName(ctx, a.flags.machine, f.Destination.Key); err != nil {
		return err
	}
	return a.restore(ctx, f.RestoreRequest)
}

func (a *app) checkRestoreSource(f restoreFlags) error {
	switch {
	case (f.File == "") == (f.location == ""):
		return a.usage("%s needs FILE or --repo, and not both", a.command)
	case f.location == "" && (f.Snapshot != "" || f.Project != ""):
		return a.usage("--snapshot and --from-project need --repo")
	case f.location != "" && f.Key.IdentityFile != "":
		return a.usage("a repository opens with its passphrase, and not with --identity")
	default:
		return nil
	}
}

func (a *app) checkRestoreDestination(f restoreFlags) error {
	switch selected := a.flags.selectors(); {
	case f.replace && (f.verify || f.Destination != api.Destination{}):
		return a.usage("--replace acts on the project that --project names, and takes no --to-project, --to-home, --name or --verify")
	case !f.replace && (selected.Project != "" || selected.Home != ""):
		return a.usage("--project and --home name the project for --replace").WithHint("a new project is named by --to-project and --to-home")
	case !f.replace && !f.verify && (f.Destination.Key == "" || f.Destination.Home == ""):
		return a.usage("%s needs --to-project and --to-home, or --replace, or --verify", a.command)
	case f.toMachine != "" && a.flags.machine != "" && f.toMachine != a.flags.machine:
		return a.usage("--machine and --to-machine name different machines")
	default:
		return nil
	}
}

func (a *app) verifyBackup(ctx context.Context, stored transfer.Stored) (err error) {
	var contents api.Contents
	name := cmp.Or(stored.File, "The snapshot")
	if stored.Repository == nil {
		contents, err = transfer.VerifyBackup(ctx, a.origin, stored.File, stored.Key, a.watch)
	} else if _, err = a.resolveMachine(ctx); err == nil {
		contents, err = transfer.VerifySnapshot(ctx, a.origin, a.target.Machine, stored, a.watch)
	}
	if err != nil {
		return err
	}
	for _, message := range transfer.ContentWarnings(contents) {
		a.warn(warning{Message: message})
	}
	if a.flags.json {
		return emit(a, struct {
			api.Contents
			Complete bool `json:"complete"`
		}{contents, contents.Complete()})
	}
	if contents.Complete() {
		a.printf("%s is whole.", name)
	} else {
		a.printf("%s can be restored, but it is incomplete: %s could not be read when it was made.",
			name, format.Count(contents.Missed.Count, "path"))
	}
	a.field("Project", contents.Source.Key+" ("+contents.Source.Home+")")
	a.field("Made", contents.CreatedAt)
	a.field("Verified", format.Files(contents.Files, contents.Bytes))
	return nil
}

func (a *app) restore(ctx context.Context, request transfer.RestoreRequest) (err error) {
	if _, err = a.resolveMachine(ctx); err != nil {
		return err
	}
	restored, err := perform(ctx, a, op.Restore{Params: request})
	if err != nil {
		return err
	}
	a.target.Selection = restored.Project.Selection()
	result := a.about(restored.Project.Key, fault.OnProject("up"))
	if a.flags.json {
		return emit(a, struct {
			api.TransferResult
			about
		}{restored, result})
	}
	a.printf("Restored project %s on %s, as it was at %s.", restored.Project.Key, a.target.Machine.Name(), restored.Contents.CreatedAt)
	a.showNewHome(restored)
	a.field("Start it", result.NextActions[0])
	a.showLinks("Links that lead out of the new home:", restored.OutsideLinks)
	return nil
}

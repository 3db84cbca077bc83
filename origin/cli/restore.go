package cli

import (
	"cmp"
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/format"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
)

func (a *app) restoreCommand() *ffcli.Command {
	var request transfer.RestoreRequest
	var passphraseFile, toMachine string
	var verify bool
	return a.define(spec{
		name: "restore", arguments: "FILE", summary: "Make a new project from a backup",
		details: `Check a backup, make a new home of it, and register that as a project. Nothing is
overwritten or started. Its schedules are as they were at the backup. A copy with
broker accounts is a standby, and does not trade until project promote.`,
		examples: []string{
			"project restore alice.tar.zst.age --verify",
			"project restore lab.tar.zst.age --identity key.txt --to-machine box --to-project lab --to-home /home/ada/lab",
		},
		flags: a.flagSet().machine().json().destination(&request.Destination).
			text(&toMachine, "to-machine", "the `MACHINE` to restore on, as --machine (default local)").
			text(&request.Key.IdentityFile, "identity", "decrypt with the age secret key in this `FILE`").
			text(&passphraseFile, "passphrase-file", passphraseFileUsage).
			toggle(&verify, "verify", "only check the backup"),
		run: func(ctx context.Context, arguments []string) error {
			request.File, request.Key.Passphrase = arguments[0], a.passphrase(passphraseFile, false)
			switch {
			case verify:
				return a.verifyBackup(ctx, request)
			case request.Destination.Key == "" || request.Destination.Home == "":
				return a.usage("%s needs --to-project and --to-home, or --verify", a.command)
			case toMachine != "" && a.flags.machine != "" && toMachine != a.flags.machine:
				return a.usage("--machine and --to-machine name different machines")
			}
			var err error
			a.flags.machine, request.Destination.Key, err = a.splitName(ctx, cmp.Or(toMachine, a.flags.machine), request.Destination.Key)
			if err != nil {
				return err
			}
			return a.restore(ctx, request)
		},
	})
}

func (a *app) verifyBackup(ctx context.Context, request transfer.RestoreRequest) error {
	contents, err := transfer.VerifyBackup(ctx, a.origin, request.File, request.Key, a.watch)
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
		a.printf("%s is whole.", request.File)
	} else {
		a.printf("%s can be restored, but it is incomplete: %s could not be read when it was made.",
			request.File, format.Count(contents.Missed.Count, "path"))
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
	result := a.about(restored.Project.Key, origin.Operation{}, fault.OnProject("up"))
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

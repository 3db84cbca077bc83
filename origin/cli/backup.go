package cli

import (
	"cmp"
	"context"
	"sync"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/format"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
)

const passphraseFileUsage = "read the passphrase from the first line of this `FILE`"

// maxKeepLast is far more backups than a directory is likely to hold.
const maxKeepLast = 100_000

func (a *app) backupCommand() *ffcli.Command {
	var request transfer.BackupRequest
	var passphraseFile string
	return a.define(spec{
		name: "backup", summary: "Back a project up to a file on this machine",
		details: `Write a project's complete home to one file: a tar, compressed with zstd. A running
project goes on trading. Each file in the backup is whole; only --stop-source makes
them all of one instant.

It holds keys and conversations, so it is encrypted with age, by a passphrase or to
--recipient, unless --no-encrypt is given. An existing file is never overwritten.
What cannot be read is left out and named, and the exit status is then 1.`,
		examples: []string{
			"project backup --output alice.tar.zst.age",
			"project backup --all --recipient age1... --output ~/backups/ --keep-last 14",
			"project backup --machine box --project lab --exclude node_modules --stop-source --output lab.tar.zst.age",
		},
		flags: a.flagSet().selectors().all().yes().idle().json().
			text(&request.Output, "output", "the `FILE` to write, or a directory, ending in /, for dated names").
			number(&request.KeepLast, "keep-last", maxKeepLast, "then delete all but the project's last `N` complete backups in that directory").
			list(&request.Exclude, "exclude", "leave out the paths that match this `PATTERN`; may be repeated").
			list(&request.Encryption.Recipients, "recipient", "encrypt to this age public `KEY`; may be repeated").
			text(&passphraseFile, "passphrase-file", passphraseFileUsage).
			toggle(&request.Encryption.None, "no-encrypt", "leave the file readable by whoever has it").
			toggle(&request.WithoutCredentials, "without-credentials", "leave out logs, and the secrets whose place is known").
			toggle(&request.StopSource, "stop-source", "stop the project if it is running, and start it again afterwards"),
		run: func(ctx context.Context, _ []string) error {
			if err := a.checkBackupFlags(request, passphraseFile); err != nil {
				return err
			}
			// It is asked for only once, though there may be many backups, or two tries at one.
			passphrase := sync.OnceValues(func() (string, error) { return a.passphrase(passphraseFile, true)(ctx) })
			request.Encryption.Passphrase = func(context.Context) (string, error) { return passphrase() }
			if a.flags.all {
				return a.backUpAll(ctx, op.Backup{Params: request})
			}
			return a.onTarget(ctx, func() error { return a.backUp(ctx, op.Backup{Params: request}) })
		},
	})
}

func (a *app) checkBackupFlags(request transfer.BackupRequest, passphraseFile string) error {
	for _, pattern := range request.Exclude {
		if err := api.CheckExclude(pattern); err != nil {
			return a.usage("--exclude %q %v", pattern, err)
		}
	}
	switch none, recipients, file := request.Encryption.None, len(request.Encryption.Recipients) > 0, passphraseFile != ""; {
	case request.Output == "":
		return a.usage("%s needs --output", a.command)
	case a.flags.all && !transfer.IsDirectory(a.origin, request.Output):
		return a.usage("--all writes a file for each project, so --output must be a directory").WithHint("end it with a slash")
	case (none && (recipients || file)) || (recipients && file):
		return a.usage("--recipient, --passphrase-file and --no-encrypt exclude each other")
	case !none && !recipients && !file && a.sshPrompter() == nil:
		return fault.Errorf(fault.CodeUsage,
			"a backup is encrypted by default, and there is no terminal on which to ask for its passphrase").
			WithHint("give --recipient, --passphrase-file or --no-encrypt")
	default:
		return nil
	}
}

// backUpAll asks first only if it would stop projects.
func (a *app) backUpAll(ctx context.Context, backup op.Backup) error {
	readings, err := a.readForRollout(ctx)
	if err != nil {
		return err
	}
	rollout := backup.Rollout(readings)
	if backup.Params.StopSource {
		if err := a.confirmRollout(ctx, rollout); err != nil {
			return err
		}
	}
	if err := backup.Params.Encryption.Check(ctx); err != nil { // no question may be asked while progress is drawn
		return err
	}
	return a.runRollout(ctx, rollout)
}

type backupJSON struct {
	File      string `json:"file"`
	FileBytes int64  `json:"fileBytes"`
	Encrypted bool   `json:"encrypted"`
	Complete  bool   `json:"complete"`
	Restarted bool   `json:"restarted"`
	api.Contents
	Excluded []api.Exclusion `json:"excluded"`
	Deleted  []string        `json:"deleted,omitempty"`
	about
}

// backUp describes a file that was written even if the backup has failed.
func (a *app) backUp(ctx context.Context, backup op.Backup) error {
	done, failure := perform(ctx, a, backup)
	if done.File == "" {
		return failure
	}
	if !a.flags.json {
		a.showBackup(done)
		return failure
	}
	scan := done.Scan
	result := backupJSON{
		done.File, done.FileBytes, done.Encrypted, scan.Complete(), done.Restarted, scan.Contents,
		scan.Excluded, done.Deleted, a.about(scan.Source.Key, origin.Operation{}),
	}
	if failure == nil {
		return emit(a, result)
	}
	err := writeJSON(a, a.stderr, envelope[backupJSON]{
		SchemaVersion: 1, Command: a.command, Result: &result,
		Error: a.describeError(fault.AsError(failure), a.target), Warnings: a.takeWarnings(),
	})
	return cmp.Or[error](err, exitStatus(1))
}

func (a *app) showBackup(done transfer.BackupResult) {
	scan, extent, state := done.Scan, "", "encrypted"
	if !scan.Complete() {
		extent = " in part"
	}
	if !done.Encrypted {
		state = "NOT encrypted"
	}
	a.printf("Backed up project %s of %s%s.", scan.Source.Key, a.target.Machine.Name(), extent)
	a.field("File", done.File+" ("+format.Size(done.FileBytes)+", "+state+")")
	a.field("Holds", format.Files(scan.Files, scan.Bytes))
	a.showExcluded("Left out:", scan.Excluded)
	a.showLinks("Taken from elsewhere, to be restored inside the home:", scan.Brought)
	a.showLinks("Kept as links, without what they lead to:", scan.OutsideLinks)
	for _, file := range done.Deleted {
		a.field("Deleted", file)
	}
	if done.Restarted {
		a.printf("The project is running again.")
	}
}

// passphrase reads one from a file, or else asks for it, twice if it is new.
func (a *app) passphrase(file string, isNew bool) transfer.Passphrase {
	return func(ctx context.Context) (string, error) {
		if file != "" {
			return readFirstLine(file)
		}
		if a.sshPrompter() == nil {
			return "", fault.Errorf(fault.CodeUsage, "the backup has a passphrase, and there is no terminal on which to ask for it").
				WithHint("give --passphrase-file")
		}
		passphrase, err := terminal{a.console}.Ask(ctx, "Passphrase of the backup: ", false)
		if err != nil || !isNew || passphrase == "" {
			return passphrase, err
		}
		again, err := terminal{a.console}.Ask(ctx, "The same again: ", false)
		if err == nil && again != passphrase {
			err = fault.Errorf(fault.CodeUsage, "the two passphrases differ")
		}
		return passphrase, err
	}
}

package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/probe/format"
)

// maxKept is far more backups than a directory is likely to hold.
const maxKept = 100_000

const scheduleOff = "off"

type backupFlags struct {
	transfer.BackupRequest
	repositoryFlags
	// schedule is nil without the flag.
	schedule *string
}

func (a *app) backupCommand() *ffcli.Command {
	var f backupFlags
	return a.define(spec{
		name: "backup", summary: "Back a project up to a file or a restic repository, now or on a schedule",
		details: `Write a project's complete home to one file on this machine: a tar, compressed with
zstd. A running project goes on trading. Each file in the backup is whole; only
--stop-source makes them all of one instant.

It holds keys and conversations, so it is encrypted with age, by a passphrase or to
--recipient, unless --no-encrypt is given. An existing file is never overwritten.
What cannot be read is left out and named, and the exit status is then 1.

With --repo, restic stores the same copy. It runs on the project's machine, so the
repository is that machine's. With --schedule, the project's supervisor makes the
backups, and --output is a directory of that machine too.`,
		examples: []string{
			"project backup --output alice.tar.zst.age",
			"project backup --all --recipient age1... --output ~/backups/ --keep-last 14",
			"project backup --machine box --project lab --exclude node_modules --stop-source --output lab.tar.zst.age",
			"project backup --repo /mnt/backups/alice --passphrase-file pass.txt --schedule '30 2 * * *' --keep-daily 7",
		},
		flags: a.flagSet().selectors().all().yes().idle().json().
			text(&f.Output, "output", "the `FILE` to write, or a directory, ending in /, for dated names").
			repository(&f.repositoryFlags, "store a snapshot in").
			checked("schedule", "back up at these `TIMES`: five cron fields, an interval such as 6h, or off", func(value string) string {
				if f.schedule = &value; value == "" {
					return "five cron fields, an interval or off"
				}
				return ""
			}).
			number(&f.Keep.Last, "keep-last", maxKept, "then delete the project's other backups there, but keep the last `N` complete ones").
			number(&f.Keep.Daily, "keep-daily", maxKept, "likewise, and keep the last of each of `N` days").
			number(&f.Keep.Weekly, "keep-weekly", maxKept, "likewise, and keep the last of each of `N` weeks").
			number(&f.Keep.Monthly, "keep-monthly", maxKept, "likewise, and keep the last of each of `N` months").
			list(&f.Exclude, "exclude", "leave out the paths that match this `PATTERN`; may be repeated").
			list(&f.Encryption.Recipients, "recipient", "encrypt to this age public `KEY`; may be repeated").
			toggle(&f.Encryption.None, "no-encrypt", "leave the file readable by whoever has it").
			toggle(&f.WithoutCredentials, "without-credentials", "leave out logs, and the secrets whose place is known").
			toggle(&f.StopSource, "stop-source", "stop the project if it is running, and start it again afterwards"),
		run: func(ctx context.Context, _ []string) error { return a.runBackup(ctx, f) },
	})
}

func (a *app) runBackup(ctx context.Context, f backupFlags) error {
	if err := a.checkBackupFlags(f); err != nil {
		return err
	}
	repository, err := a.repository(ctx, f.repositoryFlags, true)
	if err != nil {
		return err
	}
	f.Encryption.Passphrase = a.onePassphrase(ctx, f.passphraseFile, true)
	backup := op.Backup{Params: f.BackupRequest}
	one, rollout := func() error { return a.backUp(ctx, backup) }, backup.Rollout
	switch {
	case f.schedule != nil:
		operation := op.ScheduleBackups{Backup: backup, Repository: repository}
		if *f.schedule != scheduleOff {
			operation.When = *f.schedule
		}
		one, rollout = func() error { return a.scheduleBackups(ctx, operation) }, operation.Rollout
	case repository != nil:
		operation := op.BackupToRepository{Backup: backup, Repository: *repository}
		one, rollout = func() error { return a.backUpToRepository(ctx, operation) }, operation.Rollout
	case a.flags.all:
		if err := f.Encryption.Check(ctx); err != nil { // no question may be asked while progress is drawn
			return err
		}
	}
	if a.flags.all {
		return a.backUpAll(ctx, rollout, f.StopSource)
	}
	return a.onTarget(ctx, one)
}

func (a *app) checkBackupFlags(f backupFlags) error {
	for _, pattern := range f.Exclude {
		if err := api.CheckExclude(pattern); err != nil {
			return a.usage("--exclude %q %v", pattern, err)
		}
	}
	switch {
	case f.schedule != nil && *f.schedule == scheduleOff:
		if f.Output != "" || f.location != "" || f.StopSource || f.Keep != (api.Retention{}) {
			return a.usage("--schedule off makes no backup, so it takes no destination and keeps what there is")
		}
		return nil
	case (f.Output == "") == (f.location == ""):
		return a.usage("%s needs --output or --repo, and not both", a.command)
	case f.schedule != nil && f.StopSource:
		return a.usage("a scheduled backup never stops the project, so --schedule and --stop-source exclude each other")
	case f.location == "":
		return a.checkArchiveFlags(f)
	case f.Encryption.None || len(f.Encryption.Recipients) > 0:
		return a.usage("restic encrypts a repository with its passphrase, so --repo takes neither --recipient nor --no-encrypt")
	default:
		return nil
	}
}

func (a *app) checkArchiveFlags(f backupFlags) error {
	switch none, recipients, file := f.Encryption.None, len(f.Encryption.Recipients) > 0, f.passphraseFile != ""; {
	case (none && (recipients || file)) || (recipients && file):
		return a.usage("--recipient, --passphrase-file and --no-encrypt exclude each other")
	case f.schedule != nil && !recipients:
		return a.usage("scheduled archives need --recipient, so that their machine holds no key that opens them").
			WithHint("age-keygen makes a key; or use --repo")
	case f.schedule != nil:
		return nil
	case a.flags.all && !transfer.IsDirectory(a.origin, f.Output):
		return a.usage("--all writes a file for each project, so --output must be a directory").WithHint("end it with a slash")
	case !none && !recipients && !file && a.sshPrompter() == nil:
		return fault.Errorf(fault.CodeUsage,
			"a backup is encrypted by default, and there is no terminal on which to ask for its passphrase").
			WithHint("give --recipient, --passphrase-file or --no-encrypt")
	default:
		return nil
	}
}

// backUpAll asks first only if it would stop projects.
func (a *app) backUpAll(ctx context.Context, plan func([]origin.Reading) *op.Rollout, stops bool) error {
	readings, err := a.readForRollout(ctx, true)
	if err != nil {
		return err
	}
	rollout := plan(readings)
	if stops {
		if err := a.confirmRollout(ctx, rollout); err != nil {
			return err
		}
	}
	return a.runRollout(ctx, rollout)
}

type backupJSON struct {
	File      string `json:"file"`
	FileBytes int64  `json:"fileBytes"`
	Encrypted bool   `json:"encrypted"`
	backupDetails
}

// backupDetails are those of a file and of a snapshot.
type backupDetails struct {
	Complete  bool `json:"complete"`
	Restarted bool `json:"restarted"`
	api.Contents
	Excluded []api.Exclusion `json:"excluded"`
	Deleted  []string        `json:"deleted,omitempty"`
	about
}

func (a *app) backupDetails(done api.BackedUp, deleted []string) backupDetails {
	scan := done.Scan
	return backupDetails{scan.Complete(), done.Restarted, scan.Contents, scan.Excluded, deleted, a.about(scan.Source.Key)}
}

// backUp describes a file that was written even if the backup has failed.
func (a *app) backUp(ctx context.Context, backup op.Backup) error {
	done, failure := perform(ctx, a, backup)
	switch {
	case done.File == "":
		return failure
	case a.flags.json:
		return emitOutcome(a, backupJSON{done.File, done.FileBytes, done.Encrypted, a.backupDetails(done.BackedUp, done.Deleted)}, failure)
	}
	state := "encrypted"
	if !done.Encrypted {
		state = "NOT encrypted"
	}
	a.showBackup(done.BackedUp, "File", done.File+" ("+format.Size(done.FileBytes)+", "+state+")", done.Deleted)
	return failure
}

func (a *app) showBackup(done api.BackedUp, kind, place string, deleted []string) {
	scan, extent := done.Scan, ""
	if !scan.Complete() {
		extent = " in part"
	}
	a.printf("Backed up project %s of %s%s.", scan.Source.Key, a.target.Machine.Name(), extent)
	a.field(kind, place)
	a.field("Holds", format.Files(scan.Files, scan.Bytes))
	a.showExcluded("Left out:", scan.Excluded)
	a.showLinks("Taken from elsewhere, to be restored inside the home:", scan.Brought)
	a.showLinks("Kept as links, without what they lead to:", scan.OutsideLinks)
	for _, name := range deleted {
		a.field("Deleted", name)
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
